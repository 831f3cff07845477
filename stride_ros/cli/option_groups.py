"""Offer one parameter of a command as several options, which are then declared once for all commands."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Any

Command = Callable[..., None]


def with_options(
    command: Command, name: str, options: Sequence[Parameter], build: Callable[..., Any]
) -> Command:
    """The command with `options` in place of a parameter, whose value `build` makes from theirs."""

    @wraps(command)
    def run(**given: Any) -> None:
        value = build(**{option.name: given.pop(option.name) for option in options})
        command(**given, **{name: value})

    declared = signature(command, eval_str=True)
    parameters = [
        new for old in declared.parameters.values() for new in (options if old.name == name else [old])
    ]
    run.__dict__["__signature__"] = declared.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
