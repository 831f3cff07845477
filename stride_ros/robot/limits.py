"""An arm's limits: the tightest of the URDF's and the hardware's, overridden by a joint_limits.yaml."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any, NamedTuple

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
_ENVELOPE_KEYS = ("min_position", "max_position", "gain", "offset")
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


class Envelope(NamedTuple):
    """At a distance d from `lower` or `upper`, speed toward it is at most sqrt(gain * d) - offset."""

    lower: float = -inf
    upper: float = inf
    gain: float = 1.0
    offset: float = 0.0


class JointLimits(NamedTuple):
    """One joint's `values`, under the field names of `Limits`, and every envelope that it must keep."""

    values: Mapping[str, float]
    envelopes: tuple[Envelope, ...]


@dataclass(frozen=True)
class LimitTable:
    """An arm's limits by joint. Without a `flange_link`, `flange_speed` [m/s] holds for the tool."""

    joints: Mapping[str, JointLimits]
    flange_link: str | None
    flange_speed: float

    def arrays(self) -> Limits:
        rows = []
        for row, envelopes in self.joints.values():
            envelope = _common_envelope(envelopes, row["velocity"])._asdict()
            rows.append({**row, **{f"envelope_{key}": value for key, value in envelope.items()}})
        columns = {field: np.array([row[field] for row in rows]) for field in rows[0]}
        return Limits(flange_speed=self.flange_speed, **columns)


def read_limits(
    document: Any, source: str, urdf: Urdf, joints: tuple[str, ...], hardware: Sequence[LimitTable] = ()
) -> LimitTable:
    """The limits of `joints`. What the file does not set is the tightest of the URDF and `hardware`."""
    top = _mapping(_unwrapped(document), "key", _TOP_KEYS, source)
    entries = _mapping(top.get("joint_limits"), "joint", urdf.joints, f"{source}, joint_limits")
    keys = (*_FLAGS, *_JOINT_KEYS, "velocity_envelope", "angle_wraparound")
    entries = {name: _mapping(entry, "key", keys, f"{source}, {name}") for name, entry in entries.items()}
    rows = {}
    for name in joints:
        known = [table.joints[name] for table in hardware if name in table.joints]
        rows[name] = _joint_limits(entries.get(name, {}), _in_urdf(urdf, name), known, f"{source}, {name}")

    place = f"{source}, flange"
    if not (flange := _mapping(top.get("flange"), "key", ("link", "max_speed"), place)):
        speeds = [(t.flange_speed, t.flange_link) for t in hardware if t.joints.keys() <= {*joints}]
        speed, link = min(speeds, key=lambda entry: entry[0], default=(inf, None))
        return LimitTable(rows, link, speed)
    if "link" in flange and flange["link"] not in urdf.links:
        raise MalformedFile(f"{place}: {UnknownName('link', flange['link'], urdf.links)}")
    return LimitTable(rows, flange.get("link"), _positive(flange, "max_speed", place))


def urdf_bounds(urdf: Urdf, joint: str) -> tuple[float, float]:
    """The range of positions in the joint's <limit>."""
    if urdf.joints[joint].kind == "continuous":
        return -inf, inf
    index = urdf.model.idx_qs[urdf.model.getJointId(joint)]
    return float(urdf.model.lowerPositionLimit[index]), float(urdf.model.upperPositionLimit[index])


def _in_urdf(urdf: Urdf, joint: str) -> JointLimits:
    element, (lower, upper) = urdf.joint_elements[joint], urdf_bounds(urdf, joint)
    envelopes = tuple(
        Envelope(lower, upper, 2 * float(e.attrib["deceleration_limit"]), float(e.attrib["velocity_offset"]))
        for e in element.findall("position_based_velocity_limits")
        if float(e.attrib["deceleration_limit"]) and isfinite(lower)
    )
    for soft in element.findall("safety_controller"):
        least, most = float(soft.get("soft_lower_limit", lower)), float(soft.get("soft_upper_limit", upper))
        if isfinite(lower) and (least or most):  # Exporters write zeros for none.
            lower, upper = max(lower, least), min(upper, most)
    row = dict.fromkeys((field for _, field in _JOINT_KEYS.values()), inf) | {"lower": lower, "upper": upper}
    column = urdf.model.idx_vs[urdf.model.getJointId(joint)]
    # A URDF must give both attributes, so exporters write 0 for one that is not known.
    row["velocity"] = float(urdf.model.velocityLimit[column]) or inf
    row["torque"] = float(urdf.model.effortLimit[column]) or inf
    return JointLimits(row, envelopes)


def _joint_limits(
    entry: dict[str, Any], in_urdf: JointLimits, hardware: Sequence[JointLimits], place: str
) -> JointLimits:
    row = {
        field: (max if field == "lower" else min)(
            [value, *(known.values.get(field, inf) for known in hardware)]
        )
        for field, value in in_urdf.values.items()
    }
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
    envelopes = [envelope for known in hardware for envelope in known.envelopes]
    if "velocity_envelope" in entry:
        listed = given if isinstance(given := entry["velocity_envelope"], list) else [given]
        envelopes = [_envelope(value, f"{place}, velocity_envelope") for value in listed]
    return JointLimits(row, (*in_urdf.envelopes, *envelopes))


def _envelope(value: Any, place: str) -> Envelope:
    entry = _mapping(value, "key", _ENVELOPE_KEYS, place)
    envelope = Envelope(*(_number(entry, key, place) for key in _ENVELOPE_KEYS))
    if envelope.lower >= envelope.upper or envelope.gain <= 0 or envelope.offset < 0:
        raise InvalidInput(f"{place}: it needs min_position < max_position, gain > 0 and offset >= 0")
    return envelope


def _common_envelope(envelopes: Sequence[Envelope], top_speed: float) -> Envelope:
    """One envelope that lies within all of these, and meets the tightest at rest and at `top_speed`.

    At a speed v, a joint may get to upper - (v + offset)² / gain. Apart from the term in v², for which the
    least gain is taken, that is a line in v. The chord of the lowest of several lines lies below them all.
    """
    if len(set(envelopes)) < 2:
        return envelopes[0] if envelopes else Envelope()
    lower, upper, gains, offsets = np.transpose(envelopes)
    stops = np.array([-lower, upper]) - offsets**2 / gains
    at_rest, at_speed = stops.min(axis=1), (stops - 2 * top_speed * offsets / gains).min(axis=1)
    gain = float(gains.min())
    offset = float((at_rest - at_speed).max()) * gain / (2 * top_speed)
    below, above = (at_rest + offset**2 / gain).tolist()
    return Envelope(-below, above, gain, offset)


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
