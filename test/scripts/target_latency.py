"""Time `follow_target` on the simulated arm: from publishing a pose until its command is on the topic."""

import time

import numpy as np
from executor_client import measured, tool
from ros_nodes import START_UP, Graph
from target_stream import follow, pointing_down, streaming
from trajectory_msgs.msg import JointTrajectory


def latencies(position_control):
    """For poses on a circle at 0.2 m/s, 25 a second, but for the first second's [ms]."""
    sent, commanded = [], []
    with Graph() as graph:
        graph.start("sim_arm_node", publish_frames=False, position_control=position_control)
        graph.start("planner_node", robot="panda")
        executor = graph.start("executor_node", robot="panda", simulated=True)
        graph.until(lambda: "Ready" in executor.log, START_UP)
        topic, start = "panda_arm_controller/joint_trajectory", tool(measured(graph))
        graph.node.create_subscription(
            JointTrajectory, topic, lambda _: commanded.append(time.monotonic()), 100, raw=True
        )
        graph.sync("executor_node")
        follow(graph)

        def target():
            sent.append(time.monotonic())
            angle = 2 * (sent[-1] - sent[0])
            return pointing_down(start + 0.1 * np.array([1 - np.cos(angle), np.sin(angle), 0]))

        with streaming(graph, target, rate=25):
            graph.pause(8)
    return 1e3 * (np.array(commanded)[np.searchsorted(commanded, sent[25:-3])] - sent[25:-3])


if __name__ == "__main__":
    for control, times in [(name, latencies(name == "position")) for name in ("effort", "position")]:
        print(
            f"{control} control, {len(times)} poses: median, p95, worst [ms]",
            np.percentile(times, [50, 95, 100]).round(1),
        )
