"""What the supervisor knows of the world, and how it answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

from stride_ros.arrays import Floats
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory


class Code(IntEnum):
    """MoveIt's numbers, and two of a task's own."""

    SUCCESS = 1
    FAILURE = 99999
    INVALID_PLAN = -2
    BLOCKED = -3
    CONTROL_FAILED = -4
    PREEMPTED = -7
    INVALID_GOAL = -16
    STATE_STALE = -23
    SCENE_STALE = -24
    START_INVALID = -26
    MISSED = -101
    LOST = -102


class Outcome(NamedTuple):
    code: Code
    message: str


class Refusal(Exception):
    """Ends a job while the arm is at rest."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.outcome = Outcome(code, message)


class ArmState(NamedTuple):
    """The planned joints, at a `stamp` on the driver's clock."""

    stamp: float
    q: Floats
    v: Floats


@dataclass(eq=False)
class Command:
    """A request to a driver, filled in as its answers come. It is polled, so a late one does no harm.

    Attributes:
        heard: When anything last came for it, on the steady clock.
        accepted: None until that is known. `accepted_at` is when that became known, on the node's clock.
        succeeded: None until it ends. `report` then says how.
        setpoint: The arm controller's latest stamp and desired positions.
        width: The gripper's opening at the end.
    """

    heard: float
    accepted: bool | None = None
    accepted_at: float = 0.0
    succeeded: bool | None = None
    report: str = ""
    setpoint: tuple[float, Floats] | None = None
    width: float = 0.0


class Rig(Protocol):
    """The clocks, the arm, the gripper and the scene. Nothing here blocks."""

    def now(self) -> float:
        """Seconds on the clock that trajectories run on, which a simulation may pause."""

    def steady(self) -> float:
        """Seconds on a clock that never pauses or jumps, for giving up."""

    def arm(self) -> ArmState | str:
        """The arm's fresh state, or why there is none."""

    def others(self) -> Mapping[str, float] | str:
        """Those of the other joints, such as fingers, that have ever been heard; or why they are stale."""

    def scene(self) -> tuple[int, Scene] | str:
        """The scene and its version, or why there is no current one."""

    def absence(self, gripper: bool) -> str:
        """Why the arm's controller, or the gripper, cannot be reached; empty if it can."""

    def follow(self, trajectory: Trajectory, stamp: float | None) -> Command:
        """Replace the controller's trajectory with one that starts at `stamp`, or else on receipt."""

    def grip(self, width: float, force: float) -> Command: ...

    def attach(self, item: HeldObject) -> Command:
        """Ask the scene's owner to move an obstacle to the hand."""

    def detach(self, name: str) -> Command: ...

    def cancel(self, command: Command) -> None:
        """Cancel a command, as soon as it has been accepted. A controller then halts with no ramp."""

    def warn(self, text: str) -> None: ...
