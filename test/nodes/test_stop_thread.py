"""What RViz's status line is left saying after a Stop, whichever of the executor's replies comes last."""

import time
from math import inf

import pytest
from ros_nodes import Graph, needs

needs("visualization_msgs")

from rclpy.action import ActionServer
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger
from stride_interfaces.action import RunTrajectory

from stride_ros.nodes.codes import Code
from stride_ros.nodes.marker import stop_thread
from stride_ros.nodes.waiting import AsyncCondition


class HeldStop:
    """A running goal and a Stop, at an executor that holds back each reply until the test asks for it."""

    def __init__(self, graph):
        self._graph, self._released = graph, AsyncCondition(graph.node)
        self._running, self._ended, self._at_rest, self.statuses = False, False, None, []
        group = ReentrantCallbackGroup()
        graph.node.create_service(Trigger, "stop", self._stop, callback_group=group)
        ActionServer(graph.node, RunTrajectory, "run_trajectory", self._run, callback_group=group)
        self._thread = stop_thread.StopThread(graph.node, print, lambda line: self.statuses.append(line.text))
        graph.callback(self._thread.close)
        graph.until(self._thread._runs.server_is_ready)
        self._thread.run(RunTrajectory.Goal(), time.monotonic())
        graph.until(lambda: self._running)
        self._thread.stop()
        self.shown("Stopping")

    def shown(self, text):
        self._graph.until(lambda: any(text in status for status in self.statuses))

    def end_goal(self):
        self._ended = True
        self._released.notify()
        self.shown("Execution ended")

    def answer_stop(self, at_rest=True):
        self._at_rest = at_rest
        self._released.notify()
        self._graph.until(lambda: not self._thread._stopping)
        self._thread.run(RunTrajectory.Goal(), -inf)  # Its refusal is reported after the answer.
        self.shown("Not executed")
        self.statuses.pop()

    async def _run(self, handle):
        self._running = True
        await self._released.wait_for(lambda: self._ended)
        handle.abort()
        return RunTrajectory.Result(code=Code.PREEMPTED, message="braked")

    async def _stop(self, _, response):
        await self._released.wait_for(lambda: self._at_rest is not None)
        response.success, response.message = self._at_rest, "at rest" if self._at_rest else "still moving"
        return response


@pytest.fixture
def stop(monkeypatch):
    monkeypatch.setattr(stop_thread, "_BRAKING", inf)
    with Graph() as graph:
        yield HeldStop(graph)


def test_the_result_replaces_an_earlier_answer(stop):
    stop.answer_stop()
    assert stop.statuses[-1] == "Stop: at rest"
    stop.end_goal()
    assert stop.statuses[-1] == "Execution ended: braked"


def test_the_result_outlasts_a_later_answer(stop):
    stop.end_goal()
    stop.answer_stop()
    assert stop.statuses[-1] == "Execution ended: braked"


def test_a_failed_stop_replaces_the_result(stop):
    stop.end_goal()
    stop.answer_stop(at_rest=False)
    assert stop.statuses[-1] == "Stop: still moving"


def test_an_overdue_answer_replaces_the_warning(stop, monkeypatch):
    stop.end_goal()
    monkeypatch.setattr(stop_thread, "_BRAKING", 0)
    stop.shown("has not answered")
    stop.answer_stop()
    assert stop.statuses[-1] == "Stop: at rest"
