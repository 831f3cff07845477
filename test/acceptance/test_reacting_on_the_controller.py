"""Detours, takeovers and streamed targets, judged by the real controller's own state."""

from franka_cell import Code  # isort: skip

import numpy as np
from moveit_msgs.msg import CollisionObject
from real_programs import box
from sensor_msgs.msg import JointState
from target_stream import follow, streaming


def slowest(cell, until):
    """The least speed of the fastest joint, from the record's start until the first joint is at `until`."""
    way = np.sign(until - cell.states[0].reference.positions[0])
    under_way = [state.reference for state in cell.states if way * (until - state.reference.positions[0]) > 0]
    return min(abs(np.array(point.velocities)).max() for point in under_way)


def test_an_obstacle_that_appears_is_passed_without_a_stop(cell):
    objects = cell.publisher(CollisionObject, "collision_object")
    far = cell.long_move()["joint_positions"][0]
    handle = cell.under_way(replan=True)
    objects.publish(box("crate", (0.3 * np.cos(0.6 * far), 0.3 * np.sin(0.6 * far), 0.5)))
    result = cell.finish(handle).result
    objects.publish(CollisionObject(id="crate", operation=CollisionObject.REMOVE))
    assert result.code == Code.SUCCESS, result.message
    assert slowest(cell, 0.85 * far) > 0.05 and abs(cell.positions[0] - far) < 0.01
    assert np.ptp([state.feedback.positions[1:] for state in cell.states], axis=0).max() > 0.05
    cell.assert_no_jump()


def test_a_goal_with_preempt_takes_over_without_a_stop(cell):
    first = cell.under_way()
    target = cell.positions[0] + np.sign(cell.states[-1].reference.velocities[0])
    second = cell.send(**cell.long_move() | {"joint_positions": [target], "preempt": True})
    assert cell.finish(first).result.code == Code.PREEMPTED
    assert (result := cell.finish(second).result).code == Code.SUCCESS, result.message
    assert slowest(cell, (cell.states[0].reference.positions[0] + target) / 2) > 0.2
    assert abs(cell.positions[0] - target) < 0.01
    cell.assert_no_jump()


def test_a_stream_is_followed_and_silence_brakes(cell):
    def time():
        return cell.node.get_clock().now().nanoseconds / 1e9 - began

    def target():
        return JointState(name=cell.joints[:1], position=[start + speed * time()], velocity=[speed])

    handle, feedback = follow(cell, target_timeout=1.0)
    began, start = 0.0, cell.positions[0]
    began, speed = time(), -0.2 if start > 0 else 0.2
    del cell.states[:-1]
    with streaming(cell, target, rate=100):
        cell.watch(4.0)
        stamp = cell.states[-1].header.stamp
        assert abs(cell.positions[0] - start - speed * (stamp.sec + stamp.nanosec / 1e9 - began)) < 0.03
    cell.until(lambda: feedback[-1].stage == "silent")
    cell.await_rest()
    cell.assert_no_jump()
    handle.cancel_goal_async()
    assert (result := cell.finish(handle).result).code == Code.PREEMPTED, result.message
