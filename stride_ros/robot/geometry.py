"""A link's collision model, and the functions that make one from any shape."""

from dataclasses import dataclass

from stride_ros.arrays import Floats
from stride_ros.robot.decomposition import convex_parts
from stride_ros.robot.hulls import box_hull, cone_hull, cylinder_hull, sphere_hull
from stride_ros.robot.spheres import fit_spheres

__all__ = [
    "LinkGeometry",
    "box_hull",
    "cone_hull",
    "convex_parts",
    "cylinder_hull",
    "fit_spheres",
    "sphere_hull",
]


@dataclass(frozen=True, eq=False)
class LinkGeometry:
    """A link's shape in its own frame.

    `hulls` are convex parts, each as (n, 3) vertices, whose union encloses the link: they decide safety.
    `spheres` (m, 4), centres and radii, only approximate it, for the optimiser's cost.
    """

    hulls: tuple[Floats, ...]
    spheres: Floats
