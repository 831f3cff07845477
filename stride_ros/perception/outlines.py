"""Flying pixels: those that a camera puts between an outline and what lies behind it.

A steep surface also has ranges between its neighbours'. But there each step is like the next, while at an
outline the surfaces on both sides, carried on at their own slopes, fall short of the point.
An image shows that pixel by pixel. For a cloud without rows, the bins of its range image have to do.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.range_image import (
    FARTHEST,
    MOST_TOLERANCE,
    NEAREST,
    DepthView,
    RangeImages,
    image_points,
    least_around,
    range_tolerance,
    valid_points,
)
from stride_ros.perception.voxels import select_rows
from stride_ros.scene.shapes import point_rows
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, bits, first_bit, larger, load, smaller

DOUBTFUL, FLYING = 1, 2
"""A pixel's verdict, if it is not 0. A doubtful one may as well be the rounded edge of a real thing."""

_SUPPORT = 2  # pixels
_SPANS = (1, 1), (1, 2), (2, 1)  # Pixels to the near and to the far surface
_REACH, _FAR_REACH = 2.2, 1.0
"""How many bins' slope may lie between a point and the nearest, or the farthest, of the nine bins about it.
The second is too few, which costs some of what is seen just past an outline, and shrinks nothing."""


def measured_points(
    view: DepthImage | ArrayLike, noise: float, farthest: float
) -> tuple[Floats, Ints | None]:
    """A view's (N, 3) points without holes, and the verdict on each; None if it has no rows.

    The verdict on a point past the `farthest` range that matters may be left at 0.
    """
    if isinstance(view, DepthImage):
        return image_points(view.depth, view.rays, judge_pixels(view.depth, noise, farthest))
    points = point_rows(view)
    if not (isinstance(view, np.ndarray) and view.ndim == 3 and min(view.shape[:2]) > 1):
        return valid_points(points), None
    with np.errstate(over="ignore", invalid="ignore"):
        ranges = np.sqrt(np.einsum("ij,ij->i", points, points))
    valid = (ranges > NEAREST) & (ranges < FARTHEST)
    return select_rows(points, valid), judge_pixels(ranges.reshape(view.shape[:2]), noise, farthest)[valid]


@inline
def _slope(inner: float, outer: float) -> float:
    """The step from a pixel to the next; 0 if that is a hole."""
    return outer - inner if 0 < outer < np.inf else 0.0


@inline
def _verdict(flat: Floats, at: int, towards: int, away: int, step: int, tolerance: float) -> int:
    """Whether a pixel is on neither the surface `towards` steps back nor the one `away` steps on."""
    own, near, far = flat[at], flat[at - towards * step], flat[at + away * step]
    if not 0 < near < own < far < np.inf:
        return 0
    rising = max(-_slope(near, flat[at - (towards + 1) * step]), 0.0)
    onward, spans = _slope(far, flat[at + (away + 1) * step]), towards + away
    is_outline = far - near > 2 * tolerance + spans * (rising + max(onward, 0.0))
    past, short = own - near - towards * rising, far - away * onward - own
    if not (is_outline and min(past, short) > tolerance / 2):
        return 0
    # Two pixels between that are no ramp may be a thin thing.
    is_ramp = spans == 2 or abs(flat[at + (away - towards) * step] - own) > tolerance
    return FLYING if is_ramp and past > towards * tolerance and short > away * tolerance / 2 else DOUBTFUL


@kernel
def judge_pixels(depth: Floats, noise: float, farthest: float) -> Ints:
    """The verdict on each of a (height, width) image's pixels, flat. The smear may be two pixels wide."""
    (rows, columns), flat = depth.shape, depth.reshape(-1)
    verdicts, flying = np.zeros(len(flat), np.uint8), [0][:0]
    for i in range(3, rows - 3 if columns >= WIDTH + 6 else 0):
        for left in range(3, columns - 3, WIDTH):
            first = i * columns + min(left, columns - 3 - WIDTH)
            own = load(flat, first)
            # A floor far away is so noisy that most of its pixels would be suspects.
            in_reach = bits(own < farthest + MOST_TOLERANCE)
            if not in_reach:
                continue
            least = smaller(own * own * (4 * noise), MOST_TOLERANCE)
            for step in -1, 1, -columns, columns:
                near = smaller(load(flat, first - 2 * step), load(flat, first - step))
                far = larger(load(flat, first + 2 * step), load(flat, first + step))
                suspects = bits((smaller(own - near, far - own) * 2.0 > least) & (far - near > least * 2.0))
                suspects &= in_reach
                while suspects:
                    at, suspects = first + first_bit(suspects), suspects & (suspects - 1)
                    tolerance = range_tolerance(noise, flat[at])
                    for towards, away in _SPANS:
                        verdicts[at] = max(verdicts[at], _verdict(flat, at, towards, away, step, tolerance))
                    if verdicts[at] == FLYING:
                        flying.append(at)
    # Where a thing shows beside a nearer one, its edge lies between too. But it hangs together with the rest.
    final = verdicts.copy()
    for at in flying:
        tolerance, support = range_tolerance(noise, flat[at]), 0
        for neighbour in range(9):
            other = at + (neighbour // 3 - 1) * columns + neighbour % 3 - 1
            support += verdicts[other] != FLYING and abs(flat[other] - flat[at]) < tolerance
        final[at] = FLYING if support < _SUPPORT else DOUBTFUL
    return final


@kernel
def flying_points(view: DepthView, images: RangeImages) -> Bools:
    """Which of the points of a cloud without rows are. Behind the arm's outline, no slope excuses one."""
    columns, infinite = view.projection.columns, np.float32(np.inf)
    low = least_around(np.where(images.nearest > 0, images.nearest, infinite), columns)
    high = least_around(-images.farthest, columns)
    lower, higher, arm = (
        least_around(low, columns),
        least_around(high, columns),
        least_around(images.arm, columns),
    )
    for n in range(len(low)):
        near, far = low[n], -high[n]
        low[n] = min(near + range_tolerance(view.noise, near) + _REACH * (near - lower[n]), arm[n])
        high[n] = far - range_tolerance(view.noise, far) - _FAR_REACH * (high[n] - higher[n])
    flying = np.empty(len(view.bins), np.bool_)
    for n in range(len(flying)):
        at = np.uint32(view.bins[n])
        flying[n] = (low[at] < view.ranges[n]) & (view.ranges[n] < high[at])
    return flying
