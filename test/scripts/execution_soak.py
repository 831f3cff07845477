"""Plan and execute many goals through the three real nodes, with random cancels, scene changes and faults.

It also times the braking command, by the stamp with which the controller accepts it. docs/figures.md says
how to run it. The exit status is 1 if anything went wrong.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import oracle
from action_msgs.msg import GoalStatus, GoalStatusArray
from executor_client import Code, await_readiness, measured, place, tool
from rclpy.qos import qos_profile_action_status_default, qos_profile_sensor_data
from ros_nodes import Graph
from ros_problems import READY
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTrajectory

from stride_ros import JointGoal, Request, Scene
from stride_ros.nodes.qos import LATCHED

BLOCKED, FAILED = Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE, Code.CONTROL_FAILED
INJECTED = "cartesian_reflex"
FAULTS = {
    "silent_controller": True,
    "stale_states": True,
    "malformed_states": True,
    "withhold_result": True,
    "stop_short": "panda_joint1",
    "blocked_joint": "panda_joint1",
    "trip_reflex": INJECTED,
}
# Each event's weight, and the codes that it may end with.
EVENTS = {
    "nothing": (18, {Code.SUCCESS}),
    "harmless box": (10, {Code.SUCCESS}),
    "cancel": (25, {Code.PREEMPTED}),
    "early cancel": (20, {Code.PREEMPTED, Code.SUCCESS}),
    "stop": (5, {Code.PREEMPTED}),
    "blocking box": (18, {BLOCKED}),
    "passing box": (2, {Code.SUCCESS, PlanTrajectory.Result.GOAL_IN_COLLISION}),
    **{fault: (1, {Code.SUCCESS if fault == "withhold_result" else FAILED}) for fault in FAULTS},
}
SHORT = "nothing", "harmless box", "early cancel", "withhold_result"
HANG = 20.0  # [s]


class Soak:
    def __init__(self, graph, seed):
        self.graph, self.random, self.arm = graph, np.random.default_rng(seed), oracle.panda()
        self.states, self.reflexes, self.accepted = [], [], set()
        self.troubles, self.endings, self.series = [], Counter(), defaultdict(list)
        listen, status = (
            graph.node.create_subscription,
            "panda_arm_controller/follow_joint_trajectory/_action/status",
        )
        listen(JointState, "franka/joint_states", self.hear_state, qos_profile_sensor_data)
        listen(String, "franka/reflex", lambda message: self.reflexes.append(message.data), LATCHED)
        listen(GoalStatusArray, status, self.hear_goals, qos_profile_action_status_default)
        self.fixed = [place(graph, "table", (0.55, 0, 0.1), (0.5, 1.2, 0.2))]

    def hear_state(self, message):
        if len(message.name) == len(message.position):
            self.states.append((seconds(message.header.stamp), np.array(message.position)))

    def hear_goals(self, message):
        self.accepted |= {seconds(status.goal_info.stamp) for status in message.status_list}

    def goal(self, number):
        graph, random = self.graph, self.random
        weights = np.array([weight for weight, _ in EVENTS.values()])
        event = str(random.choice(list(EVENTS), p=weights / weights.sum()))
        self.states.clear(), self.accepted.clear()
        graph.until(lambda: self.states)
        start = self.states[-1][1]
        target = start + 0.3 * (READY - start) + random.uniform(-0.04, 0.04, 7)
        # What is to be interrupted must last long enough for that, and have room to stop in.
        target[0] = start[0] - np.sign(start[0] or 1) * (0.02 if event in SHORT else 1.1)
        scale = 0.15 if event == "blocked_joint" else random.uniform(0.25, 1)
        if event in SHORT:
            target = start + np.clip(target - start, -0.05, 0.05)
        fields = {
            "joint_positions": target.tolist(),
            "velocity_scale": scale,
            "replan": event == "passing box",
        }
        feedback, began = [], time.time()
        handle = graph.begin(PlanTrajectory, "plan_trajectory", feedback, execute=True, **fields)
        reply = handle.get_result_async()
        if event != "early cancel":
            graph.until(lambda: reply.done() or any(item.stage == "moving" for item in feedback), HANG)
            self.series["goal to moving [ms]"].append(1e3 * (time.time() - began))
        graph.pause(random.uniform(0, 0.03 if event == "early cancel" else 0.08))
        moment = time.time()
        box, present = self.disturb(event, handle, target), [time.time(), np.inf]
        if event == "passing box":
            graph.until(lambda: reply.done() or feedback[-1].stage == "braking", HANG)
            present[1] = time.time()
            place(graph, "box")
        graph.until(reply.done, HANG)
        self.series["goal to result [s]"].append(time.time() - began)
        present[1] = min(present[1], time.time())
        self.judge(f"goal {number}, {event}", event, reply.result(), target)
        self.look_for_contact(f"goal {number}, {event}", box, present)
        if event in ("cancel", "blocking box") and (later := [t for t in self.accepted if t > moment]):
            self.series[f"{event} to braking command [ms]"].append(1e3 * (min(later) - moment))
        self.restore(event)
        for name, node in graph.processes.items():
            pages = int(Path(f"/proc/{node.process.pid}/statm").read_text().split()[1])
            self.series[f"{name} memory [MB]"].append(pages * 4096 / 1e6)

    def disturb(self, event, handle, target):
        if "cancel" in event:
            handle.cancel_goal_async()
        elif event == "stop":
            self.graph.call(Trigger, "stop")
        elif event in FAULTS:
            self.graph.set_parameter(event, FAULTS[event], "sim_arm_node")
        elif "box" in event:
            return place(
                self.graph, "box", (0, 0, 1.5) if event == "harmless box" else tool(target), [0.05] * 3
            )
        return None

    def restore(self, event):
        graph = self.graph
        if event in ("harmless box", "blocking box"):
            place(graph, "box")
        if event in FAULTS:
            graph.set_parameter(event, type(FAULTS[event])(), "sim_arm_node")
            graph.pause(0.1)
        if self.reflexes[-1]:
            graph.until(lambda: graph.call(Trigger, "franka/error_recovery").success, HANG)
            graph.until(lambda: not self.reflexes[-1])

    def judge(self, name, event, reply, target):
        code = reply.result.code
        self.endings[event, code] += 1
        if reply.status == GoalStatus.STATUS_UNKNOWN:
            self.troubles.append(("lost result", name))
        elif code not in EVENTS[event][1]:
            self.troubles.append(("unexpected result", f"{name}: {code} {reply.result.message}"))
        if code == Code.SUCCESS and abs(self.states[-1][1] - target).max() > 0.011:
            self.troubles.append(("false success", name))
        self.troubles += [("reflex", f"{name}: {r}") for r in self.reflexes if r not in ("", INJECTED)]
        del self.reflexes[:-1]

    def look_for_contact(self, name, box, present):
        """Check the measured motion on the true meshes, against the box for as long as it was there."""
        request = Request(READY, JointGoal(READY))
        for obstacles, (begin, end) in [(self.fixed, (0, np.inf))] + [([box], present)] * bool(box):
            problem = oracle.Problem(self.arm, Scene(obstacles), request)
            gaps = [problem.gap(q) for stamp, q in self.states[::-6] if begin <= stamp <= end]
            if min(gaps, default=1) <= 0:
                self.troubles.append(("collision", name))

    def report(self):
        for (event, code), count in sorted(self.endings.items()):
            print(f"{count:5} {event}: code {code}")
        print(f"{'':40}{'count':>6}{'mean':>8}{'median':>8}{'p95':>8}   medians by quarter")
        for name, values in sorted(self.series.items()):
            quarters = " ".join(f"{np.median(part):.4g}" for part in np.array_split(values, 4) if len(part))
            figures = "".join(f"{x:8.4g}" for x in (np.mean(values), *np.percentile(values, [50, 95])))
            print(f"{name:40}{len(values):6}{figures}   {quarters}")
        kinds = Counter(kind for kind, _ in self.troubles)
        every = "reflex", "collision", "hang", "lost result", "false success", "unexpected result"
        print(", ".join(f"{kind}: {kinds[kind]}" for kind in every))
        for kind, text in self.troubles:
            print(f"  {kind}: {text}")


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goals", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with Graph() as graph:
        graph.start("sim_arm_node", publish_frames=False)
        graph.start("planner_node", robot="panda")
        graph.start("executor_node", robot="panda", simulated=True)
        await_readiness(graph, lambda: measured(graph))
        soak = Soak(graph, options.seed)
        for number in range(options.goals):
            try:
                soak.goal(number)
            except AssertionError as error:
                soak.troubles.append(("hang", f"goal {number}: {error}"))
                break
    soak.report()
    return 1 if soak.troubles else 0


if __name__ == "__main__":
    sys.exit(main())
