"""What can be made to go wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from stride_ros.errors import UnknownName
from stride_ros.sim.reflexes import ERRORS

SHORTFALL = 0.1
"""How far from its goal `stop_short` leaves a joint [rad]."""


def _fault(default: bool | str, description: str) -> Any:
    return field(default=default, metadata={"description": description, "read_only": False})


@dataclass(frozen=True)
class Faults:
    """Each lasts while it is set. Those that spoil joint states act in the node, which publishes them."""

    silent_controller: bool = _fault(False, "Stop the arm, leave its goal unanswered and reject new ones")
    withhold_result: bool = _fault(False, "Run trajectories, but hold back their results")
    stop_short: str = _fault("", f"Halt and report success when this joint has {SHORTFALL} rad to go")
    blocked_joint: str = _fault("", "Hold this joint still")
    trip_reflex: str = _fault("", "Trip the reflex of this name, such as cartesian_reflex")
    stale_states: bool = _fault(False, "Publish no raw joint states, while the merged ones go on")
    malformed_states: bool = _fault(False, "Publish joint states with more names than positions")
    silent_fingers: bool = _fault(False, "Publish no finger states")
    missed_grasp: bool = _fault(False, "Close the fingers as if no object were between them")
    lost_grasp: bool = _fault(False, "Let a task's object or handle slip out of the fingers")
    stuck_drawer: bool = _fault(
        False, "Hold a task's drawers still, so that a handle is pulled from the fingers"
    )

    def check(self, joints: Sequence[str]) -> None:
        """Refuse a name that is not known."""
        for kind, name, valid in (
            ("joint", self.stop_short, joints),
            ("joint", self.blocked_joint, joints),
            ("reflex", self.trip_reflex, ERRORS),
        ):
            if name and name not in valid:
                raise UnknownName(kind, name, valid)
