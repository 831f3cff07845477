"""Make a plan's moves one by one, and watch what the fingers hold. Tasks and sequences both run this way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from stride_ros.errors import ControlFailed, GraspLost, GraspMissed
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.planning.sequences.plan import ArmMove, GripperMove, Move
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

_GAP = 0.005  # m by which the fingers may be off the width of what they hold


class MoveInterface(Protocol):
    """The arm and the scene, as a plan's moves use them. A failed move raises once the arm is at rest."""

    def gap(self, tool: str) -> float | None:
        """Between the fingers of the hand with this tool link, as last heard [m]. A cup has none."""

    async def run(self, trajectory: Trajectory, halt: Callable[[], bool]) -> None:
        """Brake as soon as `halt` is true."""

    async def dwell(self, seconds: float) -> None: ...

    async def grip(self, move: GripperMove) -> None: ...

    async def lose(self, names: Sequence[str], at: Scene, reason: str) -> None:
        """Detach these as of that scene's joints, and allow no motion until their places are given again."""


class MoveRunner:
    """Makes moves. It raises `GraspMissed` or `GraspLost` if the fingers do not hold what the plan says.

    Args:
        gripped: Maps the names of all that the tool carries to the one between the fingers and its width [m].
            By default that is the first, at the gap that the plan has.
    """

    def __init__(
        self,
        hand: GripperModel,
        interface: MoveInterface,
        gripped: Callable[[Sequence[str]], tuple[str, float]] | None = None,
    ) -> None:
        self._robot, self._interface, self._gripped = hand.robot, interface, gripped
        self._hands = [GripperModel(hand.robot, tool) for tool in hand.robot.grippers]

    async def make(self, move: Move) -> None:
        await self._require_hold(move.before)
        if isinstance(move, ArmMove):
            try:
                if move.purpose == "dwell":
                    await self._interface.dwell(move.trajectory.duration)
                elif move.trajectory.duration:
                    await self._interface.run(
                        move.trajectory, lambda: any(self._slip(hand, move.before) for hand in self._hands)
                    )
            finally:  # Whatever has stopped the arm, the scene must not keep a load that is gone.
                await self._require_hold(move.before)
        elif move.command == "grasp":
            await self._grasp(move)
        else:
            await self._interface.grip(move)

    async def _grasp(self, move: GripperMove) -> None:
        try:
            await self._interface.grip(move)
        except ControlFailed:
            # Fingers that stop short may have met anything, or have a fault. Only closing too far is a miss.
            hand = GripperModel(self._robot, move.tool)
            gap = self._interface.gap(hand.tool)
            if gap is None or gap >= move.width - _GAP:
                raise
            # Left shut, they would be inside the object as the scene has it, and no motion could begin.
            await self._interface.grip(hand.open(move.before))
            raise GraspMissed(f"the fingers closed without meeting {move.object_id}") from None

    def _slip(self, hand: GripperModel, scene: Scene) -> str:
        """How the fingers show that they do not hold what the scene says."""
        names, gap = [item.name for item in hand.load(scene)], self._interface.gap(hand.tool)
        if not names or gap is None:
            return ""
        name, width = self._gripped(names) if self._gripped else (names[0], hand.gap(scene))
        if abs(gap - width) <= _GAP:
            return ""
        return f"{name} has left the fingers, which are {1e3 * gap:.0f} mm apart and not {1e3 * width:.0f}"

    async def _require_hold(self, scene: Scene) -> None:
        for hand in self._hands:
            if slip := self._slip(hand, scene):
                names = [item.name for item in hand.load(scene)]
                text = f"{slip}; add {' and '.join(names)} to the scene again, or set scene_file"
                await self._interface.lose(names, scene, text)
                raise GraspLost(text)
