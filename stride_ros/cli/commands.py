"""The list of `stride`'s commands. Only the one that is to run has to be imported."""

from collections.abc import Iterable
from importlib import import_module, metadata
from typing import Annotated

import typer

COMMANDS = {
    "plan": ("plan", "plan"),
    "plan-many": ("plan_many", "plan_many"),
    "view": ("view", "view"),
    "sequence": ("sequence", "sequence"),
    "follow": ("follow", "follow"),
    "map": ("map", "map_views"),
    "task": ("task", "task"),
    "train": ("train", "train"),
    "bench": ("bench", "app"),
}
"""Each command's module in this package, and its function or its group of commands there."""


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stride {metadata.version('stride_ros')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def application(names: Iterable[str]) -> typer.Typer:
    """`stride`, with these commands."""
    app = typer.Typer(
        help="Plan certified, nearly time-optimal motions for robot arms.",
        callback=_common_options,  # Without a callback, a lone command would also lose its name.
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in names:
        module, attribute = COMMANDS[name]
        command = getattr(import_module(f"stride_ros.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app
