"""Queries that vary what stands around the arm, or what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from stride_ros.bench.breadth.jobs import Motion
from stride_ros.bench.breadth.query import BreadthQuery
from stride_ros.bench.breadth.tabletop import DOWN, Tabletop
from stride_ros.bench.breadth.views import CAMERA, BagView, CloudView, View
from stride_ros.bench.sensors import full_octree
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.scene.shapes import Box, Mesh, Shape, Sphere
from stride_ros.scene.surfaces import surface_points
from stride_ros.sim.camera import DepthCamera
from stride_ros.training.problems import in_hand

_TERRAIN_AREA = 2.5  # m², about


def _crossing(tabletop: Tabletop, scene: Scene) -> BreadthQuery:
    return BreadthQuery(scene, Motion(tabletop.request))


def objects(tabletop: Tabletop, count: int, shown: bool = False) -> BreadthQuery:
    return BreadthQuery(tabletop.scene(count), Motion(tabletop.request, shown=shown))


def mesh(tabletop: Tabletop, triangles: int) -> BreadthQuery:
    return _crossing(tabletop, Scene([Obstacle("scan", tabletop.terrain(triangles))]))


def copies(tabletop: Tabletop, count: int, spread: float = 0.0) -> BreadthQuery:
    """A cup of 1,000 triangles in each thing's place, scaled by up to `spread` either way."""
    cup, things = tabletop.cup(1000, Pose()), tabletop.scene(count + 2).obstacles[2:]
    scales = 1 + tabletop.random.uniform(-spread, spread, count)
    cups = [
        Obstacle(thing.name, Mesh(scale * cup.vertices, cup.triangles, thing.shapes[0].pose))
        for thing, scale in zip(things, scales, strict=True)
    ]
    return _crossing(tabletop, Scene([*tabletop.fixtures, *cups]))


def octomap(tabletop: Tabletop, leaves: int) -> BreadthQuery:
    resolution = (_TERRAIN_AREA / leaves) ** 0.5
    points = surface_points([tabletop.terrain(5000)], 3 * leaves, tabletop.random)
    tree = {"id": "OcTree", "resolution": resolution, "data": full_octree(points, resolution, leaves)}
    return _crossing(tabletop, Scene.from_message({"world": {"octomap": {"octomap": tree}}}))


def among_balls(tabletop: Tabletop, count: int) -> Scene:
    """They sink onto the divider from up to 2 m above, and so spare both ends."""
    rows = tabletop.random.uniform((0.45, -0.05, 0.6, -0.4), (0.8, 0.05, 0.9 + count / 50, -0.15), (count, 4))
    balls = [
        Obstacle(f"ball {n}", Sphere(0.04, Pose(place)), velocity=(0, 0, speed))
        for n, (*place, speed) in enumerate(rows.tolist())
    ]
    return Scene([*tabletop.scene().obstacles, *balls])


def moving(tabletop: Tabletop, count: int) -> BreadthQuery:
    return _crossing(tabletop, among_balls(tabletop, count))


def depth_image(tabletop: Tabletop, pixels: int, kind: type[View] = View) -> BreadthQuery:
    """Only the table is declared. A cloud has no smeared edges, since it is taken as clean."""
    size = round((pixels * 4 / 3) ** 0.5), round((pixels * 3 / 4) ** 0.5)
    camera = DepthCamera(*size, 1.2, speckle=0, smear=0 if kind is CloudView else DepthCamera.smear)
    joints = dict(zip(tabletop.robot.joint_names, tabletop.ends[0], strict=True))
    view = kind(camera.image(tabletop.scene(), CAMERA, tabletop.random), joints)
    declared = Scene(tabletop.fixtures[:1], allowed=[(tabletop.robot.base_frame, CLOUD_NAME)])
    return BreadthQuery(declared, Motion(tabletop.request), view)


def cloud(tabletop: Tabletop, points: int) -> BreadthQuery:
    return depth_image(tabletop, points, CloudView)


def bag(tabletop: Tabletop, frames: int) -> BreadthQuery:
    query = depth_image(tabletop, 640 * 480)
    assert query.view
    return replace(query, view=BagView(query.view, frames, tabletop.random))


def _holding(tabletop: Tabletop, shapes: Sequence[Shape]) -> BreadthQuery:
    held = replace(in_hand(tabletop.robot, shapes[0]), shapes=tuple(shapes), weight=0.5)
    return _crossing(tabletop, replace(tabletop.scene(), held=[held]))


def held_boxes(tabletop: Tabletop, count: int) -> BreadthQuery:
    """A row across the hand."""
    sizes = tabletop.random.uniform(0.03, 0.05, (count, 3))
    return _holding(tabletop, [Box(s, Pose((0.02 * (n - count // 2), 0, 0.01))) for n, s in enumerate(sizes)])


def held_cup(tabletop: Tabletop, triangles: int) -> BreadthQuery:
    return _holding(tabletop, [tabletop.cup(triangles, Pose())])


def picked(tabletop: Tabletop, triangles: int) -> BreadthQuery:
    cup, scene = (
        Obstacle("parcel", tabletop.cup(triangles, Pose(tabletop.start_place, DOWN))),
        tabletop.scene(),
    )
    held = HeldObject(
        cup.name, tabletop.robot.tool_link, (), in_hand(tabletop.robot, Box((1, 1, 1))).touch_links
    )
    return BreadthQuery(Scene([*scene.obstacles, cup]), Motion(replace(tabletop.request, held=[held])))


def walled_in(tabletop: Tabletop, timeout: float) -> BreadthQuery:
    """An endless wall between the ends, which all but the hand may pass."""
    wall = Obstacle("wall", Box((4, 0.01, 4)))
    hand = in_hand(tabletop.robot, wall.shapes[0]).touch_links
    allowed = [(link, wall.name) for link in tabletop.robot.geometry if link not in hand]
    return BreadthQuery(Scene([wall], allowed=allowed), Motion(replace(tabletop.request, timeout=timeout)))
