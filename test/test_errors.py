"""Errors reach the caller of `plan_many` whole, from whichever process raised them."""

import pytest

from stride_ros.errors import InCollision, InvalidInput, PickFailed, StaleScene, UnknownName
from stride_ros.planning.bulk.forking import pack, unpack
from stride_ros.planning.process.steady import SpeedNotHeld


@pytest.mark.parametrize(
    "error",
    [
        InvalidInput("a negative size"),
        UnknownName("group", "upper", ["arm"]),
        StaleScene("it is late", 3.0),
        InCollision("they touch", ("hand", "table")),
        PickFailed("no grasp will do"),
        SpeedNotHeld("the bend is too tight", 0.5, 0.1),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_error_keeps_its_text_and_its_fields_between_processes(error):
    error.note("some advice")
    error.step, error.step_name = 2, "move"
    copy = unpack(pack(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
