"""What a request starts from: the scene, and the arm's joints as given or as measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Literal

from rclpy.node import Node

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput, InvalidState, NotAtStart
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Message
from stride_ros.formats.live.extras import write_extras
from stride_ros.formats.live.updates import updated
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.planner.jobs import Job
from stride_ros.nodes.planner.scene_owner import SceneOwner
from stride_ros.nodes.planner.seeing import Seeing
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import at_any_opening, steadied
from stride_ros.scene.live.scene import LiveScene
from stride_ros.scene.scene import Scene

UNHEARD_FINGERS = "the fingers have never been heard, so room is kept for every opening"

_NOTHING = Scene()
_SAME_PLACE = 0.01  # [rad]


@dataclass(frozen=True)
class Start:
    """What a client says about the start.

    Attributes:
        joints: The current state fills in the rest.
        diffs: PlanningScene diffs that hold for this request alone.
        use: What joints that cover the whole arm are: all there is to know ("exact"), the arm without its
            fingers ("plan"), or a copy of a state that was not yet at rest ("settling"). A "query" is like
            a plan, and needs no rest.
        placed_at: The joints at which the diffs pick objects up and place them by links, if not the start's.
    """

    joints: Mapping[str, float]
    diffs: Sequence[Message] = ()
    use: Literal["exact", "plan", "settling", "query"] = "plan"
    placed_at: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Situation:
    """A version of the scene with the request's own diffs, and every joint's position.

    `extras` tells the executor of the objects in those diffs, if the request is to move the arm.
    """

    version: int
    live: LiveScene
    joints: dict[str, float]
    fingers_unknown: bool
    seeing: Seeing | None
    extras: str = ""

    @property
    def scene(self) -> Scene:
        """The scene to check against. Raises `SceneIncomplete` or `StaleCloud`."""
        scene = self._seen[0]
        return at_any_opening(self.live.robot, scene) if self.fingers_unknown else scene

    @property
    def frame(self) -> FrameEstimate | None:
        """The canonicalizer's, for the cloud in `scene`."""
        return self._seen[1]

    @cached_property
    def _seen(self) -> tuple[Scene, FrameEstimate | None]:
        declared = self.live.complete()
        return self.seeing.look(declared) if self.seeing else (declared, None)


class Situations:
    """`last_motion` is when the arm last finished one, on the monotonic clock."""

    def __init__(
        self, node: Node, robot: Robot, states: JointStates, owner: SceneOwner, seeing: Seeing | None
    ) -> None:
        self._robot, self._states, self._owner, self._log = robot, states, owner, node.get_logger()
        self._seeing, self.last_motion = seeing, -inf

    def at(self, job: Job, start: Start) -> Situation:
        """This may wait for a fresh state and for the scene, so do not call it from the executor's thread."""
        robot, joints = self._robot, dict(start.joints)
        exact = start.use == "exact" and not job.moves and joints.keys() >= set(robot.joint_names)
        unknown = False
        if self._seeing and start.use != "query":
            self._seeing.await_cloud(job.should_stop)
        if not exact:
            try:
                joints = steadied(
                    robot, values.joint_positions(self._heard(job, start) | joints, "the state")
                )
            except InvalidInput as error:
                raise InvalidState(f"the current state is unusable: {error}") from None
            fingers = robot.other_joints
            unknown = bool(self._states.readings and fingers) and joints.keys().isdisjoint(fingers)
        if unknown:
            self._log.warning(f"Check joint_state_topics: {UNHEARD_FINGERS}.", throttle_duration_sec=30.0)
            # Fit its spheres before the request's deadline begins to run.
            build_workcell(robot, at_any_opening(robot, _NOTHING), joints)
        version, live = self._owner.settled(job.should_stop)
        # Naming every joint keeps the state in the scene's file from standing in for a measured one.
        known = joints if self._states.readings and not exact else {**live.joints, **joints}
        joints |= dict(zip(robot.other_joints, robot.other_positions(known), strict=True))
        shared = live
        for diff in start.diffs:
            live, faults = updated(live, {**diff, "is_diff": True}, lambda: start.placed_at or joints)
            if faults:
                self._log.warning(f"In a request's own scene: {'; '.join(faults[:5])}")
        extras = write_extras(shared.scene, live.scene) if start.diffs and job.moves else ""
        return Situation(version, live, joints, unknown, self._seeing, extras)

    def version(self, job: Job) -> int:
        """The scene's version, for a trajectory that was planned elsewhere. Raises `SceneIncomplete`."""
        version, live = self._owner.settled(job.should_stop)
        live.complete()
        return version

    def _heard(self, job: Job, start: Start) -> dict[str, float]:
        states, arm = self._states, self._robot.joint_names
        if start.use == "settling":
            resting = {} if states.staleness(states.readings) else states.at_rest(job.should_stop)
            if any(
                abs(resting.get(name, inf) - start.joints[name]) > _SAME_PLACE
                for name in arm
                if name in start.joints
            ):
                raise NotAtStart("the start state has velocities, and a plan starts at rest")
        if start.joints.keys() >= set(arm) and not job.moves:
            return {} if states.staleness(states.readings) else states.latest()
        return states.fresh() if start.use == "query" else states.at_rest(job.should_stop, self.last_motion)
