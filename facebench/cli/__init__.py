"""The command line. Commands import what they need when called, so that --help is quick."""

import click

import facebench
from facebench.cli import models, studies, tools
from facebench.cli.shell import Shell


@click.group(cls=Shell, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(facebench.__version__, prog_name="facebench")
def main() -> None:
    """Experiments in face recognition from few, degraded images.

    Start with `facebench run pclda_blur`. `facebench list` shows the other studies.
    """


for command in (
    tools.inspect,
    *(studies.run, studies.measure, studies.plot, studies.compare),
    *(models.train, models.evaluate, models.identify, models.verify, models.enroll, models.degrade),
    *(tools.fetch_orl, tools.list_kinds, tools.cache),
):
    main.add_command(command)
