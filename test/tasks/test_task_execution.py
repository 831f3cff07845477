"""Tasks carried out by the executor's own jobs on the simulated arm, on a clock of the test's own."""

import asyncio
from dataclasses import replace
from functools import cache, partial

import pytest
from testbed import Testbed
from trials import planner

from stride_ros import JointGoal, Pose, Request, TaskPlanner
from stride_ros.errors import (
    Cancelled,
    ControlFailed,
    GraspLost,
    GraspMissed,
    ImpossibleGoal,
    InvalidInput,
    InvalidTrajectory,
    PathBlocked,
    PlanningError,
)
from stride_ros.formats.live.updates import with_dropped_objects
from stride_ros.formats.scene.scene_writer import write_pose
from stride_ros.formats.task.demonstrations import load_demonstrations
from stride_ros.locations import DATA
from stride_ros.scene.live.scene import LiveScene
from stride_ros.sim.faults import Faults
from stride_ros.sim.task_objects import TaskObjects
from stride_ros.tasks.execution.prismatic_constraint import check_drawer_motion, riders_of
from stride_ros.tasks.execution.recording import Recording
from stride_ros.tasks.execution.task_executor import TaskExecutor


@cache
def tasks():
    return TaskPlanner(DATA / "examples/drawer_shelf/task.yaml", planner=planner())


class Cell(Testbed):
    """A `TaskInterface` too. `script` is called every 10 ms with the name of the move under way."""

    def __init__(self, state="", script=lambda cell, move: None):
        super().__init__(max_speed=1.0)
        self.task, self.script, self.moves = tasks().task, script, []
        scene = self.task.arranged(state) if state else self.task.scene
        self.sim.objects = TaskObjects(replace(self.task, scene=scene), self.robot)
        self.show(LiveScene.of(self.robot, scene))
        self.recording = Recording(self.task, scene)

    def carry_out(self, goal, replans=0):
        """The type and the text of the error, if any."""
        self.goal, self.execution = goal, TaskExecutor(self.task, tasks().gripper, self, replans)
        try:
            asyncio.run(self.execution.execute())
        except PlanningError as error:
            return type(error), str(error)
        return None, ""

    def agrees(self):
        """Whether the scene has everything where it really is, and no reflex has tripped."""
        believed = self.task.named(self.task.state(self.live.complete()))
        return believed == self.sim.objects.places() and not self.sim.reflex

    def _await(self, name, halt=bool):
        self.moves.append(name)
        while self.executor.job:
            self.wait(0.01)
            self.script(self, name)
            if halt():
                self.executor.cancel("halted")
        if (ending := self.outcomes[-1]).error:
            raise ending.error(ending.message)

    async def plan(self):
        self.version = self.snapshot.version
        self.latest = tasks().plan(self.goal, self.live.complete(), self.joints())
        return self.latest

    async def observe(self):
        return replace(self.live.complete(), joints=self.joints())

    def gap(self, tool):
        return self.sim.gripper.width

    async def run(self, trajectory, halt):
        moves = [move for step in self.latest.steps for move in step.moves]
        name = next((m.purpose for m in moves if getattr(m, "trajectory", None) is trajectory), "other")
        self.submit(trajectory, self.version, constraint=partial(check_drawer_motion, self.task))
        self._await(name, halt)

    async def grip(self, m):
        self.ask(m.command, m.object_id, m.width, m.mass, m.riders, m.force)
        self._await(m.command)
        self.recording.note(self.live.scene)

    async def lose(self, names, at, reason):
        self.show(with_dropped_objects(self.live, names, at.joints, reason))


def during(move, action, progress=0.0):
    """A script that acts once."""
    pending = [action]

    def script(cell, name):
        if pending and name == move and cell.executor.job and cell.executor.job.progress.progress >= progress:
            pending.pop()(cell)

    return script


def fault(**faults):
    return lambda cell: setattr(cell.sim, "faults", Faults(**faults))


def test_a_whole_task_moves_the_real_things_and_is_recorded(tmp_path):
    cell = Cell()
    assert cell.carry_out("can_a in the drawer, drawer shut") == (None, "")
    places = cell.sim.objects.places()
    assert places["can_a"].startswith("drawer_") and places["drawer"] == "shut" and cell.agrees()
    cell.recording.save(tmp_path / "shown.jsonl", cell.live.scene)
    [shown] = load_demonstrations(tmp_path / "shown.jsonl", cell.task)
    assert list(shown.steps) == [item.step for item in cell.execution.done] and len(shown.steps) == 4
    with pytest.raises(InvalidInput, match="box is 'table', but the steps"):
        cell.recording.save(tmp_path / "shown.jsonl", cell.task.arranged("box on table"))


