"""`executor_node`: serves `run_trajectory`, `follow_target`, `grip` and `stop`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from rclpy.action import CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger
from stride_interfaces.action import FollowTarget, Grip, RunTrajectory

from stride_ros.errors import Cancelled, NotReady, PlanningError
from stride_ros.execution.executor import ArmExecutor, warm_up
from stride_ros.execution.follow_job import FollowJob
from stride_ros.execution.gripper_job import GripperJob
from stride_ros.execution.job import Job
from stride_ros.execution.trajectory_job import Freedom, TrajectoryJob
from stride_ros.formats.scene.warm_up import warm_up_shapes
from stride_ros.nodes.action_server import PatientActionServer
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.codes import Code, code_name, error_code
from stride_ros.nodes.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.executor.exclusive import NamespaceClaim
from stride_ros.nodes.executor.recorder import DemonstrationRecorder
from stride_ros.nodes.executor.ros_interface import RosRobotInterface
from stride_ros.nodes.executor.settings import MAX_SPEED_TOPIC, ExecutorSettings
from stride_ros.nodes.executor.targets import TargetTopics
from stride_ros.nodes.parameters import declare
from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.robot_source import load_robot
from stride_ros.nodes.running import run
from stride_ros.nodes.trajectories import read_waypoints
from stride_ros.nodes.waiting import result_of
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.tasks.execution.prismatic_constraint import check_drawer_motion, riders_of
from stride_ros.tasks.task import Task

_TICK = 0.01  # [s]
_SHORTEST_CYCLE = 0.005  # [s] News that comes sooner after the last waits for the next tick.
_FEEDBACK = 0.05  # [s]
_LOOK_AGAIN = 0.1  # [s] Until the inputs are there.
_SILENT_TOPIC = 5.0  # [s] After which a topic that has a publisher is no longer waited for.
_RESULT_LIFETIME = 5  # [s]
_EVENTS = "trajectory_execution_event"
_CANCELLED = "the goal was cancelled"
_FAULTS = Code.CONTROL_FAILED, Code.FAILURE


class ExecutorService:
    """Everything runs on one thread. Every goal is accepted, since a rejection cannot carry a reason."""

    def __init__(self, node: Node) -> None:
        settings, self._claim = declare(node, ExecutorSettings), NamespaceClaim(node)
        self._node, self._log, self._settings = node, node.get_logger(), settings.execution()
        self._robot = robot = load_robot(node, settings)
        self._task = task = Task.load(settings.task_file) if settings.task_file else None
        self._constraint = partial(check_drawer_motion, task) if task else None
        settings.profile(robot)  # Refuse bad gains before the warm-up, which takes a while.
        prior = None if settings.prior == "none" else settings.prior
        warm_up(
            planner := Planner(robot, prior, clearance=settings.clearance, warm_for=("holding", "moving"))
        )
        warm_up_shapes()  # A goal's extra obstacles are indexed here.
        self._claim.acquire()
        self._interface = RosRobotInterface(node, robot, settings, self._react)
        self._core = ArmExecutor(self._interface, planner, self._settings)
        self._recorder = DemonstrationRecorder(node, self._core, task, settings.demonstration_file)
        self._handles: dict[Job, ServerGoalHandle] = {}
        self._unstarted: dict[int, str] = {}  # For each accepted goal, why it is not to begin.
        self._open, self._reported, self._last = 0, (0.0, ""), (Code.SUCCESS, "")
        self._codes: Counter[str] = Counter()
        self._timer, self._reacted = steady_timer(node, _TICK, self._tick), 0.0
        TargetTopics(node, self._core, self._react)
        node.create_publisher(Float64, MAX_SPEED_TOPIC, LATCHED).publish(
            Float64(data=self._settings.max_speed)
        )
        self._events = node.create_publisher(String, _EVENTS, 10)
        node.create_subscription(String, _EVENTS, self._hear_event, 10)
        node.create_service(Trigger, "stop", self._stop, callback_group=ReentrantCallbackGroup())
        for kind, name, execute in (
            (RunTrajectory, "run_trajectory", self._run),
            (FollowTarget, "follow_target", self._follow),
            (Grip, "grip", self._grip),
        ):
            PatientActionServer(
                node,
                kind,
                name,
                execute,
                handle_accepted_callback=self._accept,
                cancel_callback=self._cancel,
                result_timeout=_RESULT_LIFETIME,
            )
        publish_diagnostics(node, robot.name, self._health)
        self._starting, self._began = steady_timer(node, _LOOK_AGAIN, self._announce), time.monotonic()
        steady_timer(node, _LOOK_AGAIN, self._read_controller)

    def close(self) -> None:
        self._core.close()

    @property
    def busy(self) -> bool:
        return self._open > 0 or self._core.busy

    async def _run(self, handle: ServerGoalHandle) -> RunTrajectory.Result:
        def job() -> TrajectoryJob:
            waypoints = read_waypoints(goal.trajectory, self._robot.joint_names)
            freedom = Freedom(goal.replan, goal.preempt, goal.max_wait, goal.request)
            checks = goal.scene_version, goal.extra_obstacles, self._constraint
            return TrajectoryJob(self._core.monitor, waypoints, *checks, freedom)

        goal = handle.request
        return RunTrajectory.Result(**(await self._serve(handle, job, goal.preempt))[0])

    async def _follow(self, handle: ServerGoalHandle) -> FollowTarget.Result:
        def job() -> FollowJob:
            tolerances = goal.position_tolerance, goal.orientation_tolerance
            template = PoseGoal((0, 0, 0), (0, 0, 0, 1), goal.link, "", *tolerances)
            scales = (goal.velocity_scale, goal.acceleration_scale)
            silences = (goal.target_timeout, goal.max_silence)
            return FollowJob(self._core.monitor, template, scales, *silences, self._constraint)

        goal = handle.request
        return FollowTarget.Result(**(await self._serve(handle, job, goal.preempt))[0])

    async def _grip(self, handle: ServerGoalHandle) -> Grip.Result:
        def job() -> GripperJob:
            goal, usual = handle.request, partial(riders_of, self._task) if self._task else None
            grasp = goal.object_id, goal.width, goal.force, goal.mass, goal.riders
            return GripperJob(self._core.monitor, goal.command, *grasp, usual_riders=usual, tool=goal.tool)

        fields, done = await self._serve(handle, job)
        self._recorder.note()
        return Grip.Result(**fields, width=done.width if isinstance(done, GripperJob) else 0.0)

    async def _serve(
        self, handle: ServerGoalHandle, read: Callable[[], Job], preempt: bool = False
    ) -> tuple[dict[str, Any], Job | None]:
        """Run the goal's job and end the goal. Returns its result's code and message, and the job."""
        job, stop = None, self._unstarted.pop(id(handle))
        self._open += 1
        try:
            self._claim.require_sole()
            job = read()
            self._handles[job] = handle
            if stop or handle.is_cancel_requested:
                job.stop(Cancelled(stop or _CANCELLED))
            result = self._core.submit(job, preempt)
            if self._core.job is job:
                self._reported = 0.0, ""
                self._timer.reset()
            code, message = Code.SUCCESS, await result_of(self._node, result)
            handle.succeed()
        except PlanningError as error:
            code, message = error_code(error), str(error)
            self._log.warning(f"Goal ended with code {code}: {message}")
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
        finally:
            self._open -= 1
            if job:
                del self._handles[job]
        self._codes[code_name(code)] += 1
        self._last = code, message
        return {"code": code, "message": message}, job

    def _tick(self) -> None:
        self._core.update()
        if not self._core.busy:
            self._timer.cancel()
        elif isinstance(job := self._core.job, TrajectoryJob | FollowJob):
            now, (then, stage) = time.monotonic(), self._reported
            if now - then >= _FEEDBACK or job.progress.stage != stage:
                self._reported = now, job.progress.stage
                kind = (FollowTarget if isinstance(job, FollowJob) else RunTrajectory).Feedback
                fields = {key: getattr(job.progress, key) for key in kind.get_fields_and_field_types()}
                self._handles[job].publish_feedback(kind(**fields))

    def _react(self) -> None:
        """Run the next cycle at once, for a new target or scene, and count the ticks from there."""
        if self._core.busy and (now := time.monotonic()) - self._reacted >= _SHORTEST_CYCLE:
            self._reacted = now
            self._timer.reset()
            self._tick()

    def _accept(self, handle: ServerGoalHandle) -> None:
        self._unstarted[id(handle)] = ""
        handle.execute()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._core.job and self._handles.get(self._core.job) is handle:
            self._core.cancel(_CANCELLED)
        return CancelResponse.ACCEPT

    def _halt(self, why: str) -> Future[str]:
        self._unstarted = dict.fromkeys(self._unstarted, why)
        if self._timer.is_canceled():
            self._timer.reset()
        return self._core.halt(why)

    def _hear_event(self, message: String) -> None:
        if message.data == "stop":
            self._halt(f"stop was published on {_EVENTS}")

    async def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Answer once the arm is at rest, or is known not to be."""
        halted = self._halt("the stop service was called")
        # planner_node may be planning a motion that it would otherwise go on to execute.
        self._events.publish(String(data="stop"))
        try:
            response.message, response.success = await result_of(self._node, halted), True
        except PlanningError as error:
            response.message = str(error)
        return response

    def _require_inputs(self) -> None:
        self._interface.other_joints()
        self._interface.scene()
        self._interface.require_controller()
        self._interface.controller_profile()

    def _read_controller(self) -> None:
        if not (self._core.job and self._core.job.in_control):
            self._interface.controllers.poll()

    def _announce(self) -> None:
        """Log `Ready` once a goal would find all that it needs."""
        try:
            self._require_inputs()
        except NotReady as error:
            self._log.info(f"Waiting: {error}.", throttle_duration_sec=5.0)
            return
        if self._interface.states.heard or time.monotonic() - self._began > _SILENT_TOPIC:
            self._starting.cancel()
            self._log.info(f"Ready to move {self._robot.name} at up to {self._settings.max_speed:.0%} speed.")

    def _health(self) -> Health:
        job, (code, message) = self._core.job, self._last
        figures = {"max_speed": self._settings.max_speed, **self._codes}
        try:
            self._require_inputs()
        except NotReady as error:
            return Health(WARN, str(error), figures)
        if not job and code in _FAULTS:
            return Health(ERROR, message, figures)
        return Health(OK, job.progress.stage if job else "ready", figures)


def main() -> int:
    return run("executor_node", ExecutorService)
