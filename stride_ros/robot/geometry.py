"""A link's collision model."""

from dataclasses import dataclass

from stride_ros.arrays import Floats


@dataclass(frozen=True, eq=False)
class LinkGeometry:
    """A link's shape in its own frame.

    `hulls` are convex parts, each as (n, 3) vertices, whose union encloses the link: they decide safety.
    `spheres` (m, 4), centres and radii, only approximate it, for the optimiser's cost.
    """

    hulls: tuple[Floats, ...]
    spheres: Floats
