"""An arm's limits: the URDF's, overridden by a MoveIt-style joint_limits.yaml."""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import convert
from stride_ros.robot.urdf import Urdf

# For each key of a joint: the flag that can switch it off, and the limit that it sets.
_JOINT_KEYS = {
    "min_position": ("has_position_limits", "lower"),
    "max_position": ("has_position_limits", "upper"),
    "max_velocity": ("has_velocity_limits", "velocity"),
    "max_acceleration": ("has_acceleration_limits", "acceleration"),
    "max_deceleration": ("has_deceleration_limits", "deceleration"),
    "max_jerk": ("has_jerk_limits", "jerk"),
    "max_effort": ("has_effort_limits", "torque"),
    "max_effort_rate": ("has_effort_rate_limits", "torque_rate"),
}
_SIGNED = ("lower", "upper", "deceleration")
_FLAGS = tuple(dict.fromkeys(flag for flag, _ in _JOINT_KEYS.values()))
_ENVELOPE_KEYS = {
    "min_position": "envelope_lower",
    "max_position": "envelope_upper",
    "gain": "envelope_gain",
    "offset": "envelope_offset",
}
_NO_ENVELOPE = dict(zip(_ENVELOPE_KEYS.values(), (-inf, inf, 1.0, 0.0), strict=True))
_TOP_KEYS = (
    "joint_limits",
    "flange",
    "default_velocity_scaling_factor",
    "default_acceleration_scaling_factor",
)
_WRAPPERS = ("ros__parameters", "robot_description_planning")


@dataclass(frozen=True, eq=False)
class Limits:
    """(dof,) arrays in SI units, infinite where there is no limit.

    At a distance d from `envelope_lower` or `envelope_upper`, a joint's speed toward that bound is also
    at most max(0, sqrt(envelope_gain * d) - envelope_offset).
    """

    lower: Floats
    upper: Floats
    velocity: Floats
    acceleration: Floats
    jerk: Floats
    torque: Floats
    torque_rate: Floats
    flange_speed: float
    envelope_lower: Floats
    envelope_upper: Floats
    envelope_gain: Floats
    envelope_offset: Floats


def parse_limits(
    document: Any, source: str, urdf: Urdf, joints: tuple[str, ...]
) -> tuple[Limits, str | None]:
    """The planned joints' limits, and the flange link if the document names one."""
    top = _mapping(_unwrapped(document), "key", _TOP_KEYS, source)
    entries = _mapping(top.get("joint_limits"), "joint", urdf.joints, f"{source}, joint_limits")
    keys = (*_FLAGS, *_JOINT_KEYS, "velocity_envelope", "angle_wraparound")
    entries = {name: _mapping(entry, "key", keys, f"{source}, {name}") for name, entry in entries.items()}
    rows = [_joint_limits(entries.get(name, {}), urdf, name, f"{source}, {name}") for name in joints]

    place = f"{source}, flange"
    flange = _mapping(top.get("flange"), "key", ("link", "max_speed"), place)
    if "link" in flange and flange["link"] not in urdf.links:
        raise MalformedFile(f"{place}: {UnknownName('link', flange['link'], urdf.links)}")
    speed = _positive(flange, "max_speed", place) if flange else inf
    columns = {field: np.array([row[field] for row in rows]) for field in rows[0]}
    return Limits(flange_speed=speed, **columns), flange.get("link")


def urdf_bounds(urdf: Urdf, joint: str) -> tuple[float, float]:
    """The joint's range of positions in the URDF."""
    if urdf.joints[joint].kind == "continuous":
        return -inf, inf
    index = urdf.model.idx_qs[urdf.model.getJointId(joint)]
    return float(urdf.model.lowerPositionLimit[index]), float(urdf.model.upperPositionLimit[index])


def _joint_limits(entry: dict[str, Any], urdf: Urdf, joint: str, place: str) -> dict[str, float]:
    row = dict.fromkeys((field for _, field in _JOINT_KEYS.values()), inf) | _NO_ENVELOPE
    row["lower"], row["upper"] = urdf_bounds(urdf, joint)
    column = urdf.model.idx_vs[urdf.model.getJointId(joint)]
    # A URDF must give both attributes, so exporters write 0 for one that is not known.
    row["velocity"] = float(urdf.model.velocityLimit[column]) or inf
    row["torque"] = float(urdf.model.effortLimit[column]) or inf
    for key, (flag, field) in _JOINT_KEYS.items():
        if not isinstance(enabled := entry.get(flag, True), bool):
            raise MalformedFile(f"{place}: {flag} must be true or false, not {enabled!r}")
        if enabled and (key in entry or (flag in entry and not isfinite(row[field]))):
            row[field] = (_number if field in _SIGNED else _positive)(entry, key, place)
    row["acceleration"] = min(row["acceleration"], abs(row.pop("deceleration")))
    for field in ("velocity", "acceleration"):
        if not 0 < row[field] < inf:
            raise InvalidInput(
                f"{place}: no {field} limit; set has_{field}_limits: true and a positive max_{field} "
                "in a joint_limits.yaml"
            )
    if row["lower"] >= row["upper"]:
        raise InvalidInput(f"{place}: the range of positions, {row['lower']} to {row['upper']}, is empty")
    if "velocity_envelope" in entry:
        row |= _envelope(entry["velocity_envelope"], f"{place}, velocity_envelope")
    return row


def _envelope(value: Any, place: str) -> dict[str, float]:
    entry = _mapping(value, "key", _ENVELOPE_KEYS, place)
    row = {field: _number(entry, key, place) for key, field in _ENVELOPE_KEYS.items()}
    if (
        row["envelope_lower"] >= row["envelope_upper"]
        or row["envelope_gain"] <= 0
        or row["envelope_offset"] < 0
    ):
        raise InvalidInput(f"{place}: it needs min_position < max_position, gain > 0 and offset >= 0")
    return row


def _unwrapped(document: Any) -> Any:
    """Step inside the levels that a ROS parameter file puts around the limits."""
    while isinstance(document, dict) and len(document) == 1:
        ((key, inner),) = document.items()
        if key not in _WRAPPERS and not (isinstance(inner, dict) and "ros__parameters" in inner):
            break
        document = inner
    return document


def _mapping(value: Any, kind: str, valid: Collection[str], place: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise MalformedFile(f"{place}: expected a mapping of {kind}s, not {value!r:.60}")
    for key in value:
        if key not in valid:
            raise MalformedFile(f"{place}: {UnknownName(kind, key, valid)}")
    return value


def _number(entry: dict[str, Any], key: str, place: str) -> float:
    if key not in entry:
        raise MalformedFile(f"{place}: {key} is missing")
    return convert(lambda value: values.number(value, key), entry[key], place)


def _positive(entry: dict[str, Any], key: str, place: str) -> float:
    if (number := _number(entry, key, place)) <= 0:
        raise InvalidInput(f"{place}: {key} must be positive, not {number}")
    return number
