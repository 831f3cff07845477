"""Time planner_node's interfaces, less the planning itself. docs/figures.md says how to run it."""

import tempfile
import time
from pathlib import Path

import moveit_messages as mm
import numpy as np
from geometry_msgs.msg import PoseStamped, Quaternion
from moveit_msgs import msg, srv
from moveit_msgs.action import MoveGroup
from ros_harness import Code, connected
from ros_problems import ACROSS, LEFT, READY, post_scene, wall_scene


def measure(name, call, count=300):
    """`call` returns the seconds that do not count."""
    delays = []
    for _ in range(count):
        began = time.perf_counter()
        planning = call()
        delays.append(1000 * (time.perf_counter() - began - planning))
    quarters = " ".join(f"{np.median(part):.1f}" for part in np.array_split(delays, 4))
    median, p95 = np.percentile(delays, [50, 95])
    print(f"{name:42} median {median:5.1f} ms, p95 {p95:5.1f}; by quarter {quarters}")


def planned(answer):
    assert (answer.code if hasattr(answer, "code") else answer.error_code.val) == Code.SUCCESS, answer
    return answer.planning_time


def time_requests(client):
    wanted, options = mm.request(), msg.PlanningOptions(plan_only=True)
    target = PoseStamped(pose=mm.pose(0.4, 0.3, 0.5))
    target.pose.orientation = Quaternion(x=1.0, w=0.0)
    inverse = msg.PositionIKRequest(robot_state=mm.state(LEFT), pose_stamped=target, avoid_collisions=True)
    line = {"start_state": mm.state(LEFT), "waypoints": [target.pose]}

    def move():
        return client.finish(client.begin(MoveGroup, "move_action", request=wanted, planning_options=options))

    measure("plan_trajectory", lambda: planned(client.plan(**ACROSS)), 2000)
    measure("move_action", lambda: planned(move().result))
    measure("plan_kinematic_path", lambda: planned(mm.plan(client, wanted)))
    for kind, name, fields in (
        (srv.GetCartesianPath, "compute_cartesian_path", line),
        (srv.GetPositionIK, "compute_ik", {"ik_request": inverse}),
        (srv.GetPositionFK, "compute_fk", {"robot_state": mm.state(READY), "fk_link_names": ["panda_hand"]}),
        (srv.GetStateValidity, "check_state_validity", {"robot_state": mm.state(LEFT)}),
        (srv.GetPlanningScene, "get_planning_scene", {}),
    ):
        measure(f"{name}, in all", lambda k=kind, n=name, f=fields: client.call(k, n, **f) and 0.0)


def time_cancel(client, folder):
    meshes = (mm.scene_of(mm.tangle(seed)) for seed in range(100))
    client.set_parameter("scene_file", str(wall_scene(folder)))
    service = client.node.create_client(srv.ApplyPlanningScene, "apply_planning_scene")
    client.until(service.service_is_ready)

    def cancel():
        began, mesh = time.perf_counter(), next(meshes)
        handle = client.wait(client.send(**ACROSS, timeout=60.0))
        applied, reply = (
            service.call_async(srv.ApplyPlanningScene.Request(scene=mesh)),
            handle.get_result_async(),
        )
        client.pause(0.1)
        assert not applied.done()
        cancelled = time.perf_counter()
        client.wait(handle.cancel_goal_async())
        answered = time.perf_counter()
        client.until(lambda: reply.done() and applied.done())
        return time.perf_counter() - began - (answered - cancelled)

    measure("a cancel while a mesh is being indexed", cancel, 12)


def main():
    with tempfile.TemporaryDirectory() as folder, connected(scene_file=post_scene(Path(folder))) as client:
        time_requests(client)
        time_cancel(client, Path(folder))


if __name__ == "__main__":
    main()
