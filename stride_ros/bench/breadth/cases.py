"""What is timed: each feature, at its sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stride_ros.bench.breadth import motions, surroundings, work
from stride_ros.bench.breadth.loops import ChangeOfGoal, Dodging, RunningSkill
from stride_ros.bench.breadth.motions import with_request
from stride_ros.bench.breadth.query import BreadthQuery
from stride_ros.bench.breadth.tabletop import Tabletop
from stride_ros.errors import UnknownName
from stride_ros.planning.constraints import Upright
from stride_ros.planning.goals import JointGoal


@dataclass(frozen=True)
class Feature:
    """A feature to time.

    Attributes:
        name: A format string, with one field for the size.
        make: Builds a query of the given size.
        solvable: False if the right answer, and so the one that is timed, is a refusal.
    """

    name: str
    sizes: Sequence[float | str]
    make: Callable[[Tabletop, Any], BreadthQuery]
    robot: str = "panda"
    solvable: bool = True


# Those that need the same ROS nodes stand together, so that the nodes start once.
FEATURES = (
    Feature("{:,} objects", (10, 100, 1000), surroundings.objects),
    Feature("mesh of {:,} triangles", (1000, 50_000, 500_000), surroundings.mesh),
    Feature("{} copies of a mesh", (30, 300), surroundings.copies),
    Feature("{} scaled copies of a mesh", (30, 300), lambda t, n: surroundings.copies(t, n, 0.3)),
    Feature("OctoMap of {:,} leaves", (20_000, 200_000), surroundings.octomap),
    Feature("{} moving balls", (5, 50), surroundings.moving),
    Feature("held boxes: {}", (1, 10), surroundings.held_boxes),
    Feature("held cup of {:,} triangles", (1000, 10_000), surroundings.held_cup),
    Feature("cup of {:,} triangles, picked up", (1000, 10_000), surroundings.picked),
    Feature("pose goals: {}", (1, 10), motions.poses),
    Feature("start at {} rad/s", (0.2, 2), motions.moving_start),
    Feature("upright to {} rad", (0.1, 0.01), lambda t, tilt: with_request(t, keep=Upright(tilt))),
    Feature("straight moves of {} m", (0.02, 0.2), motions.straight_moves),
    Feature("a line of {} m", (0.02, 0.2), motions.line),
    Feature("speed scaled by {}", (0.1, 0.01), lambda t, scale: with_request(t, velocity_scale=scale)),
    Feature("tool under {} m/s", (0.25, 0.025), lambda t, cap: with_request(t, max_cartesian_speed=cap)),
    Feature("points to pass: {}", (1, 10), motions.via),
    Feature("regions to avoid: {}", (1, 10), motions.avoiding),
    Feature("{} distinct motions", (3, 30), lambda t, best: motions.searching(t, best=best)),
    Feature("poses in the table: {}", (1, 10), lambda t, n: motions.poses(t, n, -0.03), solvable=False),
    Feature("poses out of reach: {}", (1, 10), lambda t, n: motions.poses(t, n, 1.5), solvable=False),
    Feature("no way through, {} s allowed", (0.05, 0.5), surroundings.walled_in, solvable=False),
    Feature("{} blended free moves", (5, 50), lambda t, n: work.waypoints(t, n, "free")),
    Feature("{} blended lines", (5, 50), lambda t, n: work.waypoints(t, n, "line")),
    Feature("pick and place, {} grasps", (50, 500), lambda t, n: work.picks(t, grasps=n)),
    Feature("pick and place, {} times", (10,), work.picks),
    Feature("process path of {:,} poses", (1000, 10_000), lambda t, n: work.process_path(t, 0.4, n)),
    Feature("process path of {} m", (4,), lambda t, length: work.process_path(t, length, 1000)),
    Feature("a page, {:,} objects", (100, 1000), lambda t, n: surroundings.objects(t, n, shown=True)),
    Feature("{:,} plans in bulk", (300, 3000), work.many_plans),
    Feature("{:,} link poses", (10_000, 100_000), lambda t, n: work.in_bulk(t, "link_poses", n)),
    Feature("{:,} collision checks", (10_000, 100_000), lambda t, n: work.in_bulk(t, "collides", n)),
    Feature("{:,} distances", (10_000, 100_000), lambda t, n: work.in_bulk(t, "distances", n)),
    Feature("{:,} IK queries", (1000, 10_000), lambda t, n: work.in_bulk(t, "inverse_kinematics", n)),
    Feature(
        "1,000 IK queries, {:,} objects",
        (100, 1000),
        lambda t, n: work.in_bulk(t, "inverse_kinematics", 1000, n),
    ),
    Feature("bag of {} depth images", (3, 30), surroundings.bag),
    Feature("skill, observations: {}", (1, 10), work.skill_plans),
    Feature(
        "skill for 1 s, {} objects", (10, 100), lambda t, n: BreadthQuery(t.scene(n), RunningSkill(t.random))
    ),
    Feature(
        "Replanner's cycle, {} balls",
        (5, 50),
        lambda t, n: BreadthQuery(surroundings.among_balls(t, n), Dodging(JointGoal(t.ends[1]))),
    ),
    Feature(
        "Replanner's new goal, {:,} objects",
        (100, 1000),
        lambda t, n: BreadthQuery(t.scene(n), ChangeOfGoal(JointGoal(t.ends[1]))),
    ),
    Feature("cloud of {:,} points", (300_000, 3_000_000), surroundings.cloud),
    Feature("depth image of {:,} pixels", (300_000, 3_000_000), surroundings.depth_image),
    Feature("{} recorded routes", (20, 200), motions.routes),
    Feature("objects that a task moves: {}", ("1", "2 to 4"), work.task),
    Feature("FR3, {:,} objects", (10, 100), surroundings.objects, "fr3"),
    Feature("UR5, {:,} objects", (10, 100), surroundings.objects, "ur5"),
    Feature("two arms, {:,} objects", (10, 100), motions.two_arms, "dual_fr3"),
)


def features_matching(*texts: str) -> list[Feature]:
    """The features, with only those sizes whose rows' names hold one of the texts."""
    rows = {each.name.format(size) for each in FEATURES for size in each.sizes}
    if unknown := [text for text in texts if not any(text in row for row in rows)]:
        raise UnknownName("row", unknown[0], [each.name.format(each.sizes[0]) for each in FEATURES])
    chosen = {row for row in rows if any(text in row for text in texts)}
    features = [
        replace(f, sizes=[size for size in f.sizes if f.name.format(size) in chosen]) for f in FEATURES
    ]
    return [feature for feature in features if feature.sizes]
