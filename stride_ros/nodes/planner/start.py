"""What a request starts from: a snapshot of the scene, and the arm's joints as given or as measured."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import inf
from typing import Literal

from rclpy.node import Node

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput, InvalidState, StaleState
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Message
from stride_ros.formats.live.extras import write_extras
from stride_ros.formats.live.updates import apply_update
from stride_ros.nodes.clocks import now_on
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.scene.obstacle_map import MaskedCloud
from stride_ros.nodes.scene.server import Commit, SceneServer
from stride_ros.planning.start_state import State
from stride_ros.robot.held_joints import leader
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import fingers_unheard, round_other_joints, with_finger_sweeps
from stride_ros.scene.live.scene import LiveScene
from stride_ros.scene.live.tracker import with_motions
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene

UNHEARD_FINGERS = "the fingers have never been heard, so room is kept for every opening"

_NOTHING = Scene()
_SAME_PLACE = 0.01  # [rad]
_SETTLING = 0.15  # [rad/s] What an arm may be measured at while it stays in one place.

Rates = tuple[Mapping[str, float], Mapping[str, float]]
_Anchors = frozenset[tuple[str, tuple[str, Pose]]]


@dataclass(frozen=True)
class StartState:
    """What a client says about the start.

    Attributes:
        joints: The current state fills in the rest.
        diffs: PlanningScene diffs that hold for this request alone.
        use: What joints that cover the whole arm are: a start that needs no word of the fingers ("exact"),
            or the arm without its fingers ("plan"). A "query" is like a plan, and needs no rest.
        placed_at: The joints at which the diffs pick objects up and place them by links, if not the start's.
        anywhere: Whether to plan as if from rest, wherever the arm is now; for a goal that takes over.
        asked: When the request came, on the monotonic clock. Every scene update before that counts.
        rates: The joints' velocities and accelerations, if the arm is to start in motion.
    """

    joints: Mapping[str, float]
    diffs: Sequence[Message] = ()
    use: Literal["exact", "plan", "query"] = "plan"
    placed_at: Mapping[str, float] | None = None
    anywhere: bool = False
    asked: float = field(default_factory=time.monotonic)
    rates: Rates | None = None


@dataclass(frozen=True)
class PlanningContext:
    """A scene snapshot with the request's own diffs and tf's frames, and every joint's position.

    Attributes:
        live: The editable scene with those diffs.
        measured: The joints at which to mask the arm; at a request's own, that would hide a collision.
        extras: The objects in the diffs, for the executor, if the request is to move the arm.
        rates: The joints' velocities and accelerations; None for an arm at rest.
        now: When the request starts, on the ROS clock [s].
    """

    commit: Commit
    live: LiveScene
    joints: dict[str, float]
    fingers_unknown: bool
    measured: Mapping[str, float]
    tf_frames: _Anchors
    extras: str = ""
    rates: Rates | None = None
    now: float = 0.0

    @property
    def start(self) -> dict[str, float] | State:
        """As a `Request` takes it."""
        return State(self.joints, *self.rates) if self.rates else self.joints

    @property
    def version(self) -> int:
        return self.commit.snapshot.version

    @property
    def frame(self) -> FrameEstimate | None:
        """The workcell's frame, as the cameras see it."""
        return self.commit.snapshot.frame

    @property
    def declared(self) -> Scene:
        """The scene without the cloud, complete or not. It serves to locate frames."""
        return _with_frames(self.live.robot, self.live.scene, self.tf_frames)

    @cached_property
    def scene(self) -> Scene:
        """The scene to check against, as of `now`. Raises `SceneIncomplete` or `StaleScene`."""
        commit, robot = self.commit, self.live.robot
        scene, stamp, declared = commit.snapshot.scene, commit.snapshot.stamp, self.live.complete()
        if error := commit.stale or commit.error:
            raise copy(error)
        if self.live is not commit.live:
            cloud = MaskedCloud(robot).of(commit.map, declared, self.measured) if commit.map else None
            scene, stamp = with_motions(declared.with_cloud(cloud), commit.motions)
        scene = _with_frames(robot, scene, self.tf_frames).after(max(self.now - stamp, 0.0))
        return with_finger_sweeps(robot, scene) if self.fingers_unknown else scene


