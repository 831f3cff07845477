"""Grasping and opening, on the simulated gripper and a clock of the test's own."""

import pytest
from sim_rig import Rig, box, move, turned

from stride_ros import HeldObject, Scene, Sphere
from stride_ros.execution.gripping import Grip
from stride_ros.execution.ports import Code, Command
from stride_ros.sim.faults import Faults


class Hand(Rig):
    def __init__(self):
        super().__init__(scene=Scene([box((0.307, 0, 0.487), (0.03, 0.03, 0.03), "cube")]))
        self.sim.gripper.object_width = 0.03

    def ask(self, command, object_id="", width=0.0):
        self.supervisor.submit(
            Grip(self, self.robot, command, object_id, width, 20.0, 0.1), self.outcomes.append
        )

    def attach(self, item: HeldObject):
        self.current = self.current[0] + 1, Scene(self.current[1].obstacles, [item])
        return Command(self.wall, succeeded=True)

    def detach(self, name):
        self.current = self.current[0] + 1, Scene(self.current[1].obstacles)
        return Command(self.wall, succeeded=True)


@pytest.mark.parametrize("width", [0.03, 0.0])
def test_a_grasp_attaches_and_opening_releases(width):
    rig = Hand()
    rig.ask("grasp", "cube", width)
    assert rig.finish().code == Code.SUCCESS and rig.current[1].held[0].weight == 0.1
    assert rig.run(move(turned(0.1), 0.5)).code == Code.SUCCESS
    rig.ask("open")
    assert "cube is released" in rig.finish().message and not rig.current[1].held


@pytest.mark.parametrize(
    ("name", "width", "trouble", "code"),
    [
        ("cube", 0.03, "miss", Code.CONTROL_FAILED),
        ("cube", 0.0, "miss", Code.CONTROL_FAILED),
        ("cube", 0.05, "", Code.CONTROL_FAILED),
        ("cube", 0.0, "stop", Code.PREEMPTED),
        ("ball", 0.03, "", Code.INVALID_GOAL),
    ],
)
def test_a_failed_grasp_attaches_nothing(name, width, trouble, code):
    rig = Hand()
    rig.sim.faults = Faults(missed_grasp=trouble == "miss")
    rig.ask("grasp", name, width)
    if trouble == "stop":
        rig.wait(0.2)
        rig.supervisor.stop("stop")
    assert rig.finish().code == code and not rig.current[1].held


@pytest.mark.parametrize("width", [0.0, 0.05])
def test_opening_an_open_hand_does_not_close_it(width):
    rig = Hand()
    rig.ask("open", width=width)
    assert rig.finish().code == Code.SUCCESS and rig.sim.gripper.width == 0.08


def test_a_grip_needs_to_know_which_way_the_fingers_would_go():
    rig = Hand()
    rig.sim.gripper.width = 0.02
    rig.ask("grasp", "cube", 0.03)
    assert "open them first" in rig.finish().message
    rig.fingers = False
    rig.ask("open")
    assert rig.finish().code == Code.STATE_STALE and rig.sim.gripper.width == 0.02


@pytest.mark.parametrize(("width", "code"), [(0.0, Code.INVALID_GOAL), (0.02, Code.SUCCESS)])
def test_the_fingers_do_not_open_through_a_plate(width, code):
    rig = Hand()
    rig.sim.gripper.width = 0.005
    rig.current = 1, Scene([box((0.307, 0.032, 0.48), (0.05, 0.001, 0.01), "plate")])
    rig.ask("open", width=width)
    assert (rig.finish().code, rig.sim.gripper.width) == (code, width or 0.005)


def test_opening_leaves_a_wrist_camera_attached():
    rig = Hand()
    camera = HeldObject("camera", "panda_hand", Sphere(0.02), ["panda_hand"])
    rig.current = 1, Scene(held=[camera])
    rig.ask("open")
    outcome = rig.finish()
    assert (outcome.code, rig.current[1].held) == (Code.SUCCESS, (camera,))
    assert "camera stays attached" in outcome.message


def test_a_gripper_that_fails_without_moving_has_grasped_nothing():
    rig = Hand()
    rig.grip = lambda *_: Command(rig.wall, accepted=True, succeeded=False, report="aborted", width=0.04)
    rig.ask("grasp", "cube")
    outcome = rig.finish()
    assert (outcome.code, rig.current[1].held) == (Code.CONTROL_FAILED, ())
    assert "0.0800 m apart" in outcome.message
