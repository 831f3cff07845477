"""Frozen dataclasses that check their fields against their annotations, with pydantic.

Importing pydantic takes a tenth of a second, so nothing that `stride plan` imports uses this.
"""

from __future__ import annotations

from dataclasses import field
from functools import wraps
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass
from typing_extensions import dataclass_transform

from stride_ros.errors import InvalidInput, PlanningError

Class = TypeVar("Class", bound=type)


def between(least: float, most: float) -> Any:
    """Annotate a number with its range, ends included: `Annotated[float, between(0.01, 1)]`."""
    return Field(ge=least, le=most)


def positive(most: float | None = None) -> Any:
    """Annotate a number that is above 0, and at most `most`."""
    return Field(gt=0, le=most)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def settings(cls: Class) -> Class:
    """Make a frozen dataclass whose constructor raises `InvalidInput`, naming the field, for a bad value."""
    checked: Any = dataclass(frozen=True, config=ConfigDict(allow_inf_nan=False, extra="forbid"))(cls)
    construct = checked.__init__
    names = list(checked.__dataclass_fields__)

    @wraps(construct)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        try:
            construct(self, *arguments, **keywords)
        except ValidationError as errors:
            first = errors.errors()[0]
            if isinstance(own := first.get("ctx", {}).get("error"), PlanningError):
                raise own from None
            place = first["loc"][0]
            name = names[place] if isinstance(place, int) and place < len(names) else place
            raise InvalidInput(f"{name} cannot be {first['input']!r}. {first['msg']}.") from None

    checked.__init__ = __init__
    return cast(Class, checked)
