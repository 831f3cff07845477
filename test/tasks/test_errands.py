"""Tasks carried out by the executor's own jobs on the simulated arm, on a clock of the test's own."""

import asyncio
from dataclasses import replace
from functools import cache, partial

import pytest
from sim_rig import Rig, as_waypoints
from trials import planner

from stride_ros import JointGoal, Pose, Request, TaskPlanner
from stride_ros.errors import ImpossibleGoal, InvalidInput
from stride_ros.execution.gripping import Grip
from stride_ros.execution.ports import Code, Command, Refusal
from stride_ros.execution.run import Run
from stride_ros.formats.live.updates import mislaid, updated
from stride_ros.formats.scene.scene_writer import write_pose
from stride_ros.formats.task.demonstrations import load_demonstrations
from stride_ros.locations import DATA
from stride_ros.scene.live.scene import LiveScene
from stride_ros.sim.faults import Faults
from stride_ros.sim.props import Props
from stride_ros.tasks.execution.errand import Errand
from stride_ros.tasks.execution.rails import derailment, riders_of
from stride_ros.tasks.execution.recording import Recording


@cache
def tasks():
    return TaskPlanner(DATA / "examples/drawer_shelf/task.yaml", planner=planner())


class Cell(Rig):
    """An errand's crew too. `script` is called every 10 ms with the name of the move under way."""

    def __init__(self, state="", script=lambda cell, move: None):
        super().__init__(max_speed=1.0)
        self.task, self.script, self.moves = tasks().task, script, []
        scene = self.task.arranged(state) if state else self.task.scene
        self.sim.props = Props(replace(self.task, scene=scene), self.robot)
        self.own(LiveScene.of(self.robot, scene))
        self.recording = Recording(self.task, scene)

    def carry_out(self, goal, replans=0):
        """The outcome's code and text."""
        self.goal, self.errand = goal, Errand(self.task, tasks().gripper, self, replans)
        try:
            asyncio.run(self.errand.carry_out())
        except Refusal as refusal:
            return refusal.outcome
        return Code.SUCCESS, ""

    def agrees(self):
        """Whether the scene has everything where it really is, and no reflex has tripped."""
        return (
            self.task.named(self.task.state(self.live.complete())) == self.sim.props.places()
            and not self.sim.reflex
        )

    def own(self, live):
        self.live, self.scene_problem = live, live.refusal
        self.current = self.current[0] + 1, live.scene

    def joints(self):
        return dict(zip(self.robot.joint_names, self.sim.arm.position.tolist(), strict=True)) | self.others()

    def edit(self, **diff):
        live, faults = updated(self.live, {"is_diff": True, **diff}, self.joints)
        assert not faults
        self.own(live)
        return Command(self.wall, succeeded=True)

    def attach(self, item):
        body = {"link_name": item.link, "touch_links": item.touch_links, "weight": item.weight}
        return self._attached(body | {"object": {"id": item.name}})

    def detach(self, name):
        return self._attached({"object": {"id": name, "operation": "remove"}})

    def _attached(self, entry):
        return self.edit(robot_state={"is_diff": True, "attached_collision_objects": [entry]})

    def _do(self, job, name, halt=bool):
        self.moves.append(name)
        self.supervisor.submit(job, self.outcomes.append)
        while self.supervisor.job:
            self.wait(0.01)
            self.script(self, name)
            if halt():
                self.supervisor.stop("halted")
        if self.outcomes[-1].code != Code.SUCCESS:
            raise Refusal(*self.outcomes[-1])

    async def plan(self):
        self.version, self.latest = (
            self.current[0],
            tasks().plan(self.goal, self.live.complete(), self.joints()),
        )
        return self.latest

    async def look(self):
        return replace(self.live.complete(), joints=self.joints())

    def gap(self):
        return self.sim.gripper.width

    async def run(self, trajectory, halt):
        moves = [move for step in self.latest.steps for move in step.moves]
        name = next((m.purpose for m in moves if getattr(m, "trajectory", None) is trajectory), "other")
        job = Run(self, self.robot, self.rules, as_waypoints(trajectory), self.version)
        job.objection = partial(derailment, self.task)
        self._do(job, name, halt)

    def grip(self, move, force=None):
        """Both the rig's and the crew's."""
        return self._grip(move) if force is None else super().grip(move, force)

    async def _grip(self, m):
        self._do(
            Grip(self, self.robot, m.command, m.object_id, m.width, m.force, m.mass, m.riders), m.command
        )
        self.recording.note(self.live.scene)

    async def lose(self, names, at, reason):
        self.own(mislaid(self.live, names, at.joints, reason))


def during(move, action, progress=0.0):
    """A script that acts once."""
    pending = [action]

    def script(cell, name):
        if (
            pending
            and name == move
            and cell.supervisor.job
            and cell.supervisor.job.progress.progress >= progress
        ):
            pending.pop()(cell)

    return script


