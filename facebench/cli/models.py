"""The commands that work with one model, or one set of degraded images."""

from pathlib import Path
from typing import Any

import click

from facebench.cli.shell import data_option, pick_option, plugin_option, set_option
from facebench.cli.studies import show_results
from facebench.errors import FacebenchError, first_few


@click.command()
@click.argument("config")
@data_option
@pick_option
@set_option
@plugin_option
@click.option("--out", required=True, metavar="MODEL", help="The model file to write.")
def train(config: str, **options: Any) -> None:
    """Fit one model and save it.

    It trains on all of --data, or else on the config's training side.
    """
    from facebench.api.train import train

    model = train(config, **options)
    chosen = "".join(f"; chose {name} = {value}" for name, value in model.selected.items())
    click.echo(f"Saved a model of {len(model.people)} people to {options['out']}{chosen}")


@click.command()
@click.argument("model")
@click.option("--data", metavar="PATH", help="Test on all of these images.")
@click.option("--config", metavar="CONFIG", help="Test on this study's test side and conditions.")
@click.option("--out", metavar="DIR", help="Results folder.  [default: results/<model>_evaluation]")
@pick_option
@set_option
@plugin_option
@click.option("--keep-duplicates", is_flag=True, help="Also count images that it was trained on.")
def evaluate(model: str, **options: Any) -> None:
    """Test a saved model."""
    from facebench.api.evaluate import evaluate, folder_for

    evaluate(model, **options)
    if folder := folder_for(model, options["out"]):
        show_results(folder)


@click.command()
@click.argument("model")
@click.argument("images", nargs=-1, required=True, metavar="IMAGE_OR_FOLDER...")
@click.option(
    "--top", type=click.IntRange(1), default=3, metavar="K", help="Matches to show.  [default: 3]"
)
@click.option(
    "--false-accept-rate",
    type=click.FloatRange(0, 1),
    metavar="RATE",
    help="The share of strangers to take for someone.  [default: 0.01]",
)
@click.option("--all-faces", is_flag=True, help="Name every face in each image, with its box.")
@click.option("--track", is_flag=True, help="Give one answer for each folder or video.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, not a table.")
@plugin_option
def identify(model: str, images: tuple[str, ...], as_csv: bool, **options: Any) -> None:
    """Name the people in images.

    The decision is the best match, or nobody for a stranger. A higher score is a better match.
    """
    from facebench.api.identify import identify
    from facebench.report.tables import TextTable
    from facebench.results.saved import csv_text

    matches = identify(model, images, **options)
    if as_csv:
        click.echo(csv_text(matches), nl=False)
    else:
        shown = matches.assign(
            score=matches.score.map("{:.6g}".format, na_action="ignore"),
            decision=matches.decision.replace("", "-").where(matches["rank"] == 1),
        )
        rows = shown.astype("string").fillna("").to_numpy().tolist()
        click.echo(TextTable(list(shown.columns), rows, text_columns=3).plain())
    if failed := matches.attrs["failed"]:
        raise FacebenchError(f"could not use {first_few(failed)}")


@click.command()
@click.argument("model")
@click.argument("first", metavar="IMAGE")
@click.argument("second", metavar="IMAGE")
@click.option(
    "--false-accept-rate",
    type=click.FloatRange(0, 1),
    default=0.01,
    metavar="RATE",
    help="The share of pairs of different people to call the same.  [default: 0.01]",
)
@plugin_option
def verify(model: str, first: str, second: str, **options: Any) -> None:
    """Say whether two images show the same person, who need not be enrolled."""
    from facebench.api.identify import verify

    result, rate = verify(model, first, second, **options), options["false_accept_rate"]
    click.echo("same" if result.same else "different")
    click.echo(
        f"likeness {result.likeness:.3f}; the threshold is {result.threshold:.3f} "
        f"at a false-accept rate of {100 * rate:g}%"
    )


@click.command()
@click.argument("model")
@click.option("--data", metavar="PATH", help="Images of new people, or more of known ones.")
@click.option("--person", metavar="NAME", help="Whom all of --data shows, if it is one person.")
@click.option("--remove", multiple=True, metavar="PERSON", help="Someone to forget.")
@set_option
@plugin_option
@click.option(
    "--out", required=True, metavar="MODEL", help="The file to write; it may be the same."
)
def enroll(model: str, **options: Any) -> None:
    """Add or remove people, without the others' photographs."""
    from facebench.api.enroll import enroll

    people = enroll(model, **options).people
    click.echo(f"Saved a model of {len(people)} people to {options['out']}: {first_few(people)}")


@click.command()
@click.argument("config")
@data_option
@pick_option
@set_option
@plugin_option
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder.")
def degrade(config: str, **options: Any) -> None:
    """Write degraded images, in a tree that --data reads.

    It applies the config's `all` and `test` steps to all of --data, or else to its test side.
    """
    from facebench.api.degrade import degrade

    click.echo(f"Wrote {degrade(config, **options).describe()}. They are in {Path(options['out'])}")
