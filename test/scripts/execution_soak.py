"""Plan and execute many goals through the three real nodes, with random cancels, obstacles, faults, scene
floods, restarts and a second client.

It also times the braking command, by the stamp with which the controller accepts it. docs/figures.md says
how to run it. The exit status is 1 if anything went wrong.

On a busy machine this client is late too. An event counts as too late only if the measured motion shows that
it was sent after the arm had arrived, or could no longer have stopped.
"""

import argparse
import sys
import time
import traceback
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import moveit_messages as mm
import numpy as np
import oracle
from action_msgs.msg import GoalStatus, GoalStatusArray
from disturbances import Nodes, SecondClient
from executor_client import Code, place, tool
from oracle_stopping import last_chance
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_action_status_default
from ros_nodes import PATIENCE, Graph
from ros_problems import READY
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTrajectory

from stride_ros import Box, JointGoal, Obstacle, Pose, Request, Scene
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.nodes.qos import LATCHED

BLOCKED, FAILED = Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE, Code.CONTROL_FAILED
STALE = Code.SENSOR_INFO_STALE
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
# How often each event is in the deck, and the codes that it may end with. None is no result.
EVENTS = {
    "nothing": (18, {Code.SUCCESS}),
    "harmless box": (10, {Code.SUCCESS}),
    "cancel": (25, {Code.PREEMPTED}),
    "early cancel": (20, {Code.PREEMPTED, Code.SUCCESS}),
    "stop": (5, {Code.PREEMPTED}),
    "blocking box": (18, {BLOCKED}),
    "passing box": (2, {Code.SUCCESS, PlanTrajectory.Result.GOAL_IN_COLLISION}),
    "flood": (6, {Code.SUCCESS, STALE}),
    "blocking box in a flood": (6, {BLOCKED, STALE}),
    "second client plans": (4, {Code.SUCCESS}),
    "second client executes": (4, {Code.SUCCESS}),
    "second client preempts": (4, {Code.PREEMPTED}),
    "end planner_node": (1, {Code.PREEMPTED}),
    "kill planner_node": (1, {None}),
    "end executor_node": (1, {Code.PREEMPTED}),
    "kill executor_node": (1, {FAILED}),
    "kill sim_arm_node": (1, {FAILED}),
    **{fault: (1, {Code.SUCCESS if fault == "withhold_result" else FAILED}) for fault in FAULTS},
}
SHORT = "nothing", "harmless box", "early cancel", "withhold_result"
HARMLESS = "flood", "second client plans", "second client executes"
TIMED = "cancel", "blocking box", "blocking box in a flood"
TABLE = (0.55, 0, 0.1), (0.5, 1.2, 0.2)
TROUBLES = (
    "reflex",
    "collision",
    "hang",
    "lost result",
    "false success",
    "unexpected result",
    "forgotten obstacle",
)
TOO_LATE = "box within the braking distance", "event after the arrival"
EVERY_STATE = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)  # Also those during a flood.
AT_GOAL, RESTING = 0.011, 0.02  # rad, rad/s


class State(NamedTuple):
    time: float
    q: np.ndarray
    v: np.ndarray

    def rests_at(self, target):
        return abs(self.q - target).max() <= AT_GOAL and abs(self.v).max() <= RESTING


