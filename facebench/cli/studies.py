"""The commands that run and redraw studies."""

from pathlib import Path

import click

from facebench.cli.shell import data_option, plugin_option, set_option

MAX_ROWS = 200


@click.command()
@click.argument("config")
@data_option
@click.option("--out", metavar="DIR", help="Results folder.  [default: results/<config name>]")
@set_option
@plugin_option
@click.option("-j", "--jobs", default=1, metavar="N", help="Processes to use; -1 for every core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster: tcp://HOST:PORT.")
@click.option("--no-cache", is_flag=True, help="Neither reuse nor keep finished work.")
@click.option("--dry-run", is_flag=True, help="Check the config and list its trials.")
def run(
    config: str,
    data: str | None,
    out: str | None,
    settings: tuple[str, ...],
    plugins: tuple[str, ...],
    jobs: int,
    scheduler: str | None,
    no_cache: bool,
    dry_run: bool,
) -> None:
    """Run a study. CONFIG is a YAML file, or the name of a shipped study."""
    from facebench.api.inputs import open_config
    from facebench.api.studies import Plan, raise_for
    from facebench.report.formats import Table

    plan = Plan.of(open_config(config, data, settings, plugins), out)
    trials, columns = plan.study.trials, list(plan.study.layout.columns)
    if dry_run:
        plan.check(fetching=False)
        rows = [[*plan.study.labels(trial).values()] for trial in trials[:MAX_ROWS]]
        if columns:
            click.echo(Table(columns, rows, len(columns)).plain())
            click.echo("..." if len(trials) > MAX_ROWS else "")
        results = sum(trial.repeats for trial in trials)
        click.echo(f"{len(trials):,} trials and {results:,} results would go to {plan.out}")
        return
    failures = plan.carry_out(jobs, scheduler, not no_cache)
    show_results(plan.out)
    raise_for(failures, plan.out)


@click.command()
@click.argument("results_dir")
def plot(results_dir: str) -> None:
    """Redraw figures and the report from saved results."""
    from facebench.api.plots import plot

    for path in plot(results_dir):
        click.echo(path)


def show_results(folder: Path) -> None:
    from facebench.report import display
    from facebench.report.formats import printable
    from facebench.results.saved import Saved

    saved = Saved(folder)
    layout, summary = saved.layout, saved.summary
    averages, claims = saved.table("averages"), saved.table("claims")
    parts = [printable(layout.title)]
    if averages.empty or len(summary) <= 40:
        parts.append(display.measures_table(summary.head(MAX_ROWS), layout).plain())
        parts += [f"{len(summary) - MAX_ROWS:,} more in summary.csv"] * (len(summary) > MAX_ROWS)
    if not averages.empty:
        parts.append(printable(f"Averaged over {', '.join(layout.average)}"))
        parts.append(display.measures_table(averages.head(MAX_ROWS), layout).plain())
    if not claims.empty:
        parts.append(display.claims_table(claims).plain())
    parts += [display.INTERVALS.format(layout=layout), *map(printable, layout.notes)]
    click.echo("\n\n".join(parts))
    click.echo(f"\nTables, figures and report.html are in {folder}", err=True)
