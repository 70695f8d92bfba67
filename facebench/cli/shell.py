"""What the commands share: options, messages and the way they fail."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Any

import click

from facebench.errors import OUT_OF_MEMORY, FacebenchError

data_option = click.option(
    "--data",
    metavar="PATH",
    help="A folder, archive, CSV table or array file, in place of the config's.",
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a dotted config key."
)
pick_option = click.option(
    "--pick", multiple=True, metavar="COLUMN=VALUE", help="Choose one branch of a sweep."
)
plugin_option = click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE", help="Python file that registers kinds."
)


class Shell(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Searching the libraries' own objects for garbage would take a third of a short command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # OpenBLAS's idle threads spin for 2^this cycles. By default they hold up the imports.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A stream's encoding may lack a letter, as cp1252 lacks lambda.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        log, handler = logging.getLogger("facebench"), _Messages()
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            return super().invoke(ctx)
        except FacebenchError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # Click ends quietly when a reader such as `head` has had enough.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        except MemoryError:
            raise click.ClickException(OUT_OF_MEMORY) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Earlier results are whole; a rerun resumes.", err=True)
            ctx.exit(130)
        finally:
            log.removeHandler(handler)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)
