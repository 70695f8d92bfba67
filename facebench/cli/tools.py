"""The commands that describe data, fetch it, list what there is, and clear the cache."""

import textwrap
from inspect import getdoc
from typing import Any

import click

from facebench.cli.shell import plugin_option, set_option


@click.command()
@click.argument("path")
@set_option
@click.option("--sheet", metavar="FILE.png", help="Draw a labelled contact sheet of a data set.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a row for each image, person or case.")
@plugin_option
def inspect(path: str, as_csv: bool, **options: Any) -> None:
    """Describe a data set, a model or a results folder.

    A data set is loaded just as a study would load it. --set takes keys such as data.size.
    """
    from facebench.api.inspect import inspect

    inspection = inspect(path, **options)
    if as_csv:
        from facebench.results.saved import csv_text

        click.echo(csv_text(inspection.table), nl=False)
    else:
        click.echo(inspection)
    if options["sheet"]:
        click.echo(f"The contact sheet is {options['sheet']}", err=True)


@click.command("fetch-orl")
@click.option("--from", "source", metavar="PATH_OR_URL", help="A folder, zip archive or URL.")
@click.option("--to", metavar="DIR", help="Where to put the images.  [default: the cache]")
def fetch_orl(source: str | None, to: str | None) -> None:
    """Fetch and verify the ORL faces."""
    from facebench.data.orl import fetch_orl

    click.echo(fetch_orl(source, to))


@click.command("list")
@plugin_option
def list_kinds(plugins: tuple[str, ...]) -> None:
    """List the shipped studies, and every kind with its keys."""
    from facebench import catalog
    from facebench.model.plugins import find_kind, kind_names, load_plugins
    from facebench.model.steps import Kind, Role

    load_plugins(plugins)
    _list_studies()
    groups = {
        title: [Kind(name, catalog.imported(address)) for name, address in table.items()]
        for title, table in (("Data", catalog.SOURCES), ("Splits", catalog.SPLITS))
    }
    steps = [find_kind(name) for name in kind_names()]
    for role in Role:
        groups[f"{role.value.capitalize()}s"] = [kind for kind in steps if role in kind.roles]
    for title, kinds in groups.items():
        click.echo(title)
        for kind in kinds:
            summary = (getdoc(kind.declared_in) or "").partition("\n")[0]
            click.echo(f"  {kind.name:17} {summary}")
            if keys := ", ".join(kind.keys_with_defaults()):
                click.echo(textwrap.indent(textwrap.fill(keys, 80), " " * 20))
        click.echo()


def _list_studies() -> None:
    from facebench.config.yaml import read_document, shipped_studies

    studies = {name: read_document(path).plain() for name, path in shipped_studies().items()}
    reproducing = [name for name, sections in studies.items() if sections.get("reproduces")]
    # The studies of one paper's method share the first word of their names.
    papers = {name.partition("_")[0] for name in reproducing}
    extending = [n for n in studies if n.partition("_")[0] in papers and n not in reproducing]
    groups = {
        "Studies that compare methods": [
            name for name in studies if name not in reproducing + extending
        ],
        "Studies that reproduce a paper": reproducing,
        "Studies that test a paper's method further": extending,
    }
    for title, names in groups.items():
        click.echo(title)
        for name in names:
            figures = f" ({studies[name]['reproduces']})" if name in reproducing else ""
            click.echo(f"  {name:17} {studies[name]['title']}{figures}")
        click.echo()


@click.command()
@click.option("--clear", is_flag=True, help="Delete all of these. Downloads stay.")
def cache(clear: bool) -> None:
    """Show or clear the cached work, face crops and embeddings. FACEBENCH_CACHE moves it."""
    from facebench.cache import CROPS, EMBEDDINGS, OUTCOMES
    from facebench.storage import cache_folder

    titles = (
        (str(cache_folder()), OUTCOMES),
        ("Face crops, which are biometric data", CROPS),
        ("Face embeddings, which are biometric data", EMBEDDINGS),
    )
    for title, kept in titles:
        sizes = [entry.size for entry in kept.entries()]
        usage = f"{len(sizes):,} entries, {sum(sizes) / 1e6:,.1f} MB"
        if clear:
            kept.clear()
            usage = f"cleared {usage}"
        click.echo(f"{title}: {usage} (the limit is {kept.limit / 1e9:g} GB)")
