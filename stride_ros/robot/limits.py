"""An arm's limits: the tightest of the URDF's and the hardware's, overridden by a joint_limits.yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.robot.joint_limits import Envelope, FlangeLimit, JointLimits, LimitsFile, urdf_limits
from stride_ros.formats.robot.urdf import Urdf

# A joint without an acceleration limit takes this long to reach its top speed [s], or longer under the cap.
_RISE_TIME = 1.0
_CAUTIOUS = {"revolute": 2.0, "continuous": 2.0, "prismatic": 0.5}  # [rad/s² or m/s²]


@dataclass(frozen=True, eq=False)
class Limits:
    """The planned joints' limits, as (dof,) arrays in SI units that are infinite where there is no limit.

    Attributes:
        lower: The least position.
        upper: The greatest position.
        torque: The torque or force, gravity included.
        torque_rate: How fast that may change.
        flange_speed: The top speed of the origin of `Robot.flange_link` [m/s].
        envelope_lower: At a distance d from this or from `envelope_upper`, a joint's speed toward it is also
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


@dataclass(frozen=True)
class LimitTable:
    """An arm's limits by joint. Those in `assumed` were given no acceleration limit, and have the default."""

    joints: Mapping[str, JointLimits]
    flange: FlangeLimit
    assumed: tuple[str, ...] = ()

    def assumption(self) -> str:
        """What was assumed, for the person who can replace it."""
        rates = ", ".join(f"{name} {self.joints[name].values['acceleration']:.3g}" for name in self.assumed)
        return (
            f"no acceleration limit is given, so cautious ones are assumed ({rates});"
            " for quicker motions, set max_acceleration in a joint_limits.yaml"
        )

    def arrays(self) -> Limits:
        rows = []
        for row, envelopes in self.joints.values():
            envelope = _common_envelope(envelopes, row["velocity"])._asdict()
            rows.append({**row, **{f"envelope_{key}": value for key, value in envelope.items()}})
        columns = {field: np.array([row[field] for row in rows]) for field in rows[0]}
        return Limits(flange_speed=self.flange.speed, **columns)


def combined_limits(
    file: LimitsFile, urdf: Urdf, joints: tuple[str, ...], hardware: Sequence[LimitTable] = ()
) -> LimitTable:
    """The limits of `joints`. What the file does not set is the tightest of the URDF and `hardware`."""
    rows = {
        name: _joint_limits(
            name, file, urdf, [table.joints[name] for table in hardware if name in table.joints]
        )
        for name in joints
    }
    assumed = tuple(name for name, row in rows.items() if row.values["acceleration"] == inf)
    for name in assumed:
        most = min(rows[name].values["velocity"] / _RISE_TIME, _CAUTIOUS[urdf.joints[name].kind])
        rows[name] = rows[name]._replace(values={**rows[name].values, "acceleration": most})
    flanges = [table.flange for table in hardware if table.joints.keys() <= {*joints}]
    slowest = min(flanges, key=lambda flange: flange.speed, default=FlangeLimit())
    return LimitTable(rows, file.flange or slowest, assumed)


def _joint_limits(joint: str, file: LimitsFile, urdf: Urdf, hardware: Sequence[JointLimits]) -> JointLimits:
    in_urdf, place = urdf_limits(urdf, joint), f"{file.source}, {joint}"
    tightest = {
        field: (max if field == "lower" else min)(
            [value, *(known.values.get(field, inf) for known in hardware)]
        )
        for field, value in in_urdf.values.items()
    }
    built_in = tuple(envelope for known in hardware for envelope in known.envelopes)
    row, envelopes = file.overriding(joint, JointLimits(tightest, built_in))
    if row["velocity"] == inf:
        raise InvalidInput(
            f"{place}: no velocity limit; set has_velocity_limits: true and a positive max_velocity "
            "in a joint_limits.yaml"
        )
    if not row["acceleration"]:
        raise InvalidInput(f"{place}: the acceleration limit is zero, as max_deceleration is")
    if row["lower"] >= row["upper"]:
        raise InvalidInput(f"{place}: the range of positions, {row['lower']} to {row['upper']}, is empty")
    return JointLimits(row, (*in_urdf.envelopes, *envelopes))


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
