"""The oracle's bounds on distances and on how fast they change, from a box about each solid."""

import numpy as np
from numba import njit


class BoxPairs:
    def __init__(self, pairs):
        self.pairs, solids = pairs, {id(part): part for pair in pairs for part in pair}
        numbers = {key: n for n, key in enumerate(solids)}
        self.numbers = np.array([numbers[id(part)] for pair in pairs for part in pair], int).reshape(-1, 2)
        self.joints = np.array([part.joint for part in solids.values()], int)
        self.boxes = np.array([part.box for part in solids.values()]).reshape(-1, 4, 4)

    def within(self, frames, gaps):
        """(pairs, N): whether each pair may be within its gap at (N, joints, 4, 4) frames."""
        return _within(
            _by_joint(frames), self.joints, self.boxes, self.numbers, np.full(len(self.pairs), gaps, float)
        )


def relative(frames, first, second, samples):
    """The (N, 4, 4) poses of `second` in the frame of `first`, and how far their gap can have changed."""
    solids = [(_by_joint(frames)[part.joint], part.pose.homogeneous) for part in (first, second)]
    poses = _relative(*solids[0], *solids[1], samples)
    return poses, _travel(poses, first.bounds, second.bounds)


def _by_joint(frames):
    return np.ascontiguousarray(frames.swapaxes(0, 1))


@njit(cache=True)
def _relative(outer, outer_pose, inner, inner_pose, samples):
    poses, a, b = np.zeros((len(samples), 4, 4)), np.empty((3, 4)), np.empty((3, 4))
    for row in range(len(samples)):
        _place(outer[samples[row]], outer_pose, a)
        _place(inner[samples[row]], inner_pose, b)
        for j in range(4):
            for i in range(3):
                for k in range(3):
                    poses[row, i, j] += a[k, i] * (b[k, j] - a[k, 3] * (j == 3))
        poses[row, 3, 3] = 1
    return poses


@njit(cache=True, inline="always")
def _place(frame, pose, out):
    for i in range(3):
        for j in range(4):
            out[i, j] = frame[i, 0] * pose[0, j] + frame[i, 1] * pose[1, j] + frame[i, 2] * pose[2, j]
        out[i, 3] += frame[i, 3]


@njit(cache=True)
def _travel(poses, first, second):
    """In each step, the lesser of how far a corner of either (2, 3) box moves as the other sees it."""
    travel, step = np.zeros(len(poses)), np.empty((2, 3, 4))
    for n in range(1, len(poses)):
        now, then = poses[n], poses[n - 1]
        for i in range(3):
            step[0, i, 3], step[1, i, 3] = 0.0, now[i, 3] - then[i, 3]
            for k in range(3):
                step[0, k, i] = step[1, i, k] = now[i, k] - then[i, k]
                step[0, i, 3] += then[k, i] * then[k, 3] - now[k, i] * now[k, 3]
        least = np.inf
        for side in range(2):
            box, most = second if side else first, 0.0
            for corner in range(8):
                x, y, z, squares = box[corner & 1, 0], box[corner >> 1 & 1, 1], box[corner >> 2, 2], 0.0
                for i in range(3):
                    moved = (
                        step[side, i, 0] * x + step[side, i, 1] * y + step[side, i, 2] * z + step[side, i, 3]
                    )
                    squares += moved * moved
                most = max(most, squares)
            least = min(least, most)
        travel[n] = travel[n - 1] + np.sqrt(least)
    return travel


@njit(cache=True)
def _within(frames, joints, boxes, pairs, gaps):
    count = frames.shape[1]
    near, placed = np.zeros((len(pairs), count), np.bool_), np.zeros((2, 3, 4))
    travel = np.zeros((len(boxes), count))  # No point of a box has gone further by then.
    for b in range(len(boxes)):
        frame, box = frames[joints[b]], boxes[b]
        radius = (box[3, 0] ** 2 + box[3, 1] ** 2 + box[3, 2] ** 2) ** 0.5
        for n in range(1, count):
            shift = turn = 0.0
            for i in range(3):
                step = frame[n, i, 3] - frame[n - 1, i, 3]
                for k in range(3):
                    change = frame[n, i, k] - frame[n - 1, i, k]
                    step, turn = step + change * box[k, 3], turn + change * change
                shift += step * step
            travel[b, n] = travel[b, n - 1] + np.sqrt(shift) + radius * np.sqrt(turn / 2)
    for p in range(len(pairs)):
        a, b, clear_until = pairs[p, 0], pairs[p, 1], -1.0
        for n in range(count):
            if travel[a, n] + travel[b, n] < clear_until:
                continue
            for side in range(2):
                _place(frames[joints[pairs[p, side]], n], boxes[pairs[p, side]], placed[side])
            bound = 0.0
            for side in range(2):  # The other box, enclosed by one along this one's axes.
                own, other, squares = pairs[p, side], pairs[p, 1 - side], 0.0
                for axis in range(3):
                    outside = -boxes[own, 3, axis]
                    for j in range(4):
                        along = 0.0
                        for i in range(3):
                            column = placed[1 - side, i, j] - placed[side, i, 3] * (j == 3)
                            along += placed[side, i, axis] * column
                        outside += abs(along) * (1.0 if j == 3 else -boxes[other, 3, j])
                    squares += max(outside, 0.0) ** 2
                bound = max(bound, np.sqrt(squares))
            spare = bound - boxes[a, 3, 3] - boxes[b, 3, 3] - gaps[p]
            near[p, n], clear_until = spare <= 0, travel[a, n] + travel[b, n] + spare
    return near
