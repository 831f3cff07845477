"""trajectory_msgs/JointTrajectory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, each, field, listed, refuse

NANOSECONDS = 10**9

_TRAJECTORY = Layout("JointTrajectory", "header joint_names points")
_POINT = Layout("JointTrajectoryPoint", "positions velocities accelerations effort time_from_start")
_DURATION = Layout("Duration", "sec nanosec secs nsecs")


def write_trajectory(
    joint_names: Sequence[str], times: Floats, positions: Floats, velocities: Floats, accelerations: Floats
) -> dict[str, Any]:
    """The message as plain dicts and lists. Its zero stamp tells a controller to start on receipt."""
    points = []
    for time, q, v, a in zip(
        *(x.tolist() for x in (times, positions, velocities, accelerations)), strict=True
    ):
        sec, nanosec = divmod(round(time * NANOSECONDS), NANOSECONDS)
        stamp = {"sec": sec, "nanosec": nanosec}
        points.append(
            {"positions": q, "velocities": v, "accelerations": a, "effort": [], "time_from_start": stamp}
        )
    header = {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": ""}
    return {"header": header, "joint_names": list(joint_names), "points": points}


def read_trajectory(message: Any) -> tuple[Any, ...]:
    """The message as the arguments of `Trajectory`."""
    message = _TRAJECTORY.check(message)
    names = values.names(listed(message, "joint_names"), "joint_names")
    points = each(message, "points", partial(_point, len(names))) if names else []
    if not points:
        raise InvalidInput("a trajectory needs joint_names and points")
    return names, *zip(*points, strict=True)


def read_positions(joint_names: Sequence[str], message: Any) -> list[list[float]]:
    """Each point's positions of these joints. Whatever else a recording has, it is not needed."""
    message = _TRAJECTORY.check(message)
    names = values.names(listed(message, "joint_names"), "joint_names")
    values.distinct(names, "joint_names")
    if missing := [name for name in joint_names if name not in names]:
        raise InvalidInput(f"joint_names lacks {', '.join(missing)}")
    columns = [names.index(name) for name in joint_names]

    def positions(point: Any) -> list[float]:
        row = values.numbers(listed(_POINT.check(point), "positions"), "positions", len(names))
        return [row[column] for column in columns]

    return each(message, "points", positions)


def _point(joints: int, message: Any) -> tuple[Any, ...]:
    message = _POINT.check(message)
    refuse(message, "effort", "efforts are not supported")
    rows = {key: listed(message, key) for key in ("positions", "velocities", "accelerations")}
    if rows["positions"] and not all(rows.values()):
        raise Unsupported("each point needs velocities and accelerations, which make the motion a quintic")
    time = field(message, "time_from_start", _seconds, 0.0)
    return time, *(values.numbers(row, key, joints) for key, row in rows.items())


def _seconds(message: Any) -> float:
    parts = _DURATION.check(message).items()
    return sum(
        values.whole(value, key) / (1 if key in ("sec", "secs") else NANOSECONDS) for key, value in parts
    )
