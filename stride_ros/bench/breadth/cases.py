"""What is timed: each feature, at its sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stride_ros.arrays import Floats
from stride_ros.bench.breadth.tabletop import DOWN, Tabletop
from stride_ros.bench.tasks.problems import ProblemGenerator
from stride_ros.errors import UnknownName
from stride_ros.formats.files.fields import Message
from stride_ros.locations import DATA
from stride_ros.planning.constraints import Line, Upright
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.scene.shapes import Box, Shape
from stride_ros.sim.camera import DepthCamera, looking_at
from stride_ros.tasks.task import Task
from stride_ros.training.problems import in_hand

CAMERA = looking_at((1.2, 0.3, 1.2), (0.4, 0, 0.1))
TASK_FILE = DATA / "examples/drawer_shelf/task.yaml"


@dataclass(frozen=True)
class BreadthQuery:
    """One request. `view` is what a camera at `CAMERA` sees, and `objectives` are Objective messages.

    A `task_goal`, for `TASK_FILE`, takes the place of the request.
    """

    scene: Scene
    request: Request
    view: Floats | None = None
    objectives: Sequence[Message] = ()
    best: int = 1
    task_goal: str = ""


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


def _with_request(tabletop: Tabletop, **fields: Any) -> BreadthQuery:
    return BreadthQuery(tabletop.scene(), replace(tabletop.request, **fields))


def _objects(tabletop: Tabletop, count: int) -> BreadthQuery:
    return BreadthQuery(tabletop.scene(count), tabletop.request)


def _mesh(tabletop: Tabletop, triangles: int) -> BreadthQuery:
    return BreadthQuery(Scene([Obstacle("scan", tabletop.terrain(triangles))]), tabletop.request)


def _cloud(tabletop: Tabletop, points: int) -> BreadthQuery:
    camera = DepthCamera(round((points * 4 / 3) ** 0.5), round((points * 3 / 4) ** 0.5), 1.2, speckle=0)
    view = camera.render(tabletop.scene(), CAMERA, tabletop.random)
    standing = [(tabletop.robot.base_frame, CLOUD_NAME)]
    return BreadthQuery(Scene(tabletop.fixtures[:1], allowed=standing), tabletop.request, view)


def _holding(tabletop: Tabletop, shapes: Sequence[Shape]) -> BreadthQuery:
    held = replace(in_hand(tabletop.robot, shapes[0]), shapes=tuple(shapes), weight=0.5)
    return BreadthQuery(replace(tabletop.scene(), held=[held]), tabletop.request)


def _held_boxes(tabletop: Tabletop, count: int) -> BreadthQuery:
    """A row across the hand."""
    sizes = tabletop.random.uniform(0.03, 0.05, (count, 3))
    return _holding(tabletop, [Box(s, Pose((0.02 * (n - count // 2), 0, 0.01))) for n, s in enumerate(sizes)])


def _picked(tabletop: Tabletop, triangles: int) -> BreadthQuery:
    cup, scene = Obstacle("parcel", tabletop.cup(triangles, Pose(tabletop.places[0], DOWN))), tabletop.scene()
    held = HeldObject(
        cup.name, tabletop.robot.tool_link, (), in_hand(tabletop.robot, Box((1, 1, 1))).touch_links
    )
    return BreadthQuery(Scene([*scene.obstacles, cup]), replace(tabletop.request, held=[held]))


def _via(tabletop: Tabletop, count: int) -> BreadthQuery:
    points = tabletop.random.uniform((0.3, -0.3, 0.55), (0.5, 0.3, 0.7), (count, 3)).tolist()
    return replace(_with_request(tabletop), objectives=[{"name": "pass_through", "points": points}])


def _avoiding(tabletop: Tabletop, count: int) -> BreadthQuery:
    places = tabletop.random.uniform((0.5, -0.3, 0.5), (0.7, 0.3, 0.8), (count, 3)).tolist()
    balls = {"primitives": [{"type": 2, "dimensions": [0.05]}] * count}
    entry = {"name": "keep_away", **balls, "primitive_poses": [{"position": place} for place in places]}
    return replace(_with_request(tabletop), objectives=[entry])


def _poses(tabletop: Tabletop, count: int, height: float | None = None) -> BreadthQuery:
    places = [tabletop.place() for _ in range(count)]
    return _with_request(tabletop, goal=[PoseGoal((x, y, height or z), DOWN) for x, y, z in places])


def _walled_in(tabletop: Tabletop, timeout: float) -> BreadthQuery:
    """An endless wall between the ends, which all but the hand may pass."""
    wall = Obstacle("wall", Box((4, 0.01, 4)))
    hand = in_hand(tabletop.robot, wall.shapes[0]).touch_links
    allowed = [(link, wall.name) for link in tabletop.robot.geometry if link not in hand]
    return BreadthQuery(Scene([wall], allowed=allowed), replace(tabletop.request, timeout=timeout))


def _task(tabletop: Tabletop, objects: str) -> BreadthQuery:
    task = Task.load(TASK_FILE)
    problems = ProblemGenerator(task, GripperModel(tabletop.robot))
    if objects == "1":
        jobs = (problems.demonstrations(1, tabletop.random)[0].states for _ in range(100))
        start, *_, end = next(states for states in jobs if len(states) > 2)
        goal = task.named(end)
    else:
        start, goal, _ = problems.episode(tabletop.random)
    text = ", ".join(f"{name}: {place}" for name, place in goal.items())
    return BreadthQuery(task.arranged(task.named(start)), tabletop.request, task_goal=text)


FEATURES = (
    Feature("{:,} objects", (10, 100, 1000), _objects),
    Feature("FR3, {:,} objects", (10, 100), _objects, "fr3"),
    Feature("UR5, {:,} objects", (10, 100), _objects, "ur5"),
    Feature("mesh of {:,} triangles", (1000, 50_000, 500_000), _mesh),
    Feature("cloud of {:,} points", (300_000, 3_000_000), _cloud),
    Feature("held boxes: {}", (1, 10), _held_boxes),
    Feature("held cup of {:,} triangles", (1000, 10_000), lambda s, n: _holding(s, [s.cup(n, Pose())])),
    Feature("cup of {:,} triangles, picked up", (1000, 10_000), _picked),
    Feature("pose goals: {}", (1, 10), _poses),
    Feature("upright to {} rad", (0.1, 0.01), lambda s, tilt: _with_request(s, keep=Upright(tilt))),
    Feature(
        "straight moves of {} m",
        (0.02, 0.2),
        lambda s, way: _with_request(s, retreat=Line((0, 0, way)), approach=Line((0, 0, -way))),
    ),
    Feature("speed scaled by {}", (0.1, 0.01), lambda s, scale: _with_request(s, velocity_scale=scale)),
    Feature("points to pass: {}", (1, 10), _via),
    Feature("regions to avoid: {}", (1, 10), _avoiding),
    Feature("{} distinct motions", (3, 30), lambda s, best: replace(_with_request(s), best=best)),
    Feature("objects that a task moves: {}", ("1", "2 to 4"), _task),
    Feature("poses in the table: {}", (1, 10), lambda s, n: _poses(s, n, -0.03), solvable=False),
    Feature("poses out of reach: {}", (1, 10), lambda s, n: _poses(s, n, 1.5), solvable=False),
    Feature("no way through, {} s allowed", (0.05, 0.5), _walled_in, solvable=False),
)


def features_matching(text: str) -> list[Feature]:
    """The features whose names hold the text."""
    if not (features := [feature for feature in FEATURES if text in feature.name]):
        raise UnknownName("feature", text, [feature.name.format(feature.sizes[0]) for feature in FEATURES])
    return features
