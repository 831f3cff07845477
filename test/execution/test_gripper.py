"""Grasping and opening, on the simulated gripper and a clock of the test's own."""

import numpy as np
import pytest
from testbed import Testbed, box, move, turned

from stride_ros import HeldObject, Scene, Sphere
from stride_ros.errors import (
    Cancelled,
    ControlFailed,
    InvalidInput,
    StaleState,
    UnknownName,
)
from stride_ros.execution.interface import CommandHandle
from stride_ros.sim.faults import Faults


def gripping(*others, size=(0.03, 0.03, 0.03), at=(0.307, 0, 0.487)):
    bed = Testbed(scene=Scene([box(at, size, "cube"), *others]))
    bed.sim.gripper.object_width = size[1]
    return bed


@pytest.mark.parametrize("width", [0.03, 0.0])
def test_a_grasp_attaches_and_opening_releases(width):
    bed = gripping()
    bed.ask("grasp", "cube", width)
    assert bed.finish().error is None and bed.snapshot.scene.held[0].weight == 0.1
    assert bed.run(move(turned(0.1), 0.5)).error is None
    bed.ask("open")
    assert "cube is released" in bed.finish().message and not bed.snapshot.scene.held


@pytest.mark.parametrize(
    ("name", "width", "trouble", "error"),
    [
        ("cube", 0.03, "miss", ControlFailed),
        ("cube", 0.0, "miss", ControlFailed),
        ("cube", 0.05, "", ControlFailed),
        ("cube", 0.0, "stop", Cancelled),
        ("ball", 0.03, "", UnknownName),
    ],
)
def test_a_failed_grasp_attaches_nothing(name, width, trouble, error):
    bed = gripping()
    bed.sim.faults = Faults(missed_grasp=trouble == "miss")
    bed.ask("grasp", name, width)
    if trouble == "stop":
        bed.wait(0.2)
        bed.executor.cancel("stop")
    assert bed.finish().error == error and not bed.snapshot.scene.held


@pytest.mark.parametrize("before", [[], [box((0.6, 0, 0.2), name="cube")]], ids=["new", "moved"])
def test_a_grasp_that_overtakes_its_object_waits_for_it(before):
    bed = gripping()
    placed = bed.snapshot.scene
    bed.change(Scene(before))
    bed.ask("grasp", "cube", 0.03)
    bed.wait(0.2)
    assert bed.sim.gripper.width == 0.08
    bed.change(placed)
    assert bed.finish().error is None and [item.name for item in bed.snapshot.scene.held] == ["cube"]


@pytest.mark.parametrize("width", [0.0, 0.05])
def test_opening_an_open_hand_does_not_close_it(width):
    bed = gripping()
    bed.ask("open", width=width)
    assert bed.finish().error is None and bed.sim.gripper.width == 0.08


def test_a_grip_needs_to_know_which_way_the_fingers_would_go():
    bed = gripping()
    bed.sim.gripper.width = 0.02
    bed.ask("grasp", "cube", 0.03)
    assert "open them first" in bed.finish().message
    bed.fingers = False
    bed.ask("open")
    assert bed.finish().error is StaleState and bed.sim.gripper.width == 0.02


@pytest.mark.parametrize(("width", "error"), [(0.0, InvalidInput), (0.02, None)])
def test_the_fingers_do_not_open_through_a_plate(width, error):
    bed = gripping()
    bed.sim.gripper.width = 0.005
    bed.show(Scene([box((0.307, 0.032, 0.48), (0.05, 0.001, 0.01), "plate")]))
    bed.ask("open", width=width)
    assert (bed.finish().error, bed.sim.gripper.width) == (error, width or 0.005)


def test_opening_leaves_a_wrist_camera_attached():
    bed = gripping()
    camera = HeldObject("camera", "panda_hand", Sphere(0.02), ["panda_hand"])
    bed.show(Scene(held=[camera]))
    bed.ask("open")
    outcome = bed.finish()
    assert (outcome.error, bed.snapshot.scene.held) == (None, (camera,))
    assert "camera stays attached" in outcome.message


def test_a_gripper_that_fails_without_moving_has_grasped_nothing():
    bed = gripping()
    bed.move_gripper = lambda *_: CommandHandle(
        bed.wall, accepted=True, succeeded=False, report="aborted", position=0.04
    )
    bed.ask("grasp", "cube")
    outcome = bed.finish()
    assert (outcome.error, bed.snapshot.scene.held) == (ControlFailed, ())
    assert "0.0800 m apart" in outcome.message


@pytest.mark.parametrize(
    "shift", [(0.24, 0, 0), (0.035, 0, 0), (0, 0.09, 0), (0, 0, -0.035), (0, -0.24, 0.1), (0, 0, 0.4)]
)
def test_an_object_that_is_not_between_the_fingers_is_not_grasped(shift):
    bed = gripping(box(np.add((0.307, 0, 0.487), shift), (0.03, 0.03, 0.03), "bottle"))
    bed.ask("grasp", "bottle", 0.03)
    ending = bed.finish()
    assert ending.error is InvalidInput and "bottle is not between the fingers" in ending.message
    assert bed.sim.gripper.width == 0.08 and not bed.snapshot.scene.held


@pytest.mark.parametrize(
    ("at", "size"),
    [
        ((0.307, 0.02, 0.487), (0.03, 0.002, 0.03)),
        ((0.307, 0, 0.487), (0.03, 0.078, 0.03)),
        ((0.507, 0, 0.487), (0.42, 0.01, 0.01)),
        ((0.307, 0, 0.387), (0.05, 0.05, 0.2)),
    ],
    ids=["thin and off centre", "wide", "a rod by its end", "by its top"],
)
def test_any_part_of_an_object_between_the_fingers_will_do(at, size):
    bed = gripping(size=size, at=at)
    bed.ask("grasp", "cube")
    assert bed.finish().error is None and [item.name for item in bed.snapshot.scene.held] == ["cube"]


@pytest.mark.parametrize(
    ("riders", "error"), [(["lid", "cup"], None), (["lid"], InvalidInput), (["cup", "bottle"], InvalidInput)]
)
def test_riders_must_stand_on_the_object_or_on_each_other(riders, error):
    places = {"cup": (0.5, 0, 0.517), "lid": (0.5, 0, 0.567), "bottle": (0.5, 0.24, 0.517)}
    others = [box(at, (0.05,) * 3, name) for name, at in places.items()]
    bed = gripping(*others, size=(0.3, 0.03, 0.01), at=(0.44, 0, 0.487))
    bed.ask("grasp", "cube", riders=riders)
    assert bed.finish().error is error and len(bed.snapshot.scene.held) == (0 if error else 3)


@pytest.mark.parametrize("width", [0.0, 0.01])
def test_the_fingers_do_not_close_through_something_else(width):
    bed = gripping(box((0.307, 0.028, 0.48), (0.05, 0.002, 0.02), "wall"), size=(0.01, 0.01, 0.01))
    bed.ask("grasp", "cube", width)
    assert "would touch wall" in bed.finish().message and bed.sim.gripper.width == 0.08
