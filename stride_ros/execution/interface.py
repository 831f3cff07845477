"""The robot interface: all that execution reads from, and sends to, the drivers and the scene."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from stride_ros.arrays import Floats
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.live.snapshot import SceneSnapshot
from stride_ros.scene.objects import HeldObject
from stride_ros.trajectory.trajectory import Trajectory


class ArmState(NamedTuple):
    """The planned joints' (dof,) positions and velocities, measured at `stamp` on the driver's clock."""

    stamp: float
    q: Floats
    v: Floats


class Reference(NamedTuple):
    """The controller's setpoint at `stamp` on its own clock. `v` is None if it reports no velocities.

    `speed_scaling` is the rate at which it says that it runs trajectories. Of several controllers, `stamp`
    is the oldest report's, and `leads` holds the others' joints with how much newer each report is [s].
    """

    stamp: float
    q: Floats
    v: Floats | None = None
    speed_scaling: float = 1.0
    leads: Sequence[tuple[Sequence[int], float]] = ()


@dataclass(eq=False)
class CommandHandle:
    """A request to a driver, filled in as its answers arrive. It is polled, so a late answer does no harm.

    Attributes:
        heard: When it was sent, or last got an answer or feedback, on the steady clock.
        accepted: None until that is known. `accepted_at` is when it became known, on the caller's clock.
        succeeded: None until it ends. `report` then says how.
        position: What a gripper reported at the end, and `stalled` whether it met something.
        on_change: Called after each answer.
    """

    heard: float
    accepted: bool | None = None
    accepted_at: float = 0.0
    succeeded: bool | None = None
    report: str = ""
    position: float = 0.0
    stalled: bool = False

    on_change: Callable[[], object] = field(default=bool, repr=False)

    @property
    def ended(self) -> bool:
        return self.accepted is False or self.succeeded is not None


class RobotInterface(Protocol):
    """The clocks, the arm, the gripper and the scene. No method blocks."""

    def now(self) -> float:
        """Seconds on the clock that trajectories run on, which a simulation may pause."""

    def steady(self) -> float:
        """Seconds on a clock that never pauses or jumps, for timeouts."""

    def arm_state(self) -> ArmState:
        """The latest state. Raises `StaleState` if it is too old."""

    def other_joints(self) -> Mapping[str, float]:
        """The unplanned joints, such as fingers, that have ever been reported. Raises `StaleState`."""

    def reference(self) -> Reference | None:
        """The newest setpoint that the controller has reported, however old."""

    def overheard(self) -> float:
        """When another client last published a trajectory to the controller, on the steady clock."""

    def scene(self) -> SceneSnapshot:
        """The current scene. Raises `StaleScene`."""

    def require_controller(self) -> None:
        """Raises `ControllerUnavailable` unless the arm's controller can be reached."""

    def controller_count(self) -> int:
        """How many controllers share the planned joints. The methods here treat them as one."""

    def controller_profile(self) -> ControllerProfile:
        """How the controller drives the arm. Raises `ControllerUnavailable` until that is known."""

    def require_gripper(self, tool: str) -> None:
        """Raises `ControllerUnavailable` unless the gripper with this tool link can be reached."""

    def send_trajectory(self, trajectory: Trajectory, stamp: float | None) -> CommandHandle:
        """Replace the controller's trajectory with one that starts at `stamp`, or else on receipt."""

    def stream_trajectory(self, trajectory: Trajectory, stamp: float) -> bool:
        """Replace the trajectory of the controller's open goal, with no answer. False if it cannot."""

    def move_gripper(self, tool: str, position: float, force: float) -> CommandHandle:
        """Send a gripper to a position from `Gripper.command`, with at most `force` [N]."""

    def attach(self, item: HeldObject) -> CommandHandle:
        """Ask the scene's owner to move an obstacle to the hand."""

    def detach(self, name: str) -> CommandHandle:
        """Ask the scene's owner to return a held object to the world."""

    def cancel(self, command: CommandHandle) -> None:
        """Cancel a command as soon as it has been accepted. The controller then halts with no ramp."""

    def cancel_all(self) -> CommandHandle:
        """Cancel whatever goal the arm's controller is running, whoever sent it."""

    def warn(self, text: str) -> None:
        """Log a warning."""
