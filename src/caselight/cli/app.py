"""The `caselight` program. The packages that do the work load on use, so it starts at once."""

import importlib
import pkgutil
import sys

import typer

from caselight.cli import commands
from caselight.cli.output import say, write_any_character
from caselight.domain.errors import CaselightError
from caselight.domain.startup import spare_memory_work

_MAIN_COMMANDS = ("demo", "add", "train", "read", "serve", "evaluate", "info")


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A second reader that learns from a clinic's own cases. It assists a doctor, and is "
        "not an approved medical device.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: (*_MAIN_COMMANDS, name).index(name)):
        command = getattr(importlib.import_module(f"{commands.__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    spare_memory_work()
    write_any_character()
    try:
        # Typer would take every argument for a pattern: keywords, and scan[1].jpg for scan1.jpg.
        build_app()(prog_name="caselight", windows_expand_args=False)
    except CaselightError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        say(f"Error: {error.strerror or error}{place}.")
        sys.exit(2)
