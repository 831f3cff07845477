"""Settings classes that check themselves."""

from dataclasses import FrozenInstanceError, replace
from typing import Annotated, Literal

import pytest

from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.settings import between, positive, settings


@settings
class Example:
    speed: Annotated[float, between(0.01, 1)] = 0.25
    age: Annotated[float, positive(60)] = 1.0
    policy: Literal["free", "occupied"] = "free"
    robot: str = "panda"

    def __post_init__(self):
        if self.robot != "panda":
            raise UnknownName("robot", self.robot, ["panda"])


def test_good_values_are_kept_and_frozen():
    example = replace(Example(1), age=60)
    assert (example.speed, example.age) == (1.0, 60.0)
    with pytest.raises(FrozenInstanceError):
        example.speed = 2


@pytest.mark.parametrize(
    ("name", "value"), [("speed", 2), ("speed", float("nan")), ("age", 0), ("policy", "seen"), ("sped", 1)]
)
def test_a_bad_value_is_named_with_its_field(name, value):
    with pytest.raises(InvalidInput, match=f"{name} cannot be {value!r}"):
        Example(**{name: value})


def test_a_positional_value_is_named_too():
    with pytest.raises(InvalidInput, match="age cannot be -1"):
        Example(0.5, -1)


def test_the_class_s_own_error_keeps_its_type():
    with pytest.raises(UnknownName):
        Example(robot="ur5")