def fault(**faults):
    return lambda cell: setattr(cell.sim, "faults", Faults(**faults))


def test_a_whole_task_moves_the_real_things_and_is_recorded(tmp_path):
    cell = Cell()
    assert cell.carry_out("can_a in the drawer, drawer shut") == (Code.SUCCESS, "")
    places = cell.sim.props.places()
    assert places["can_a"].startswith("drawer_") and places["drawer"] == "shut" and cell.agrees()
    cell.recording.save(tmp_path / "shown.jsonl", cell.live.scene)
    [shown] = load_demonstrations(tmp_path / "shown.jsonl", cell.task)
    assert list(shown.steps) == [item.step for item in cell.errand.done] and len(shown.steps) == 4
    with pytest.raises(InvalidInput, match="box is 'table', but the steps"):
        cell.recording.save(tmp_path / "shown.jsonl", cell.task.arranged("box on table"))


def test_nothing_moves_for_an_impossible_goal():
    cell = Cell()
    with pytest.raises(ImpossibleGoal):
        cell.carry_out("both cans on the table")
    assert not cell.moves


@pytest.mark.parametrize(("replans", "tries"), [(0, 1), (5, 2)])
def test_a_missed_grasp_is_tried_once_more_at_most(replans, tries):
    cell = Cell(script=during("reach", fault(missed_grasp=True)))
    code, text = cell.carry_out("can_a in hand", replans)
    assert code == Code.MISSED and "pick can_a" in text
    assert cell.moves == ["reach", "grasp", "open"] * tries and cell.agrees()


def test_a_replan_mends_a_missed_grasp():
    cell = Cell(script=lambda cell, move: fault(missed_grasp="open" not in cell.moves)(cell))
    assert cell.carry_out("can_a in hand", 1)[0] == Code.SUCCESS
    assert cell.sim.props.places()["can_a"] == "hand" and cell.agrees()


@pytest.mark.parametrize(
    ("goal", "move", "trouble", "name"),
    [
        ("drawer open", "slide", "stuck_drawer", "drawer"),
        ("can_a on table", "withdraw", "lost_grasp", "can_a"),
    ],
)
def test_a_lost_hold_brakes_and_closes_the_scene(goal, move, trouble, name):
    cell = Cell(script=during(move, fault(**{trouble: True})))
    code, text = cell.carry_out(goal, 5)
    assert code == Code.LOST and f"{name} has left the fingers" in text
    assert cell.moves[-1] == move and cell.outcomes[-1].code == Code.PREEMPTED and not cell.sim.reflex
    assert name in cell.live.refusal and not cell.live.held
    assert cell.sim.props.places()["drawer"] == "shut"


@pytest.mark.parametrize(
    ("action", "code"),
    [
        (fault(trip_reflex="cartesian_reflex"), Code.CONTROL_FAILED),
        (lambda c: c.supervisor.stop("stop"), Code.PREEMPTED),
    ],
)
def test_nothing_resumes_after_a_fault_or_a_stop(action, code):
    cell = Cell(script=during("reach", action, 0.2))
    assert cell.carry_out("can_a on table", 5)[0] == code and cell.moves == ["reach"]


def test_a_half_open_drawer_cannot_be_wrenched_and_a_new_task_finishes_it():
    cell = Cell("can_a in drawer_left", during("slide", lambda cell: cell.supervisor.stop("stop"), 0.4))
    assert [riders_of(cell.task, cell.live.scene, name) for name in ("drawer", "box", "")] == [
        ["can_a"],
        [],
        [],
    ]
    assert cell.carry_out("drawer open", 5)[0] == Code.PREEMPTED
    assert cell.sim.props.places()["drawer"] == "ajar" and cell.live.held.keys() == {"drawer", "can_a"}
    turn = Request(cell.joints(), JointGoal({"panda_joint1": cell.joints()["panda_joint1"] + 0.05}))
    with pytest.raises(Refusal, match="off its line"):
        asyncio.run(cell.run(planner().plan(cell.live.scene, turn).trajectory, bool))
    assert cell.carry_out("drawer open")[0] == Code.SUCCESS and cell.agrees()


@pytest.mark.parametrize("replans", [0, 1])
def test_an_object_that_is_moved_meanwhile_is_not_grasped_where_it_was(replans):
    def shift(cell):
        scene = cell.task.arranged("can_a at top_right")
        cell.sim.props = Props(replace(cell.task, scene=scene), cell.robot)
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
    assert cell.carry_out("can_a in hand", replans)[0] == (Code.SUCCESS if replans else Code.BLOCKED)
    assert cell.moves.count("grasp") == replans and cell.agrees()