def test_nothing_moves_for_an_impossible_goal():
    cell = Cell()
    assert cell.carry_out("both cans on the table")[0] is ImpossibleGoal and not cell.moves


@pytest.mark.parametrize(("replans", "tries"), [(0, 1), (5, 2)])
def test_a_missed_grasp_is_tried_once_more_at_most(replans, tries):
    cell = Cell(script=during("reach", fault(missed_grasp=True)))
    error, text = cell.carry_out("can_a in hand", replans)
    assert error is GraspMissed and "pick can_a" in text
    assert cell.moves == ["reach", "grasp", "open"] * tries and cell.agrees()


def test_a_replan_mends_a_missed_grasp():
    cell = Cell(script=lambda cell, move: fault(missed_grasp="open" not in cell.moves)(cell))
    assert cell.carry_out("can_a in hand", 1)[0] is None
    assert cell.sim.objects.places()["can_a"] == "hand" and cell.agrees()


@pytest.mark.parametrize(
    ("goal", "move", "trouble", "name"),
    [
        ("drawer open", "slide", "stuck_drawer", "drawer"),
        ("can_a in hand", "withdraw", "lost_grasp", "can_a"),
    ],
)
def test_a_lost_hold_brakes_and_closes_the_scene(goal, move, trouble, name):
    cell = Cell(script=during(move, fault(**{trouble: True})))
    error, text = cell.carry_out(goal, 5)
    assert error is GraspLost and f"{name} has left the fingers" in text
    assert cell.moves[-1] == move and cell.outcomes[-1].error is Cancelled and not cell.sim.reflex
    assert name in cell.live.problem and not cell.live.held
    assert cell.sim.objects.places()["drawer"] == "shut"


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (fault(trip_reflex="cartesian_reflex"), ControlFailed),
        (lambda c: c.executor.cancel("stop"), Cancelled),
    ],
)
def test_nothing_resumes_after_a_fault_or_a_stop(action, error):
    cell = Cell(script=during("reach", action, 0.2))
    assert cell.carry_out("can_a on table", 5)[0] is error and cell.moves == ["reach"]


def test_a_half_open_drawer_cannot_be_wrenched_and_a_new_task_finishes_it():
    cell = Cell("can_a in drawer_left", during("slide", lambda cell: cell.executor.cancel("stop"), 0.4))
    assert [riders_of(cell.task, cell.live.scene, name) for name in ("drawer", "box", "")] == [
        ["can_a"],
        [],
        [],
    ]
    assert cell.carry_out("drawer open", 5)[0] is Cancelled
    assert cell.sim.objects.places()["drawer"] == "ajar" and cell.live.held.keys() == {"drawer", "can_a"}
    turn = Request(cell.joints(), JointGoal({"panda_joint1": cell.joints()["panda_joint1"] + 0.05}))
    with pytest.raises(InvalidTrajectory, match="off its line"):
        asyncio.run(cell.run(planner().plan(cell.live.scene, turn).trajectory, bool))
    assert cell.carry_out("drawer open")[0] is None and cell.agrees()


@pytest.mark.parametrize("replans", [0, 1])
def test_an_object_that_is_moved_meanwhile_is_not_grasped_where_it_was(replans):
    def shift(cell):
        scene = cell.task.arranged("can_a at top_right")
        cell.sim.objects = TaskObjects(replace(cell.task, scene=scene), cell.robot)
        pose = cell.live.scene.frames["can_a"]
        way = [
            b - a
            for a, b in zip(
                *(cell.task.stations[n].pose.position for n in ("top_left", "top_right")), strict=True
            )
        ]
        cell.edit(
            world={
                "collision_objects": [
                    {"id": "can_a", "operation": "move", "pose": write_pose(Pose(way) * pose)}
                ]
            }
        )

    cell = Cell(script=during("reach", shift, 0.9))
    assert cell.carry_out("can_a in hand", replans)[0] == (None if replans else PathBlocked)
    assert cell.moves.count("grasp") == replans and cell.agrees()
