"""`executor_node`: serves `run_trajectory`, `grip` and `stop`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import Grip, RunTrajectory

from stride_ros.errors import PlanningError
from stride_ros.execution import gripping
from stride_ros.execution.job import Job
from stride_ros.execution.ports import Code, Outcome
from stride_ros.execution.run import Run
from stride_ros.execution.supervisor import Supervisor, warm_up
from stride_ros.nodes.clocks import seconds_of, steady_timer
from stride_ros.nodes.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.executor.recorder import Recorder
from stride_ros.nodes.executor.rig import RosRig
from stride_ros.nodes.executor.settings import Settings
from stride_ros.nodes.parameters import declare
from stride_ros.nodes.robot_source import load_robot
from stride_ros.nodes.running import run
from stride_ros.tasks.execution.rails import derailment, riders_of
from stride_ros.tasks.task import Task
from stride_ros.trajectory.retiming import TimedWaypoints

_TICK = 0.01  # [s]
_FEEDBACK = 0.05  # [s]
_RESULT_LIFETIME = 5  # [s]
_EVENTS = "trajectory_execution_event"
_FAULTS = Code.CONTROL_FAILED, Code.FAILURE


class ExecutorService:
    """Everything runs on one thread. Every goal is accepted, since a rejection cannot carry a reason."""

    def __init__(self, node: Node) -> None:
        settings = declare(node, Settings)
        self._node, self._log = node, node.get_logger()
        self._robot = robot = load_robot(node, settings.robot)
        self._rules = rules = settings.rules()
        warm_up(robot, rules)
        self._supervisor = Supervisor()
        self._rig = RosRig(node, robot, settings, self._supervisor.step)
        self._task = task = Task.load(settings.task_file) if settings.task_file else None
        self._recorder = Recorder(node, self._rig, self._supervisor, task, settings.demonstration_file)
        self._active: tuple[ServerGoalHandle, Future] | None = None
        self._unstarted: dict[int, str] = {}  # For each accepted goal, why it is not to begin.
        self._open, self._reported = 0, (0.0, "")
        self._codes: Counter[str] = Counter()
        self._last = Outcome(Code.SUCCESS, "")
        self._timer = steady_timer(node, _TICK, self._tick)
        self._timer.cancel()
        self._events = node.create_publisher(String, _EVENTS, 10)
        node.create_subscription(String, _EVENTS, self._hear_event, 10)
        node.create_service(Trigger, "stop", self._stop, callback_group=ReentrantCallbackGroup())
        for kind, name, execute in (RunTrajectory, "run_trajectory", self._run), (Grip, "grip", self._grip):
            ActionServer(
                node,
                kind,
                name,
                execute,
                handle_accepted_callback=self._accept,
                cancel_callback=self._cancel,
                result_timeout=_RESULT_LIFETIME,
            )
        publish_diagnostics(node, robot.name, self._health)
        self._log.info(f"Ready to move {robot.name} at up to {rules.max_speed:.0%} speed.")

    def close(self) -> None:
        self._supervisor.close()

    @property
    def busy(self) -> bool:
        return self._open > 0

    async def _run(self, handle: ServerGoalHandle) -> RunTrajectory.Result:
        def job() -> Run:
            message = handle.request.trajectory
            times = [seconds_of(point.time_from_start) for point in message.points]
            keys = "positions", "velocities", "accelerations"
            columns = ([getattr(point, key) for point in message.points] for key in keys)
            waypoints = TimedWaypoints.ordered(self._robot.joint_names, message.joint_names, times, *columns)
            version, extras = handle.request.scene_version, handle.request.extra_obstacles
            return Run(self._rig, self._robot, self._rules, waypoints, version, extras)

        fields, _ = await self._serve(handle, job, Code.INVALID_PLAN)
        return RunTrajectory.Result(**fields)

    async def _grip(self, handle: ServerGoalHandle) -> Grip.Result:
        def job() -> gripping.Grip:
            goal, current = handle.request, self._rig.scene()
            if self._task and not goal.riders and not isinstance(current, str):
                goal.riders = riders_of(self._task, current[1], goal.object_id)
            return gripping.Grip(
                self._rig,
                self._robot,
                goal.command,
                goal.object_id,
                goal.width,
                goal.force,
                goal.mass,
                goal.riders,
            )

        fields, done = await self._serve(handle, job, Code.INVALID_GOAL)
        self._recorder.note()
        return Grip.Result(**fields, width=done.width if isinstance(done, gripping.Grip) else 0.0)

    async def _serve(
        self, handle: ServerGoalHandle, read: Callable[[], Job], malformed: Code
    ) -> tuple[dict[str, Any], Job | None]:
        """End the goal, and return its result's code and message."""
        answer, job, stop = Future(), None, self._unstarted.pop(id(handle))

        def on_outcome(outcome: Outcome) -> None:
            answer.set_result(outcome)
            self._node.executor.wake()

        try:
            job = read()
        except PlanningError as error:
            on_outcome(Outcome(malformed, str(error)))
        else:
            if self._task and isinstance(job, Run):
                job.objection = partial(derailment, self._task)
            if stop or handle.is_cancel_requested:
                job.stop(Code.PREEMPTED, stop or "the goal was cancelled")
            self._supervisor.submit(job, on_outcome)
            if self._supervisor.job is job:
                self._active = handle, answer
                self._timer.reset()
        self._open += 1
        outcome: Outcome = await answer
        self._open -= 1
        self._codes[outcome.code.name] += 1
        self._last = outcome
        if outcome.code == Code.SUCCESS:
            handle.succeed()
        else:
            self._log.warning(f"Goal ended with code {outcome.code:d}: {outcome.message}")
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
        return {"code": int(outcome.code), "message": outcome.message}, job

    def _tick(self) -> None:
        self._supervisor.step()
        if not (self._active and (job := self._supervisor.job)):
            self._timer.cancel()
            return
        now, (then, stage) = self._rig.steady(), self._reported
        if isinstance(job, Run) and (now - then >= _FEEDBACK or job.progress.stage != stage):
            self._reported = now, job.progress.stage
            self._active[0].publish_feedback(RunTrajectory.Feedback(**job.progress._asdict()))

    def _accept(self, handle: ServerGoalHandle) -> None:
        self._unstarted[id(handle)] = ""
        handle.execute()

    def _stop_all(self, why: str) -> None:
        self._unstarted = dict.fromkeys(self._unstarted, why)
        self._supervisor.stop(why)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._active and self._active[0] is handle:
            self._supervisor.stop("the goal was cancelled")
        return CancelResponse.ACCEPT

    def _hear_event(self, message: String) -> None:
        if message.data == "stop":
            self._stop_all(f"stop was published on {_EVENTS}")

    async def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Answer once the goal has ended."""
        active = self._active if self._supervisor.job else None
        self._stop_all("the stop service was called")
        # planner_node may be planning a motion that it would otherwise go on to execute.
        self._events.publish(String(data="stop"))
        outcome = await active[1] if active else Outcome(Code.SUCCESS, "no goal was running")
        response.success, response.message = outcome.code not in _FAULTS, outcome.message
        return response

    def _health(self) -> Health:
        rig, job = self._rig, self._supervisor.job
        figures = {"max_speed": self._rules.max_speed, **self._codes}
        for answer in rig.arm(), rig.others(), rig.scene(), rig.absence(gripper=False):
            if isinstance(answer, str) and answer:
                return Health(WARN, answer, figures)
        if not job and self._last.code in _FAULTS:
            return Health(ERROR, self._last.message, figures)
        return Health(OK, job.progress.stage if job else "ready", figures)


def main() -> int:
    return run("executor_node", ExecutorService)
