"""Cancels, deadlines, and many goals at once."""

import pytest
from ros_harness import Code, Status, as_trajectory, connected
from ros_problems import ACROSS, LEFT, READY, wall_scene

from stride_ros.nodes.planner.request_server import MOST_GOALS


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with connected(
        robot="panda", scene_file=wall_scene(tmp_path_factory.mktemp("scene")), result_lifetime=60
    ) as client:
        yield client


def easy(angle=1.5):
    return {"start_joint_positions": LEFT, "joint_positions": [angle, *READY[1:]]}


def assert_cancelled(reply):
    assert (reply.status, reply.result.code) == (Status.STATUS_CANCELED, Code.PREEMPTED)
    assert not reply.result.trajectory.points


def test_the_deadline_ends_a_search(client):
    assert client.plan(**ACROSS, timeout=0.2).code == Code.TIMED_OUT


def test_a_long_goal_holds_up_no_other_and_can_be_cancelled(client):
    stages = []
    handle = client.wait(client.send(stages, **ACROSS, timeout=600.0))
    reply = handle.get_result_async()
    client.until(lambda: "searching" in stages)
    assert client.plan(**easy()).code == Code.SUCCESS
    assert not reply.done()
    assert client.wait(handle.cancel_goal_async()).goals_canceling
    assert_cancelled(client.wait(reply))


def test_a_cancel_that_is_accepted_wins_over_a_success(client):
    for _ in range(30):
        handle = client.wait(client.send(**easy()))
        accepted = client.wait(handle.cancel_goal_async()).goals_canceling
        reply = client.wait(handle.get_result_async())
        if accepted:
            assert_cancelled(reply)
        else:
            assert (reply.status, reply.result.code) == (Status.STATUS_SUCCEEDED, Code.SUCCESS)


def test_each_goal_of_a_burst_gets_its_own_result(client):
    angles = [1.0 + 0.02 * i for i in range(40)]
    sent = [client.send(**easy(angle), timeout=60.0) for angle in angles]
    replies = [client.wait(goal).get_result_async() for goal in sent]
    ends = [as_trajectory(client.wait(reply).result.trajectory).positions[-1, 0] for reply in replies]
    assert ends == pytest.approx(angles)


def test_waiting_goals_time_out_or_are_cancelled_and_one_too_many_is_turned_away(client):
    handles = [client.wait(client.send(**ACROSS, timeout=600.0)) for _ in range(MOST_GOALS - 1)]
    assert client.plan(**easy(), timeout=0.1).code == Code.TIMED_OUT
    handles.append(client.wait(client.send(**ACROSS, timeout=600.0)))
    result = client.plan(**easy())
    for handle in reversed(handles):
        client.wait(handle.cancel_goal_async())
        assert_cancelled(client.wait(handle.get_result_async()))
    assert (result.code, "already" in result.message) == (Code.FAILURE, True)
    assert client.plan(**easy()).code == Code.SUCCESS
