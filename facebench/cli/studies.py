"""The commands that run and redraw studies."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from facebench.cli.shell import data_option, plugin_option, set_option
from facebench.errors import FacebenchError

if TYPE_CHECKING:
    from facebench.api.run import Plan

MAX_ROWS = 200


@click.command()
@click.argument("configs", nargs=-1, required=True, metavar="CONFIG...")
@data_option
@click.option("--out", metavar="DIR", help="Results folder.  [default: results/<config name>]")
@set_option
@plugin_option
@click.option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    help="Processes to use; -1 for every core.  [default: as needed]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster: tcp://HOST:PORT.")
@click.option("--no-cache", is_flag=True, help="Neither reuse nor keep finished work.")
@click.option("--dry-run", is_flag=True, help="Check the config and list its trials.")
def run(
    configs: tuple[str, ...],
    data: str | None,
    out: str | None,
    settings: tuple[str, ...],
    plugins: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    no_cache: bool,
    dry_run: bool,
) -> None:
    """Run studies. A CONFIG is a YAML file, or the name of a shipped study.

    With several, --out gets a folder for each.
    """
    from facebench.api.run import carry_out, plan_all

    plans = plan_all(configs, data, out, settings, plugins)
    if dry_run:
        _show_plans(plans)
        return
    for number, saved in enumerate(carry_out(plans, jobs, scheduler, not no_cache)):
        click.echo("\n" * bool(number), nl=False)
        show_results(saved.folder)


def _show_plans(plans: list["Plan"]) -> None:
    from facebench.runner.dry_run import foreseen_failures

    click.echo("\n\n".join(map(_planned_text, plans)))
    if causes := [cause for plan in plans for cause in foreseen_failures(plan.study)]:
        raise FacebenchError("\n  ".join(["some trials would fail", *causes]))


def _planned_text(plan: "Plan") -> str:
    from facebench.report.tables import TextTable
    from facebench.runner.dry_run import count_fits

    trials, lines = plan.study.trials, []
    columns = [c for c in plan.study.questions.layout.columns if any(c in t.labels for t in trials)]
    if columns:
        rows = [[trial.labels.get(column, "") for column in columns] for trial in trials[:MAX_ROWS]]
        lines = [TextTable(columns, rows, len(columns)).plain(), "..." * (len(trials) > MAX_ROWS)]
    results = sum(trial.repeats for trial in trials)
    total = (
        f"{len(trials):,} trials and {results:,} results, from {count_fits(plan.study):,} fits, "
        f"would go to {plan.out}"
    )
    return "\n".join([*lines, total])


@click.command()
@click.argument("scores", nargs=-1, required=True, metavar="SCORES...")
@click.option("--config", metavar="CONFIG", help="Its measures, figures, tables and claims.")
@set_option
@click.option("--out", required=True, metavar="DIR", help="Results folder.")
def measure(
    scores: tuple[str, ...], config: str | None, settings: tuple[str, ...], out: str
) -> None:
    """Make a results folder from other systems' score files.

    Each has the columns probe, person, reference and score, or is in one of bob's forms.
    """
    from facebench.api.measure import measure
    from facebench.storage import user_path

    measure(scores, config=config, out=out, settings=settings)
    show_results(user_path(out))


@click.command()
@click.argument("results_dir")
@click.option("--config", metavar="CONFIG", help="Take its figures, tables and claims instead.")
def plot(results_dir: str, config: str | None) -> None:
    """Redraw figures, tables and the report from saved results. Nothing is fitted."""
    from facebench.api.plot import plot
    from facebench.report.terminal import remarks
    from facebench.results.saved import Saved
    from facebench.storage import user_path

    for path in plot(results_dir, config):
        click.echo(path)
    click.echo(
        remarks(Saved(user_path(results_dir)), is_new=config is not None), err=True, nl=False
    )


@click.command()
@click.argument("results_dirs", nargs=-1, required=True, metavar="RESULTS_DIR...")
@click.option("--out", required=True, metavar="DIR", help="The folder for the comparison.")
@click.option("--unpaired", is_flag=True, help="Allow other data or splits, and test nothing.")
def compare(results_dirs: tuple[str, ...], out: str, unpaired: bool) -> None:
    """Join results folders into one table and report, with paired tests."""
    from facebench.api.compare import compare
    from facebench.storage import user_path

    compare(results_dirs, out, paired=not unpaired)
    show_results(user_path(out))


def show_results(folder: Path) -> None:
    from facebench.report.terminal import summary_text
    from facebench.results.saved import Saved

    click.echo(summary_text(Saved(folder)))
    click.echo(f"\nTables, figures and report.html are in {folder}", err=True)
