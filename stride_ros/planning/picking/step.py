"""The pick-and-place step of a sequence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.planning.constraints import TOOL, Line, PathConstraint
from stride_ros.planning.request import checked_path_constraint, checked_scale
from stride_ros.scene.pose import Pose

_MOST_GRASPS, _MOST_PLACES = 1000, 1000
_MOST_PADDING = 0.05  # m
_FORWARD, _UP, _DOWN = Line((0, 0, 0.1), TOOL), Line((0, 0, 0.1)), Line((0, 0, -0.1))


@dataclass(frozen=True)
class GraspCandidate:
    """One way to hold an object.

    Attributes:
        pose: The tool's, as the fingers close.
        width: The gap between the fingers once they hold the object [m].
        score: How good a grasp it is; higher is better.
        approach: The straight move onto the object. After the release, the hand backs away as it came.
    """

    pose: Pose
    width: float
    score: float = 0.0
    approach: Line = _FORWARD

    def __post_init__(self) -> None:
        _require(self.pose, Pose, "a grasp's pose")
        _require(self.approach, Line, "a grasp's approach")
        self.__dict__.update(
            width=_at_least_zero(self.width, "width"), score=values.number(self.score, "score")
        )


@dataclass(frozen=True)
class PickAndPlace:
    """Move an obstacle to one of some places, by the grasp and the place that can be done soonest.

    The arm stops only to grasp and to release: its withdrawal flows into the next step's move.

    Attributes:
        object_id: The obstacle's name.
        grasps: Up to 1,000 `GraspCandidate`s.
        places: Up to 1,000 poses for the object's frame: the scene's frame of that name, or else the pose
            of its first shape.
        grasp_frame: The frame of the grasps' poses, such as the object's own; by default the base.
        place_frame: The frame of the places; by default the base.
        force: The fingers' force [N].
        mass: The object's mass [kg].
        opening: The gap that the fingers open to [m], before the reach and to release; None opens fully.
        lift: The straight move that follows the grasp.
        lower: The straight move onto the place.
        score_weight: The time that one unit of score is worth [s].
        padding: A cloud's points this near the object, and above its underside, are the object's own [m].
        velocity_scale: As in `MoveTo`.
        acceleration_scale: Likewise.
        keep: A path constraint that holds while the object is carried.
        name: As in `MoveTo`.
    """

    object_id: str
    grasps: Sequence[GraspCandidate]
    places: Sequence[Pose]
    _: KW_ONLY
    grasp_frame: str = ""
    place_frame: str = ""
    force: float = 20.0
    mass: float = 0.0
    opening: float | None = None
    lift: Line = _UP
    lower: Line = _DOWN
    score_weight: float = 1.0
    padding: float = 0.01
    velocity_scale: float = 1.0
    acceleration_scale: float = 1.0
    keep: PathConstraint | None = None
    name: str = ""

    def __post_init__(self) -> None:
        fields = self.__dict__
        fields.update(
            object_id=values.name(self.object_id, "object_id"),
            grasps=values.instances(self.grasps, (GraspCandidate,), "grasps"),
            places=values.instances(self.places, (Pose,), "places"),
            opening=None if self.opening is None else values.length(self.opening, "opening"),
            keep=checked_path_constraint(self.keep),
        )
        for keys, check in (
            (("grasp_frame", "place_frame", "name"), values.text),
            (("force", "mass", "score_weight", "padding"), _at_least_zero),
            (("velocity_scale", "acceleration_scale"), checked_scale),
        ):
            fields.update({key: check(fields[key], key) for key in keys})
        for key, most in ("grasps", _MOST_GRASPS), ("places", _MOST_PLACES):
            if not fields[key]:
                raise InvalidInput(f"{key} is empty; give at least one")
            values.at_most(fields[key], most, key)
        for key in "lift", "lower":
            _require(fields[key], Line, key)
        if not self.force:
            raise values.wrong("force", "above 0 N", self.force)
        if self.padding > _MOST_PADDING:
            raise values.wrong("padding", f"at most {_MOST_PADDING:g} m", self.padding)


def _require(value: Any, kind: type, what: str) -> None:
    if not isinstance(value, kind):
        raise values.wrong(what, f"a {kind.__name__}", value)


def _at_least_zero(value: Any, what: str) -> float:
    if (number := values.number(value, what)) < 0:
        raise values.wrong(what, "0 or more", value)
    return number
