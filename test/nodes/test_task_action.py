"""plan_task on the demo's own nodes. The tests that move follow each other, in one workcell."""

import json

import pytest
from ros_nodes import Graph, needs, started

needs("control_msgs", "moveit_msgs")

from executor_client import PATIENT
from launch_groups import demo
from ros_harness import Status, as_trajectory
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTask, PlanTrajectory
from trials import planner
from visualization_msgs.msg import MarkerArray

from stride_ros import TaskPlanner
from stride_ros.locations import DATA
from stride_ros.nodes.qos import LATCHED

Code, Common = PlanTask.Result, PlanTrajectory.Result
LONG = "both cans in the drawer, and the drawer shut"
AMPLE = 600.0  # [s] A plan that runs short of time leaves its steps unblended.


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    shown = tmp_path_factory.mktemp("task") / "shown.jsonl"
    patience = {"executor_node": PATIENT, "planner_node": {"max_state_age": 2.0}}
    with Graph() as graph:
        for node in demo(task="drawer_shelf", demonstrations=str(shown), camera="false").processes[:3]:
            given = node.parameters | patience.get(node.executable, {})
            values = {name: repr(value) for name, value in given.items()}
            process = started(
                values, node.executable, graph.namespace, arguments=["--params-file", node.file]
            )
            graph.processes[node.executable] = graph.enter_context(process)
        graph.shown = shown
        graph.action_client(PlanTask, "plan_task")
        graph.until(lambda: graph.call(Trigger, "start_demonstration").success)
        yield graph
        assert graph.latest(String, "franka/reflex", LATCHED).data == ""


def ask(cell, goal, feedback=None, **fields):
    reply = cell.finish(cell.begin(PlanTask, "plan_task", feedback, goal=goal, **fields))
    solved = reply.result.code == Code.SUCCESS
    assert reply.status == (Status.STATUS_SUCCEEDED if solved else Status.STATUS_ABORTED)
    return reply.result


def truth(cell):
    return json.loads(cell.call(Trigger, "franka/objects").message)


def test_a_goal_only_plans_and_gives_the_librarys_steps(cell):
    before, feedback = truth(cell), []
    with cell.listening(MarkerArray, "candidate_paths") as heard:
        cell.sync()
        result = ask(cell, LONG, feedback, start_named_state="ready", timeout=AMPLE)
        cell.until(lambda: heard)
    library = TaskPlanner(DATA / "examples/drawer_shelf/task.yaml", planner=planner())
    expected = library.plan(LONG, timeout=AMPLE).steps
    assert [step.text for step in result.steps] == [step.text for step in expected]
    sent = [as_trajectory(m.trajectory) for step in result.steps for m in step.moves if m.trajectory.points]
    for ours, theirs in zip(sent, [t for step in expected for t in step.trajectories], strict=True):
        assert ours.positions == pytest.approx(theirs.positions, abs=1e-6)
    assert {"can_a", "can_b"} in [set(move.riders) for move in result.steps[-1].moves]
    assert len({marker.ns for marker in heard[-1].markers[1:]}) == len(expected) >= 8
    assert {item.stage for item in feedback} == {"planning"} and truth(cell) == before


@pytest.mark.parametrize(
    ("goal", "fields", "code", "cause"),
    [
        ("both cans on the table", {"execute": True}, Code.IMPOSSIBLE_GOAL, "cannot all be"),
        ("mug on the table", {}, Common.INVALID_GOAL_CONSTRAINTS, "mug"),
        (LONG, {"replan": True}, Common.INVALID_GOAL_CONSTRAINTS, "needs execute"),
        (LONG, {"timeout": 1e-6}, Common.TIMED_OUT, "allowed"),
        ("drawer shut", {"execute": True}, Code.SUCCESS, "after 0 steps"),
    ],
)
def test_goals_that_give_no_steps(cell, goal, fields, code, cause):
    result = ask(cell, goal, **fields)
    assert (result.code, list(result.steps)) == (code, []) and cause in result.message


def test_a_cancel_stops_a_task_which_meanwhile_has_the_arm_to_itself(cell):
    feedback = []
    handle = cell.begin(PlanTask, "plan_task", feedback, goal=LONG, execute=True, replan=True)
    cell.until(lambda: feedback and feedback[-1].stage == "moving")
    assert ask(cell, "drawer open", execute=True).code == Common.CONTROL_FAILED
    handle.cancel_goal_async()
    reply = cell.finish(handle)
    assert (reply.status, reply.result.code) == (Status.STATUS_CANCELED, Code.PREEMPTED)
    assert feedback[-1].steps_total >= 8 and feedback[-1].step in reply.result.message


def test_a_missed_grasp_is_mended_and_the_steps_are_recorded(cell):
    cell.set_parameter("missed_grasp", True, "sim_arm_node")
    feedback = []
    handle = cell.begin(PlanTask, "plan_task", feedback, goal="can_a on table", execute=True, replan=True)
    done = handle.get_result_async()
    cell.until(lambda: done.done() or "open" in [item.stage for item in feedback])
    cell.set_parameter("missed_grasp", False, "sim_arm_node")
    result = cell.wait(done).result
    assert result.code == Code.SUCCESS and "without meeting can_a" in result.message, result.message
    assert [(step.skill, step.target) for step in result.steps] == [("pick", "can_a"), ("place", "table")]
    assert truth(cell)["can_a"] == "table"
    assert cell.call(Trigger, "save_demonstration").success
    assert json.loads(cell.shown.read_text())["steps"] == ["pick can_a", "place table"]


def test_after_a_drawer_that_did_not_come_nothing_moves_until_the_scene_is_given_again(cell):
    cell.set_parameter("stuck_drawer", True, "sim_arm_node")
    result = ask(cell, "drawer open", execute=True, replan=True)
    assert result.code == Code.GRASP_LOST and truth(cell)["drawer"] == "shut", result.message
    assert ask(cell, "drawer open", execute=True).code == Common.COLLISION_CHECKING_UNAVAILABLE
    assert cell.set_parameter("scene_file", "").successful
    assert ask(cell, "drawer shut", start_named_state="ready").code == Code.SUCCESS
