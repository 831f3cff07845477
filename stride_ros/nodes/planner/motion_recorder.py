"""The services that record the arm's motions, for `stride train --recordings`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from rclpy.node import Node

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder
from stride_ros.formats.recordings.table import write_table
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.triggers import serve_trigger
from stride_ros.robot.robot import Robot

_PERIOD, _MOST_ROWS = 0.02, 15_000  # s; five minutes of them
_STILL = 0.05  # rad or m


class MotionRecorder:
    """It only listens to the joint states, so the arm may be guided by hand or moved in any other way.

    Args:
        max_gap: How long the joint states may fall silent while the arm moves [s].
    """

    def __init__(self, node: Node, robot: Robot, states: JointStates, folder: str, max_gap: float) -> None:
        self._names, self._states, self._max_gap = robot.joint_names, states, max_gap
        self._folder = Path(folder).expanduser().absolute() if folder else None
        self._rows: list[list[float]] = []
        for name, work in ("start_recording", self._start), ("save_recording", self._save):
            serve_trigger(node, name, partial(self._checked, work))

    def note(self) -> None:
        """Call it after each joint state."""
        if 0 < len(self._rows) <= _MOST_ROWS and (row := self._row())[0] >= self._rows[-1][0] + _PERIOD:
            self._rows.append(row)

    def _row(self) -> list[float]:
        readings = [self._states.readings[name] for name in self._names]
        return [min(each.received for each in readings), *(each.position for each in readings)]

    def _start(self, folder: Path) -> str:
        self._states.fresh()
        made_folder(folder)
        dropped, self._rows = self._rows, [self._row()]
        return f"recording for {folder}" + ("; the unsaved recording is dropped" if dropped else "")

    def _save(self, folder: Path) -> str:
        if not self._rows:
            raise InvalidInput("nothing is being recorded; call start_recording first")
        rows = np.array([*self._rows, self._row()])
        rows[:, 0] -= rows[0, 0]
        if fault := self._fault(rows[:, 0], rows[:, 1:]):
            self._rows = []
            raise InvalidInput(f"{fault}, so the recording is dropped")
        path = next(path for n in count(1) if not (path := folder / f"motion-{n:03}.csv").exists())
        write_table(path, self._names, rows.round(6).tolist())
        self._rows = []
        return f"saved {rows[-1, 0]:.1f} s as {path}"

    def _fault(self, times: Floats, positions: Floats) -> str:
        """Why these are not the whole of a motion; empty if they are."""
        if len(self._rows) > _MOST_ROWS:
            return f"it is longer than the limit of {_MOST_ROWS:,} samples"
        if not np.isfinite(positions).all():
            return "a joint state had a position that is not finite"
        unseen = np.diff(times)[abs(np.diff(positions, axis=0)).max(axis=1) > _STILL]
        if unseen.max(initial=0) > self._max_gap:
            return f"the arm moved while no joint state came for {unseen.max():.1f} s"
        if np.ptp(positions, axis=0).max() < _STILL:
            return "the arm did not move"
        return self._states.staleness(self._states.readings)

    def _checked(self, work: Callable[[Path], str]) -> str:
        if not self._folder:
            raise InvalidInput("start planner_node with recording_folder")
        return work(self._folder)
