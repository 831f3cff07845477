"""A link's collision model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints


class Pieces(NamedTuple):
    """A tree of convex pieces below one hull, in depth-first order. Its leaves enclose what the hull does.

    Attributes:
        corners: (n, 3) those of every piece, one piece after another.
        sizes: How many corners each piece has.
        descendants: How many of the pieces that follow each one lie below it.
    """

    corners: Floats
    sizes: Ints
    descendants: Ints


NO_PIECES = Pieces(np.zeros((0, 3)), np.zeros(0, int), np.zeros(0, int))


@dataclass(frozen=True, eq=False)
class LinkGeometry:
    """A link's shape in its own frame.

    `hulls` are convex parts, each as (n, 3) vertices, whose union encloses the link: they decide safety.
    Where one is too close to something, its `pieces` are tried, which enclose the link more tightly.
    `spheres` (m, 4), centres and radii, only approximate it, for the optimiser's cost.
    """

    hulls: tuple[Floats, ...]
    spheres: Floats
    pieces: tuple[Pieces, ...]
