"""The pads of a gripper's fingers, found among the corners of its links."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats, Ints

SAME = 0.002
"""Pads this near each other are shut, and a tool link this near a place is there [m]."""
PALM = ""
"""Among the fingers' links: all that does not move, which may be the jaw opposite a single finger."""

_PAD = 0.015  # [m] A pad is what lies this near the end of its finger.
_GRASP_DEPTH = 0.01  # [m] An object is held this far behind the fingers' ends.

Points = Mapping[str, Floats]
"""The (n, 3) corners of each link, in the tool link's frame."""


@dataclass(frozen=True)
class Jaws:
    """Two opposite sets of pads, each as the indices of its corners by link. `across` leads to the second."""

    sides: tuple[dict[str, Ints], dict[str, Ints]]
    across: Floats

    @classmethod
    def find(cls, points: Points, forward: Floats) -> Jaws:
        heights = {link: corners @ forward for link, corners in points.items()}
        reach = max(height.max() for link, height in heights.items() if link != PALM)
        tips = [link for link, height in heights.items() if height.max() > reach - _PAD and link != PALM]
        if len(tips) == 1 and PALM in heights:
            tips.append(PALM)
        pads: dict[str, Ints] = {
            link: np.flatnonzero(heights[link] > heights[link].max() - _PAD) for link in tips
        }
        places = np.array([middle(points[link][pad]) for link, pad in pads.items()])
        across = np.linalg.svd(places - places.mean(axis=0))[2][0]
        beyond = dict(zip(pads, (places - places.mean(axis=0)) @ across > 0, strict=True))
        near, far = ({link: pads[link] for link in pads if beyond[link] == side} for side in (False, True))
        return cls((near, far or near), across)

    def spread(self, points: Points) -> Floats:
        """From the middle of one jaw to that of the other."""
        near, far = (np.mean([points[link].mean(axis=0) for link in side], axis=0) for side in self.sides)
        return np.asarray(far - near)

    def gap(self, points: Points) -> float:
        near, far = self._pads(points)
        return float((far @ self.across).min() - (near @ self.across).max())

    def centre(self, points: Points, axes: Floats) -> Floats:
        """Where an object is held: at the tool link if that is between the pads."""
        near, far = self._pads(points)
        between = ((far @ self.across).min() + (near @ self.across).max()) / 2 * (self.across @ axes[:, 1])
        pads = np.concatenate([near, far]) @ axes
        aside, tip = middle(pads)[0], pads[:, 2].max()
        if max(abs(aside), abs(between)) < SAME and 0 < tip < 3 * _GRASP_DEPTH:
            return np.zeros(3)
        return np.asarray(axes @ np.array([aside, between, tip - _GRASP_DEPTH]))

    def _pads(self, points: Points) -> list[Floats]:
        return [np.concatenate([points[link][pad] for link, pad in side.items()]) for side in self.sides]


def middle(points: Floats) -> Floats:
    """Of the box about (n, 3) points."""
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)
