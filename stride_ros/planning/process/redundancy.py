"""Choose how to use the spare joints, and a free roll of the tool, over a whole Cartesian path.

Moving the joints least at each step can lead into a bound, a singularity or an obstacle that an earlier turn
of the elbow would have avoided. So a beam of configurations is carried from station to station along the
path, spread over the null space, and the cheapest chain that gets furthest is then pulled taut.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.cartesian import bounded_joints
from stride_ros.planning.clock import Clock
from stride_ros.planning.ik import project_onto_poses
from stride_ros.planning.pose_paths import lengths, poses_of, rolled
from stride_ros.robot.kinematics import moving_joints
from stride_ros.simd.frames import frame_rows

_STATION = 0.02  # m
_BEAM, _BRANCHES = 48, 4
_MOVE, _JUMP = 0.3, 0.6  # rad from one station to the next: of a drift, and in all
_SPEED_SHARE = 0.7  # of the joints' limits, for a tool at a set speed
_ON_POSE = 3e-5  # m
_ROOM = 0.015  # m beyond the clearance, which costs to give up
_SMOOTHING_ROUNDS = 24


@dataclass
class RedundancySearch:
    """Searches for joint positions along (N, 7) points of `pose_paths`, from the cell's start.

    A state is the joint positions followed by the tool's roll about its z axis.

    Attributes:
        speed: The link's speed, if it is set [m/s].
        margin: How far to stay inside the joint limits [rad].
        clearance: The gap to keep [m], or None to ignore obstacles, which is much quicker.
    """

    cell: Workcell
    link: str
    points: Floats
    free_roll: bool
    speed: float | None
    margin: float
    clearance: float | None
    clock: Clock

    def __post_init__(self) -> None:
        self._start = np.append(self.cell.start.q, 0.0)
        self._joints = bounded_joints(self.cell, self._start[:-1])
        self._inside = bounded_joints(self.cell, self._start[:-1], self.margin)
        self._frame, placement = self.cell.mount(self.link)
        self._placement, self._along = frame_rows(placement), lengths(self.points)
        self._velocity = np.append(self._joints["velocity"], 4 * self._joints["velocity"].max())
        self._movable = np.append(moving_joints(self._joints, self._frame), self.free_roll)
        self._space = space = self.cell.static().space
        if not self.free_roll:  # What moves with the link would hide how close the rest of the arm is.
            others = space.arm.bodies["frame"] != self._frame
            self._space = space._replace(checked_pairs=space.checked_pairs * others[:, None])

    def solve(self) -> tuple[Floats, Floats]:
        """(M, dof) joint positions for the points that can be reached, and (N, 4, 4) poses with the roll."""
        from scipy.interpolate import CubicSpline

        even = np.linspace(0, self._along[-1], max(int(self._along[-1] / _STATION), 3) + 1)
        stations = np.unique(np.minimum(self._along.searchsorted(even), len(self._along) - 1))
        chain = self._chain(stations)
        stations = stations[: len(chain)]
        if len(chain) < 2:
            return chain[:, :-1].copy(), poses_of(self.points)
        self._pull_taut(stations, chain)
        along = self._along[: stations[-1] + 1]
        states = CubicSpline(self._along[stations], chain, bc_type="natural")(along)
        roll = np.pad(states[:, -1], (0, len(self.points) - len(along)), mode="edge")
        poses, q = poses_of(rolled(self.points, roll)), states[:, :-1].copy()
        good = self._solved(self._joints, poses[: len(q)], q)
        q[0] = self._start[:-1]
        good[1:] &= abs(np.diff(q, axis=0)).max(axis=1) < 0.1
        return q[: len(q) if good[1:].all() else good[1:].argmin() + 1], poses

    def _chain(self, stations: Ints) -> Floats:
        """The cheapest states, one at each station, that get furthest."""
        random, cell_size = np.random.default_rng(0), 0.05
        layers, parents, costs = [self._start[None]], [], np.zeros(1)
        trends, keys = np.zeros_like(layers[0]), random.random(len(self._start))
        for before, station in pairwise(stations):
            self.clock.enter("searching")
            step = self._along[station] - self._along[before]
            most = np.full(len(self._start), _JUMP)
            if self.speed:
                shift = np.linalg.norm(np.diff(self.points[before : station + 1, :3], axis=0), axis=1).sum()
                most = np.minimum(most, _SPEED_SHARE * self._velocity * shift / self.speed)
            # Each state goes on as it was going, moves the least, and drifts at random.
            branches = max(_BRANCHES, _BEAM * _BRANCHES // len(costs))
            parent = np.arange(len(costs)).repeat(branches)
            drifts = random.uniform(-1, 1, (len(parent), len(most))) * np.minimum(most, _MOVE)
            drifts[::branches], drifts[1::branches] = 0, trends
            states = layers[-1][parent] + drifts * self._movable
            good = self._project(np.full(len(states), station), states)
            moves = states - layers[-1][parent]
            totals = costs[parent] + ((moves / self._velocity) ** 2).sum(axis=1) / step
            found = np.flatnonzero(good & (abs(moves) <= most).all(axis=1))
            if not len(found):
                break
            # Keep the cheapest in each cell of a grid, and the outermost, so that the beam goes on spreading.
            found = found[totals[found].argsort()]
            cells = np.floor(states[found] / cell_size + random.random(len(most))) @ keys
            cheapest = found[np.sort(np.unique(cells, return_index=True)[1])]
            cell_size = max(cell_size * (len(cheapest) / _BEAM) ** 0.5, 0.05)
            outermost = found[[*states[found].argmin(axis=0), *states[found].argmax(axis=0)]]
            kept = np.union1d(cheapest[: 2 * _BEAM], outermost)
            if self.clearance:
                room = self._room(states[kept])
                totals[kept] += 200 * step * (1 - room / _ROOM) ** 2
                if not len(kept := kept[room >= 0]):
                    break
            layers.append(states[kept])
            parents.append(parent[kept])
            costs, trends = totals[kept], moves[kept]
        chosen = [int(costs.argmin())]
        for parent in reversed(parents):
            chosen.append(parent[chosen[-1]])
        return np.array([layer[n] for layer, n in zip(layers, reversed(chosen), strict=True)])

    def _pull_taut(self, stations: Ints, chain: Floats) -> None:
        """Move each state in place towards the line between its neighbours, as far as it stays valid."""
        gaps = np.diff(self._along[stations])[:, None]
        wanted = np.minimum(self._room(chain[1:]), _ROOM / 2) if self.clearance else None
        for _ in range(_SMOOTHING_ROUNDS):
            self.clock.enter("refining")
            middles = (chain[:-2] * gaps[1:] + chain[2:] * gaps[:-1]) / (gaps[1:] + gaps[:-1])
            states = (chain[1:] + 2 * np.concatenate([middles, chain[-2:-1]])) / 3
            good = self._project(stations[1:], states)
            if wanted is not None:
                good &= self._room(states) >= wanted
            chain[1:][good] = states[good]

    def _project(self, stations: Ints, states: Floats) -> Bools:
        """Move states in place onto their stations' poses. Return which got there."""
        q = states[:, :-1].copy()
        good = self._solved(self._inside, poses_of(rolled(self.points[stations], states[:, -1])), q)
        states[:, :-1] = q
        return good

    def _solved(self, joints: Floats, poses: Floats, q: Floats) -> Bools:
        rows = frame_rows(poses).reshape(-1, 12)
        return project_onto_poses(joints, self._frame, self._placement, rows, q) < _ON_POSE

    def _room(self, states: Floats) -> Floats:
        """How much more than the clearance each state keeps, or than the start does if that is less."""
        assert self.clearance
        q = np.concatenate([self._start[None, :-1], states[:, :-1]])
        gaps = hull_clearances(self._space, q, self.clearance + _ROOM)
        room: Floats = np.minimum(gaps[1:] - min(self.clearance, 0.9 * gaps[0]), _ROOM)
        return room
