"""Check a trajectory, send it, and watch it to its end."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping
from math import inf

import numpy as np

from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import CertificationFailed, PlanningError
from stride_ros.execution.halt import SETTLING, Halt
from stride_ros.execution.job import Job, Progress, Steps
from stride_ros.execution.motion import prepare
from stride_ros.execution.ports import Code, Outcome, Refusal, Rig
from stride_ros.execution.rules import Rules
from stride_ros.execution.watch import Leg, Watch
from stride_ros.formats.live.extras import read_extras, with_extras
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import at_any_opening, steadied
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.trajectory.retiming import TimedWaypoints
from stride_ros.trajectory.trajectory import Trajectory

_CATCH_UP = 0.004  # s for whatever came during the checks to be read
_CONFIRMING = 0.03  # s that a silence must outlast its discovery, in case it was this process that stalled
_DRIFT = 0.002  # rad or m that a joint may move after the checks
_CREEPING = 0.3  # s that an arm at rest is given to creep into the goal's tolerance


def present_cell(robot: Robot, scene: Scene, joints: Mapping[str, float]) -> Workcell:
    """The cell at measured joints. Fingers that are not among them may be anywhere."""
    heard = joints.keys() & robot.other_joints
    return build_workcell(robot, scene if heard else at_any_opening(robot, scene), steadied(robot, joints))


class Run(Job):
    """`version` is the least version of the scene to check against, and `extras` is for `read_extras`."""

    def __init__(
        self,
        rig: Rig,
        robot: Robot,
        rules: Rules,
        waypoints: TimedWaypoints,
        version: int = 0,
        extras: str = "",
    ) -> None:
        super().__init__(rig)
        self._robot, self._rules, self._waypoints, self._wanted = robot, rules, waypoints, version
        self._watch, self._note, self._extras_text = Watch(rig), "", extras
        self._silent_since = self._ended = inf
        self.objection: Callable[[Workcell, Trajectory], str] = lambda cell, trajectory: ""
        """A further reason to refuse the motion, which may be set before the job begins."""

    def steps(self) -> Steps[Outcome]:
        yield from self._check()
        leg = Leg(self._watch, self._rules, self._motion.trajectory, self._motion.forecast)
        try:
            while not self.reason:
                yield
                self._watch.update()
                leg.update()
                if not self.reason and self._arrived(leg):
                    return Outcome(Code.SUCCESS, f"arrived after {leg.trajectory.duration:.3f} s{self._note}")
        except Exception as error:  # The arm is moving, so nothing may get past the brake.
            self.rig.warn(traceback.format_exc())
            self.stop(Code.FAILURE, f"internal error: {error!r}")
        try:
            return (yield from Halt(self, self._watch, self._motion, leg).steps(self._cell, self._certified))
        except Exception:
            self.rig.cancel(leg.command)
            raise

    def _check(self) -> Steps[None]:
        self._extras = read_extras(self._extras_text)  # Not sooner: that could hold up another goal's brake.
        self._joints, self._version, scene = yield from self.ready(self._situation)
        if (others := self._robot.other_joints) and not self._joints.keys() & others:
            text = f"{', '.join(others)} have not been heard, so any opening is allowed for"
            self.rig.warn(f"{text}. Check joint_state_topics.")
            self._note = f"; {text}"
        self._scene = scene
        self._cell = self._certified = self._present_cell()
        if isinstance(motion := prepare(self._cell, self._rules, self._waypoints), CertificationFailed):
            # A cloud changes with no new version.
            newer = self._wanted < self._version or CLOUD_NAME in self._cell.shape_names
            changed = motion.time is not None and self._wanted > 0 and newer
            raise Refusal(Code.BLOCKED if changed else Code.INVALID_PLAN, str(motion))
        if cause := self.objection(self._cell, motion.trajectory):
            raise Refusal(Code.INVALID_PLAN, cause)
        self._motion = motion
        resume = self.rig.steady() + _CATCH_UP
        while self.rig.steady() < resume:
            yield
        # From here to the sending nothing yields, so no stop and no new scene can slip in between.
        joints, _, _ = yield from self.ready(self._situation)
        if name := self._drifted({name: joints[name] for name in self._robot.joint_names}):
            raise Refusal(Code.START_INVALID, f"{name} moved while the trajectory was being checked")
        self._follow_scene(0.0)
        if self.reason:
            raise Refusal(*self.reason)

    def _situation(self) -> tuple[Mapping[str, float], int, Scene]:
        """The joints and the scene, if the motion can begin in them."""
        self._watch.update()
        state, others, scene = self._watch.state, self.rig.others(), self.rig.scene()
        if not state or isinstance(others, str):
            raise Refusal(Code.STATE_STALE, self._watch.problem or str(others))
        names, allowed = self._robot.joint_names, self._rules.start_tolerance
        if abs(speed := state.v[j := abs(state.v).argmax()]) > RESTING_SPEED:
            raise Refusal(Code.START_INVALID, f"{names[j]} is moving, with a velocity of {speed:.3g}")
        gaps = abs(state.q - self._waypoints.positions[0])
        if gaps[j := gaps.argmax()] > allowed:
            text = f"{names[j]} is {gaps[j]:.3f} rad from the first point, and start_tolerance is {allowed:g}"
            raise Refusal(Code.START_INVALID, text)
        if isinstance(scene, str):
            raise Refusal(Code.SCENE_STALE, scene)
        if scene[0] < self._wanted:
            raise Refusal(Code.SCENE_STALE, f"the scene is at version {scene[0]}, not yet {self._wanted}")
        if absence := self.rig.absence(gripper=False):
            raise Refusal(Code.CONTROL_FAILED, absence)
        return {**others, **dict(zip(names, state.q.tolist(), strict=True))}, *scene

    def _present_cell(self) -> Workcell:
        return present_cell(self._robot, with_extras(self._robot, self._scene, self._extras), self._joints)

    def _drifted(self, joints: Mapping[str, float]) -> str:
        """Name a joint that is no longer where it was for the checks."""
        return next((name for name, q in joints.items() if abs(q - self._joints.get(name, q)) > _DRIFT), "")

    def _follow_scene(self, time: float) -> None:
        """Check the rest of the motion against a new scene, or with fingers that something else has moved."""
        current, others = self.rig.scene(), self.rig.others()
        moved = not isinstance(others, str) and self._drifted(others)
        if isinstance(current, str) or (current == (self._version, self._scene) and not moved):
            return
        if not isinstance(others, str):
            self._joints = {**self._joints, **others}
        self._version, self._scene = current
        try:
            self._cell = self._present_cell()
        except PlanningError as error:
            self.stop(Code.SCENE_STALE, f"the new scene cannot be used: {error}")
            return
        if fault := self._motion.obstruction(self._cell, time):
            self.stop(Code.BLOCKED, f"the scene changed: {fault!s}")
        else:
            self._certified = self._cell

    def _arrived(self, leg: Leg) -> bool:
        """Take one look at the motion, and stop it if anything is wrong."""
        watch, command, state, duration = self._watch, leg.command, self._watch.state, leg.trajectory.duration
        if command.accepted is False or command.succeeded is False:
            self.stop(Code.CONTROL_FAILED, f"the controller {command.report}")
        if watch.jumped:
            self.stop(Code.CONTROL_FAILED, "the clock jumped back")
        self._mind_silences(leg)
        if command.accepted is None:
            self._follow_scene(0.0)
            return False
        if leg.time < duration:
            self._follow_scene(max(leg.time - leg.doubt - self._rules.command_delay, 0.0))
        if self.reason or not state:
            return False
        stray = leg.stray(state)
        if stray and not command.succeeded:
            self.stop(Code.CONTROL_FAILED, stray)
        if stray or state.stamp >= leg.end:
            self._ended = min(self._ended, state.stamp)
        waited, share = state.stamp - self._ended, float(np.clip(leg.time / duration, 0, 1))
        stage = "settling" if waited >= 0 else "moving"
        self.progress = Progress(stage, share, duration, float(leg.error(state).max()))
        if self.reason or waited < 0:
            return False
        # A result that is lost or held back does not undo an arrival.
        answered = command.succeeded or waited > self._rules.controller_timeout
        if not (miss := leg.miss(state)) and watch.still and answered:
            return True
        if waited > (_CREEPING if watch.still and command.succeeded else SETTLING):
            claim = "the controller reported success, but " if command.succeeded else ""
            self.stop(Code.CONTROL_FAILED, claim + (miss or "the arm does not come to rest"))
        return False

    def _mind_silences(self, leg: Leg) -> None:
        scene, timeout, now = self.rig.scene(), self._rules.controller_timeout, self.rig.steady()
        if self._watch.problem:
            silence = Outcome(Code.CONTROL_FAILED, self._watch.problem)
        elif isinstance(others := self.rig.others(), str):
            silence = Outcome(Code.CONTROL_FAILED, others)
        elif leg.silence > timeout and self._ended == inf:
            silence = Outcome(Code.CONTROL_FAILED, f"the controller has been silent for over {timeout:g} s")
        elif isinstance(scene, str):
            silence = Outcome(Code.SCENE_STALE, scene)
        else:
            self._silent_since = inf
            return
        self._silent_since = min(self._silent_since, now)
        if now - self._silent_since >= _CONFIRMING:
            self.stop(*silence)
