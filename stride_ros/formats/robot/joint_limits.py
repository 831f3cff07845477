"""Reads joint limits: from a URDF, and from a joint_limits.yaml in MoveIt's format."""

from collections.abc import Collection, Mapping
from math import inf, isfinite
from typing import Any, NamedTuple

from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import convert
from stride_ros.formats.robot.urdf import Urdf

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


class FlangeLimit(NamedTuple):
    """The top speed [m/s] of a link's origin. Without a `link`, it holds for the tool."""

    link: str | None = None
    speed: float = inf


def urdf_limits(urdf: Urdf, joint: str) -> JointLimits:
    """What a URDF says of a joint, with its <safety_controller> narrowing the range."""
    element, (lower, upper) = urdf.joint_elements[joint], urdf.bounds(joint)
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


class LimitsFile:
    """A joint_limits.yaml, given as its parsed YAML. `source` names it in errors.

    Attributes:
        flange: None if the file sets no such limit.
    """

    def __init__(self, document: Any, source: str, urdf: Urdf) -> None:
        self.source, top = source, _mapping(unwrapped(document), "key", _TOP_KEYS, source)
        entries = _mapping(top.get("joint_limits"), "joint", urdf.joints, f"{source}, joint_limits")
        keys = (*_FLAGS, *_JOINT_KEYS, "velocity_envelope", "angle_wraparound")
        self._entries = {name: _mapping(e, "key", keys, f"{source}, {name}") for name, e in entries.items()}
        place = f"{source}, flange"
        flange = _mapping(top.get("flange"), "key", ("link", "max_speed"), place)
        if "link" in flange and flange["link"] not in urdf.links:
            raise MalformedFile(f"{place}: {UnknownName('link', flange['link'], urdf.links)}")
        self.flange = (
            FlangeLimit(flange.get("link"), _positive(flange, "max_speed", place)) if flange else None
        )

    def overriding(self, joint: str, defaults: JointLimits) -> JointLimits:
        """The joint's `defaults`, with whatever this file sets in their place."""
        entry, row, place = self._entries.get(joint, {}), dict(defaults.values), f"{self.source}, {joint}"
        for key, (flag, field) in _JOINT_KEYS.items():
            if not isinstance(enabled := entry.get(flag, True), bool):
                raise MalformedFile(f"{place}: {flag} must be true or false, not {enabled!r}")
            if enabled and (key in entry or (flag in entry and not isfinite(row[field]))):
                row[field] = (_number if field in _SIGNED else _positive)(entry, key, place)
        row["acceleration"] = min(row["acceleration"], abs(row.pop("deceleration")))
        if "velocity_envelope" not in entry:
            return JointLimits(row, defaults.envelopes)
        listed = given if isinstance(given := entry["velocity_envelope"], list) else [given]
        return JointLimits(row, tuple(_envelope(value, f"{place}, velocity_envelope") for value in listed))


def _envelope(value: Any, place: str) -> Envelope:
    entry = _mapping(value, "key", _ENVELOPE_KEYS, place)
    envelope = Envelope(*(_number(entry, key, place) for key in _ENVELOPE_KEYS))
    if envelope.lower >= envelope.upper or envelope.gain <= 0 or envelope.offset < 0:
        raise InvalidInput(f"{place}: it needs min_position < max_position, gain > 0 and offset >= 0")
    return envelope


def unwrapped(document: Any) -> Any:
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
