"""The thread that receives RViz's clicks and sends Execute, Follow and Stop. It does nothing slow.

The interactive marker server cannot carry a Stop: it shares the node's thread, and it ignores a click for a
second after another RViz's, or for good while simulated time is paused. So this listens to RViz directly.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from math import inf
from threading import Thread
from typing import Any

from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import HistoryPolicy, QoSProfile
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import FollowTarget, RunTrajectory
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback

from stride_ros.nodes.codes import Code
from stride_ros.nodes.marker.handles import FEEDBACK, is_stop
from stride_ros.nodes.teardown import destroy
from stride_ros.plotting.interactive.session import StatusLine

_CLICK = 3.0  # [s] From a button's press to its release, at most.
_REPEAT = 0.5  # [s] Between calls of a stop that has not been answered.
_BRAKING = 2.0  # [s] The executor answers once the arm is at rest.
_LAST_STOP = 1.0  # [s] For an answer when closing.


class CallQueue:
    """Runs calls from any thread on the one that spins `node`, in order."""

    def __init__(self, node: Node) -> None:
        self._calls: deque[Callable[[], None]] = deque()
        self._guard = node.create_guard_condition(self._deliver)

    def post(self, call: Callable[..., None], *arguments: object) -> None:
        self._calls.append(partial(call, *arguments))
        self._guard.trigger()

    def _deliver(self) -> None:
        for _ in range(len(self._calls)):
            self._calls.popleft()()


class StopThread:
    """`on_feedback` gets all feedback, with its monotonic time. It and `report` run on `owner`'s thread.

    Attributes:
        following: Whether the executor is running a goal from `follow`, and no Stop has come since.
    """

    def __init__(
        self,
        owner: Node,
        on_feedback: Callable[[Feedback, float], None],
        report: Callable[[StatusLine], None],
    ) -> None:
        self._node = node = Node(
            f"{owner.get_name()}_stop",
            namespace=owner.get_namespace(),
            context=owner.context,
            use_global_arguments=False,
            start_parameter_services=False,
        )
        outbox, self._inbox = CallQueue(owner), CallQueue(node)
        self._forward, self._report = partial(outbox.post, on_feedback), partial(outbox.post, report)
        self._stopped, self._pressed, self._closing = -inf, -inf, inf
        self._stopping, self._asked = False, -inf
        self._call: Future | None = None
        self._result_shown = False  # Whether the status tells how a goal ended after the last Stop.
        self._running: set[float] = set()  # The time of each open goal's click.
        self.following = False
        topic = owner.resolve_topic_name
        self._stop_client = node.create_client(Trigger, owner.resolve_service_name("stop"))
        self._events = node.create_publisher(String, topic("trajectory_execution_event"), 10)
        self._runs = ActionClient(node, RunTrajectory, topic("run_trajectory"))
        self._follows = ActionClient(node, FollowTarget, topic("follow_target"))
        everything = QoSProfile(history=HistoryPolicy.KEEP_ALL)
        node.create_subscription(Feedback, topic(FEEDBACK), self._on_feedback, everything)
        self._thread = Thread(target=self._spin, daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def connected(self) -> bool:
        return bool(self._stop_client.service_is_ready())

    def run(self, goal: RunTrajectory.Goal, clicked: float) -> None:
        """Send the goal, unless Stop has been clicked since `clicked`."""
        self._inbox.post(self._send, self._runs, goal, clicked, self._on_progress)

    def follow(self, goal: FollowTarget.Goal, clicked: float) -> None:
        """As `run`."""
        self._inbox.post(self._send, self._follows, goal, clicked, self._on_following)

    def stop(self) -> None:
        """As if Stop had been clicked."""
        self.following = False
        self._inbox.post(self._stop)

    def close(self) -> None:
        """Stop a motion that was started here, since its Stop button is about to go."""
        self._inbox.post(self._close)
        self._thread.join()
        destroy(self._node)

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._node.context)
        executor.add_node(self._node)
        while time.monotonic() < self._closing + _LAST_STOP * self._stopping:
            executor.spin_once(_REPEAT / 2)
            if self._stopping and time.monotonic() > self._asked + _REPEAT:
                self._ask_to_stop()
                if self._asked > self._stopped + _BRAKING:
                    self._result_shown = False
                    self._report(
                        StatusLine("executor_node has not answered Stop. Trying again.", failed=True)
                    )
            if self._running and not self._runs.server_is_ready():
                self._running, self.following = set(), False
                self._report(
                    StatusLine("executor_node has gone, and the arm may still be moving.", failed=True)
                )
        executor.shutdown()

    def _close(self) -> None:
        if self._running:
            self._stop()
        self._closing = time.monotonic()

    def _on_feedback(self, feedback: Feedback) -> None:
        if is_stop(feedback):
            now, event = time.monotonic(), feedback.event_type
            # A click's release would only replace the answer to its press with "no goal was running".
            if self._running or event != Feedback.BUTTON_CLICK or now > self._pressed + _CLICK:
                self._stop()
            self._pressed = now if event == Feedback.MOUSE_DOWN else -inf
        self._forward(feedback, time.monotonic())

    def _stop(self) -> None:
        self._stopped, self._stopping, self.following = time.monotonic(), True, False
        self._result_shown = False
        self._ask_to_stop()
        self._events.publish(String(data="stop"))  # For a motion that move_group runs.
        self._report(StatusLine("Stopping"))

    def _ask_to_stop(self) -> None:
        if self._call:
            self._stop_client.remove_pending_request(self._call)
        self._asked, self._call = time.monotonic(), self._stop_client.call_async(Trigger.Request())
        self._call.add_done_callback(self._on_stop_response)

    def _on_stop_response(self, call: Future) -> None:
        answer = call.result()
        if call is self._call:
            self._call, self._stopping = None, False
            # The answer and the goal's result come in either order, and the result says more.
            if not (answer.success and self._result_shown):
                self._report(StatusLine(f"Stop: {answer.message}", failed=not answer.success))

    def _send(
        self, client: ActionClient, goal: Any, clicked: float, on_feedback: Callable[[float, Any], None]
    ) -> None:
        if self._stopping or self._stopped >= clicked:
            self._report(StatusLine("Not executed: Stop came first.", failed=True))
        elif not client.server_is_ready():
            self._report(StatusLine("Not executed: executor_node is not running.", failed=True))
        else:
            self._running.add(clicked)
            client.send_goal_async(goal, partial(on_feedback, clicked)).add_done_callback(
                partial(self._on_goal_response, clicked)
            )

    def _on_goal_response(self, clicked: float, reply: Future) -> None:
        # A Stop may have overtaken the goal on its way.
        if self._stopped >= clicked:
            self._stop()
        reply.result().get_result_async().add_done_callback(partial(self._on_result, clicked))

    def _on_progress(self, clicked: float, message: Any) -> None:
        if clicked in self._running:
            now = message.feedback
            self._report(StatusLine(f"Executing: {now.stage}, {now.progress:.0%} of {now.duration:.1f} s"))

    def _on_following(self, clicked: float, message: Any) -> None:
        if clicked in self._running and self._stopped < clicked:
            self.following, now = True, message.feedback
            self._report(StatusLine(f"Following until Stop: {now.reason or now.stage}"))

    def _on_result(self, clicked: float, reply: Future) -> None:
        self._running.discard(clicked)
        self.following &= bool(self._running)
        result = reply.result().result
        failed, self._result_shown = result.code != Code.SUCCESS, True
        self._report(StatusLine(f"{'Execution ended' if failed else 'Done'}: {result.message}", failed))