class Soak:
    """If `patient`, the arm crawls until it is stopped, so that no stall of the machine can harm it."""

    def __init__(self, graph, seed, patient=False):
        self.graph, self.random, self.arm = graph, np.random.default_rng(seed), oracle.panda()
        self.patient, self.hang = patient, PATIENCE if patient else 20.0
        self.nodes, self.second = Nodes(graph, patient), SecondClient(graph, self.random)
        self.nodes.await_readiness()
        self.second.connect()
        self.states, self.reflexes, self.accepted, self.dealt = [], [], set(), Counter()
        self.troubles, self.too_late, self.endings, self.series = [], [], Counter(), defaultdict(list)
        listen, status = (
            graph.node.create_subscription,
            "panda_arm_controller/follow_joint_trajectory/_action/status",
        )
        listen(JointState, "franka/joint_states", self.hear_state, EVERY_STATE)
        listen(String, "franka/reflex", lambda message: self.reflexes.append(message.data), LATCHED)
        listen(GoalStatusArray, status, self.hear_goals, qos_profile_action_status_default)
        self.fixed = [place(graph, "table", *TABLE)]

    def hear_state(self, message):
        if len(message.name) == len(message.position) == len(message.velocity):
            self.states.append(
                State(seconds(message.header.stamp), *map(np.array, (message.position, message.velocity)))
            )

    def catch_up(self):
        """Read the states that wait, until one is from now or no more come."""
        now, count = time.time(), -1
        while count < (count := len(self.states)) and not (self.states and self.states[-1].time >= now):
            self.graph.pause(0.02)

    def hear_goals(self, message):
        self.accepted |= {seconds(status.goal_info.stamp) for status in message.status_list}

    def goal(self, number, event):
        graph, random = self.graph, self.random
        self.dealt[event] += 1
        self.name = f"goal {number}, {event}"
        self.catch_up()
        self.states.clear(), self.accepted.clear()
        graph.until(lambda: self.states)
        start = self.states[-1].q
        target = start + 0.3 * (READY - start) + random.uniform(-0.04, 0.04, 7)
        # What is to be interrupted must last long enough for that, and have room to stop in.
        target[0] = start[0] - np.sign(start[0] or 1) * (0.02 if event in SHORT else 1.1)
        scale = 0.15 if event == "blocked_joint" else random.uniform(0.25, 1)
        scale = 0.002 if self.patient and event not in SHORT else scale
        if event in SHORT:
            target = start + np.clip(target - start, -0.05, 0.05)
        fields = {
            "joint_positions": target.tolist(),
            "velocity_scale": scale,
            "replan": event == "passing box",
            "timeout": float(self.hang),
        }
        feedback, began = [], time.time()
        handle = graph.begin(PlanTrajectory, "plan_trajectory", feedback, execute=True, **fields)
        reply = handle.get_result_async()
        if event != "early cancel":
            graph.until(lambda: reply.done() or any(item.stage == "moving" for item in feedback), self.hang)
            self.series["goal to moving [ms]"].append(1e3 * (time.time() - began))
        graph.pause(random.uniform(0, 0.03 if event == "early cancel" else 0.08))
        self.sent, removed = time.time(), np.inf
        box = self.disturb(event, handle, target, start)
        codes = EVENTS[event][1]
        if self.patient and event in HARMLESS:
            handle.cancel_goal_async()
        if (
            self.patient and "_node" in event
        ):  # A node that ends waits only so long for its last result to go.
            codes = codes | {None}
        if event == "passing box":
            graph.until(lambda: reply.done() or feedback[-1].stage == "waiting", self.hang)
            removed = time.time()
            place(graph, "box")
        if "planner_node" in event:
            graph.pause(0.2)
        else:
            graph.until(reply.done, self.hang)
        self.series["goal to result [s]"].append(time.time() - began)
        self.judge(event, reply.result(), codes, target)
        if event in TIMED and (later := [t for t in self.accepted if t > self.sent]):
            self.series[f"{event} to braking command [ms]"].append(1e3 * (min(later) - self.sent))
        self.look_for_contact()
        if box:
            self.look_for_contact_with(box, removed, reply.result())
        self.restore(event)
        for name, node in graph.processes.items():
            pages = int(Path(f"/proc/{node.process.pid}/statm").read_text().split()[1])
            self.series[f"{name} memory [MB]"].append(pages * 4096 / 1e6)

    def disturb(self, event, handle, target, start):
        if "cancel" in event:
            handle.cancel_goal_async()
        elif event == "stop":
            self.graph.call(Trigger, "stop")
        elif event in FAULTS:
            self.graph.set_parameter(event, FAULTS[event], "sim_arm_node")
        elif "_node" in event:
            how, name = event.split()
            if self.nodes.end(name, how == "kill") and how == "end":
                self.troubles.append(("unexpected result", f"{self.name}: it ended in error"))
        elif "second client" in event:
            self.intrude(event, start)
        elif event == "flood":
            self.second.flood()
        elif "flood" in event:
            self.sent = self.second.flood(mm.box("box", [0.05] * 3, tool(target).tolist()))
            return Obstacle("box", Box([0.05] * 3, Pose(tool(target))))
        elif "box" in event:
            return place(
                self.graph, "box", (0, 0, 1.5) if event == "harmless box" else tool(target), [0.05] * 3
            )
        return None

    def intrude(self, event, start):
        """The second client plans without moving, is refused the arm, or takes it back to the start."""
        if "plans" in event:
            goals = [start + self.random.uniform(-0.02, 0.02, 7) for _ in range(8)]
            replies = [self.second.send(q, start_named_state="ready") for q in goals]
        else:
            replies = [self.second.send(start, execute=True, preempt="preempts" in event)]
        for reply in map(self.graph.wait, replies):
            codes = {FAILED if "executes" in event else Code.SUCCESS}
            self.judge(f"{event}: its own", reply, codes, None if "plans" in event else start)

    def restart(self, name):
        """Nothing may move until the new planner has been told of the table."""
        graph = self.graph
        self.nodes.start_again(name)
        if name == "planner_node":
            self.second.connect()
            self.second.heights.clear()
        if name != "sim_arm_node":
            graph.until(lambda: graph.call(Trigger, "stop").success, self.hang)
        if name == "planner_node":
            if self.nodes.nudge() == Code.SUCCESS:
                self.troubles.append(("forgotten obstacle", self.name))
            place(graph, "table", *TABLE)
            graph.until(lambda: graph.call(Trigger, "confirm_scene").success, self.hang)
        self.nodes.await_readiness(PATIENCE)
        self.look_for_contact()

    def restore(self, event):
        graph = self.graph
        if "flood" in event:
            graph.until(self.second.flood_has_arrived, self.hang)
        if event in ("harmless box", "blocking box", "blocking box in a flood"):
            place(graph, "box")
        if "_node" in event:
            self.restart(event.split()[1])
        if event in FAULTS:
            graph.set_parameter(event, type(FAULTS[event])(), "sim_arm_node")
            graph.pause(0.1)
        if self.reflexes[-1]:
            graph.until(lambda: graph.call(Trigger, "franka/error_recovery").success, self.hang)
            graph.until(lambda: not self.reflexes[-1])

    def judge(self, event, reply, codes, target):
        code = reply and reply.result.code
        self.endings[event, str(code)] += 1
        self.catch_up()
        there = [] if target is None else [state.time for state in self.states if state.rests_at(target)]
        if code == Code.SUCCESS and code not in codes and there and there[0] < self.sent:
            self.too_late.append((TOO_LATE[1], f"{self.name}: by {self.sent - there[0]:.3f} s"))
        elif code not in codes and (not reply or reply.status == GoalStatus.STATUS_UNKNOWN):
            self.troubles.append(("lost result", self.name))
        elif code not in codes:
            text = f"{self.name}: {code} {reply.result.message}; {self.longest_stall()}"
            self.troubles.append(("unexpected result", text))
        if code == Code.SUCCESS and target is not None and abs(self.states[-1].q - target).max() > AT_GOAL:
            self.troubles.append(("false success", self.name))

    def longest_stall(self):
        gaps = np.diff([state.time for state in self.states])
        return f"the simulated arm was silent for up to {gaps.max(initial=0):.3f} s"

    def among(self, *obstacles):
        return oracle.Problem(self.arm, Scene(obstacles), Request(READY, JointGoal(READY)))

    def look_for_contact(self):
        """Check the measured motion on the true meshes."""
        problem = self.among(*self.fixed)
        if any(problem.gap(state.q, 0.01) <= 0 for state in self.states[::-6]):
            self.troubles.append(("collision", self.name))
        self.troubles += [("reflex", f"{self.name}: {r}") for r in self.reflexes if r not in ("", INJECTED)]
        del self.reflexes[:-1]

    def look_for_contact_with(self, box, removed, reply):
        """A contact is the nodes' fault if a brake `command_delay` after the box's sending could avoid it."""
        problem, states = self.among(box), [state for state in self.states if state.time <= removed]
        if not any(problem.gap(state.q, 0.01) <= 0 for state in states[::-6] if state.time >= self.sent):
            return
        spare = last_chance(problem, *map(np.array, zip(*states, strict=True))) - self.sent
        text = f"{self.name}: a brake had to begin {spare:.3f} s after the box was sent"
        if spare <= ExecutionSettings.command_delay:
            self.too_late.append((TOO_LATE[0], text))
        else:
            later = [f"{t - self.sent:.3f}" for t in sorted(self.accepted) if t > self.sent]
            text += f", and commands were accepted after [{', '.join(later)}] s; {self.longest_stall()}"
            self.troubles.append(("collision", f"{text}; the result was: {reply.result.message}"))

    def report(self):
        for event in dict.fromkeys([*EVENTS, *(name for name, _ in self.endings)]):
            codes = {code: count for (name, code), count in self.endings.items() if name == event}
            listed = ", ".join(f"{count} with code {code}" for code, count in codes.items())
            print(f"{self.dealt[event] or sum(codes.values()):5} {event}: {listed}")
        print(f"{'':52}{'count':>6}{'mean':>8}{'median':>8}{'p95':>8}   medians by quarter")
        for name, values in sorted(self.series.items()):
            quarters = " ".join(f"{np.median(part):.4g}" for part in np.array_split(values, 4) if len(part))
            figures = "".join(f"{x:8.4g}" for x in (np.mean(values), *np.percentile(values, [50, 95])))
            print(f"{name:52}{len(values):6}{figures}   {quarters}")
        for names, cases in (TOO_LATE, self.too_late), (TROUBLES, self.troubles):
            kinds = Counter(kind for kind, _ in cases)
            print(", ".join(f"{kind}: {kinds[kind]}" for kind in names))
            for kind, text in cases:
                print(f"  {kind}: {text}")


def deal(random):
    """Events without end: one of each kind, so that a short run has them all, and then shuffled decks."""
    yield from random.permutation(list(EVENTS)).tolist()
    deck = [event for event, (count, _) in EVENTS.items() for _ in range(count)]
    while True:
        yield from random.permutation(deck).tolist()


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goals", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--events", nargs="+", choices=EVENTS, help="to take in turn, in place of random ones"
    )
    options = parser.parse_args()
    with Graph() as graph:
        soak = Soak(graph, options.seed)
        events = cycle(options.events) if options.events else deal(np.random.default_rng(options.seed))
        for number, event in enumerate(islice(events, options.goals)):
            try:
                soak.goal(number, event)
            except AssertionError as error:
                traceback.print_exc()
                soak.troubles.append(("hang", f"{soak.name}: {error}"))
                break
    soak.report()
    return 1 if soak.troubles else 0


if __name__ == "__main__":
    sys.exit(main())