class StartResolver:
    """Puts a request's start together. It waits for nothing: a `NotReady` says that trying again may help.

    Attributes:
        last_motion: When the arm last finished a motion, on the monotonic clock.
    """

    def __init__(self, node: Node, robot: Robot, states: JointStates, server: SceneServer) -> None:
        self._robot, self._states, self._server, self._log = robot, states, server, node.get_logger()
        self.last_motion, self._clock = -inf, node.get_clock()

    def resolve(self, start: StartState, moves: bool = False) -> PlanningContext:
        """The context of a request, which `moves` the arm or only plans.

        Raises:
            NotReady: There is no fresh state or scene, or the arm is moving.
            InvalidState: The measured state is unusable.
        """
        robot, states = self._robot, self._states
        commit = self._server.settled(max(start.asked, self.last_motion))
        if commit.stale and start.use != "query" and not commit.live.gaps:
            raise copy(commit.stale)
        rates = None if self._is_settling(start) else start.rates
        if rates and moves:
            raise InvalidState(
                "a motion that is to run starts as the arm is; leave out the start's velocities"
            )
        given = not moves and start.joints.keys() >= set(robot.joint_names)
        try:
            joints = values.joint_positions({**self._measured(start, given), **start.joints}, "the state")
        except InvalidInput as error:
            raise InvalidState(f"the current state is unusable: {error}") from None
        exact = given and start.use == "exact"
        joints = round_other_joints(robot, joints) | (dict(start.joints) if exact else {})
        self._require_body_joints(joints)
        others = robot.other_joints
        unknown = bool(not exact and states.readings) and fingers_unheard(robot, joints)
        if unknown:
            self._log.warning(f"Check joint_state_topics: {UNHEARD_FINGERS}.", throttle_duration_sec=30.0)
            # Fit its spheres before the request's deadline begins to run.
            build_workcell(robot, with_finger_sweeps(robot, _NOTHING), joints)
        live, transforms = commit.live, self._server.transforms
        # Naming every joint keeps the state in the scene's file from standing in for a measured one.
        measured = states.readings and not (exact and joints.keys().isdisjoint(others))
        known = joints if measured else {**live.joints, **joints}
        for name in robot.required_joints:
            if leader(robot.urdf, name) not in known:
                raise InvalidState(f"neither the start nor the scene gives a position for {name}")
        joints |= dict(zip(others, robot.other_positions(known), strict=True))
        for diff in start.diffs:
            message = {**diff, "is_diff": True}
            live, faults = apply_update(
                live, message, lambda: start.placed_at or joints, tf=transforms.locate
            )
            if faults:
                self._log.warning(f"In a request's own scene: {'; '.join(faults[:5])}")
        extras = write_extras(commit.live.scene, live.scene) if start.diffs and moves else ""
        frames = frozenset(transforms.anchors().items())
        now = now_on(self._clock)
        return PlanningContext(commit, live, joints, unknown, states.latest(), frames, extras, rates, now)

    def version(self, asked: float) -> int:
        """The scene's version with every update until `asked`, for a trajectory that was planned elsewhere.

        Raises:
            SceneIncomplete, StaleScene: Nothing may move in that scene.
        """
        commit = self._server.settled(asked)
        commit.live.complete()
        if error := commit.stale or commit.error:
            raise copy(error)
        return commit.snapshot.version

    def _is_settling(self, start: StartState) -> bool:
        """Whether the start's velocities are only those of a measured state, copied from an arm at rest.

        Raises:
            NotAtStart: The arm is there, and it remains to be seen whether it stays.
        """
        states, arm = self._states, start.joints.keys() & self._robot.joint_names
        if not start.rates or states.staleness(states.readings):
            return False
        (velocities, accelerations), measured = start.rates, states.latest()
        if any(accelerations.values()) or any(abs(velocities.get(name, 0.0)) > _SETTLING for name in arm):
            return False
        there = all(abs(measured[name] - start.joints[name]) <= _SAME_PLACE for name in arm)
        return there and bool(states.at_rest())

    def _measured(self, start: StartState, given: bool) -> dict[str, float]:
        states = self._states
        if given:
            return states.recent()
        return states.fresh() if start.use == "query" or start.anywhere else states.at_rest(self.last_motion)

    def _require_body_joints(self, joints: Mapping[str, float]) -> None:
        """With a driver there, a torso or a second arm is never taken to be at zero."""
        missing = [name for name in self._robot.body_joints if name not in joints]
        if missing and (self._states.readings or not self._states.heard):
            raise StaleState(
                f"there is no recent position of {', '.join(missing)}, which carry the arm or are in its way;"
                " add their topic to joint_state_topics, or give them in the start",
                self._states.patience,
            )


@lru_cache(maxsize=4)
def _with_frames(robot: Robot, scene: Scene, tf_frames: _Anchors) -> Scene:
    """The scene with those of tf's frames that it lacks, and that hang from the robot or from itself."""
    added = {}
    for name, (root, pose) in tf_frames:
        parent, by = scene.locate(root)
        known = parent in robot.link_names or parent in robot.base_aliases
        if known and name not in scene.frames and name not in scene.anchored_frames:
            added[name] = "" if parent in robot.base_aliases else parent, by * pose
    return scene.with_frames(added)
