"""The entry point. Commands import what is slow inside their functions, so that `--help` is quick."""

import importlib
import io
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from whist_env import __version__
from whist_env.cli import commands
from whist_env.errors import WhistError


def _show_version(asked: bool) -> None:
    if asked:
        print(f"whist-env {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train, measure and play classic partnership Whist."""


def build_app() -> typer.Typer:
    """The application, with the function `command` of each module in `commands`."""
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help prints <bool> after every flag
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        summary = (command.__doc__ or "").partition("\n")[0]  # or the list of commands would cut it short
        app.command(module.name, short_help=summary)(command)
    return app


def _interrupt(*_: object) -> None:
    """`timeout` and schedulers send SIGTERM, which should keep finished results as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends it twice
    raise KeyboardInterrupt


def main() -> None:
    """Run the command line. Bad input and failed file access end in one line, not a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the encoding, as in a pipe on Windows
        sys.stdout.reconfigure(errors="backslashreplace")
    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        # Typer would expand "runs/a-*" on Windows, but a pattern names one method with all its runs.
        build_app()(prog_name="whist", windows_expand_args=False)
    except (WhistError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, before)
