"""The scene's publisher and subscriber, over DDS in one process."""

import threading
import time
from dataclasses import fields, replace

import numpy as np
import pytest
from ros_nodes import PATIENCE, Graph
from stride_interfaces.msg import MapStatus, SceneUpdate

from stride_ros import Box, Cloud, Cone, Cylinder, HeldObject, Mesh, Obstacle, Plane, Pose, Scene, Sphere
from stride_ros.errors import StaleCloud, StaleScene
from stride_ros.nodes.scene.decoder import SceneDecoder
from stride_ros.nodes.scene.encoder import SceneEncoder
from stride_ros.nodes.scene.publisher import ScenePublisher
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.nodes.scene.topics import UPDATE_QOS, UPDATES
from stride_ros.scene.live.tracker import ObstacleMotion
from stride_ros.scene.shapes import moved

UP = Pose((0, 0, 1))
MESH = Mesh(np.vstack([np.eye(3), np.zeros(3)]) / 10, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]], UP)
SOLIDS = Box((1, 2, 3), UP), Sphere(0.1, UP), Cylinder(0.1, 0.2, UP), Cone(0.3, 0.4, UP), Plane(UP)
SHELF, PART = Obstacle("shelf", SOLIDS), HeldObject("part", "hand", SOLIDS[0], ["finger"], 0.5)
CELL = Scene(
    [SHELF, Obstacle("wedge", MESH)],
    [PART],
    allowed=[("shelf", "part")],
    forbidden=[("shelf", "hand")],
    contact_defaults={"hand": True},
    joints={"elbow": 0.5},
    frames={"bench": UP},
    anchored_frames={"tip": ("hand", UP)},
)


@pytest.fixture
def graph():
    with Graph() as graph:
        yield graph


def received(graph, subscriber, version):
    graph.until(lambda: subscriber.latest and subscriber.latest.version == version)
    return subscriber.latest


def refusal(subscriber):
    try:
        subscriber.current(600, max_backlog=0.125)
    except StaleScene as error:
        return str(error)
    return ""


def test_a_late_subscriber_gets_every_part_and_indexes_nothing(graph, monkeypatch):
    cloud, scene = (
        Cloud(np.random.default_rng(0).random((500, 3)), 0.004),
        replace(CELL, held=[PART, HeldObject("tool", "hand", MESH)]),
    )
    version = ScenePublisher(graph.node).publish(scene, cloud=cloud)
    for name in "index_mesh", "index_cloud", "convex_parts":
        for module in "shapes", "mesh_geometry":
            monkeypatch.setattr(f"stride_ros.scene.{module}.{name}", None, raising=False)
    snapshot = received(graph, SceneSubscriber(graph.node), version)
    shelf, wedge, seen = snapshot.scene.obstacles
    assert (shelf, snapshot.scene.held[0], snapshot.declared.obstacles) == (SHELF, PART, (shelf, wedge))
    for key in "allowed_collisions", "joints", "frames", "anchored_frames":
        assert getattr(snapshot.scene, key) == getattr(scene, key)
    for copy, original in (wedge.shapes[0], MESH), (seen.shapes[0], cloud):
        assert copy.pose == original.pose
        assert copy.index is not original.index
        for key in "triangles", "nodes":
            np.testing.assert_array_equal(getattr(copy.index.tree, key), getattr(original.index.tree, key))
        for key in {part.name for part in fields(original.index)} - {"tree"}:
            value = getattr(original.index, key)
            np.testing.assert_allclose(getattr(copy.index, key), value, atol=0.002 * (key == "grid"))
    np.testing.assert_array_equal(snapshot.scene.held[1].shapes[0].convex_parts, MESH.convex_parts)
    objects_only = received(graph, SceneSubscriber(graph.node, cloud=False), version)
    assert objects_only.scene is objects_only.declared


def test_only_what_has_changed_is_sent(graph):
    boxes = [Obstacle(f"box {n}", Box((1, 1, 1), Pose((n, 0, 0)))) for n in range(1000)]
    publisher, subscriber = ScenePublisher(graph.node), SceneSubscriber(graph.node)
    cloud = Cloud([[0, 0, 2]])
    version = publisher.publish(Scene([*boxes, Obstacle("wedge", MESH)]), cloud=cloud)
    first = received(graph, subscriber, version)
    with graph.listening(SceneUpdate, UPDATES, UPDATE_QOS) as updates:
        graph.until(lambda: updates and updates[-1].base_version)
        version = publisher.publish(Scene([*boxes[1:], Obstacle("wedge", moved(MESH, UP))]), cloud=cloud)
        graph.until(lambda: updates[-1].version == version)
    (update,) = [item for item in updates if item.base_version == first.version != item.version]
    assert [(item.name, item.removed) for item in update.changes] == [("box 0", True), ("wedge", False)]
    assert not (update.meshes or update.cloud)
    second = received(graph, subscriber, version)
    assert second.scene.obstacles[0] is first.scene.obstacles[1]
    assert second.scene.obstacles[-2].shapes[0].pose.position == (0, 0, 2)


def test_any_series_of_edits_reaches_the_copy_and_leaves_no_mesh_behind():
    random, encoder, decoder, items, motions = (
        np.random.default_rng(0),
        SceneEncoder(),
        SceneDecoder(),
        {},
        {},
    )

    def described(scene):
        forms = {x.name: (x.shapes[0].pose, x.shapes[0].vertices.tobytes()) for x in scene.obstacles}
        return forms, scene.frames

    for _ in range(150):
        for name in map(str, random.integers(60, size=random.integers(4))):
            items.pop(name, None) if random.random() < 0.3 else items.update(
                {name: scaled_wedge(name, random)}
            )
        scene = Scene(items.values(), frames={x.name: x.shapes[0].pose for x in items.values()})
        motions = {name: motion for name, motion in motions.items() if motion.obstacle is items.get(name)}
        if items and random.random() < 0.5:
            name = list(items)[random.integers(len(items))]
            if not motions.pop(name, None):
                motions[name] = ObstacleMotion(items[name], (0.1, 0.0, 0.0), 0.0, 1.0)
        decoder.apply(*encoder.encode(scene, motions))
        assert described(decoder.scene()) == described(scene) and decoder.motions.keys() == motions.keys()
    assert sum(bool(mesh.grid) for mesh in encoder.meshes.values()) == 1 < len(encoder.meshes) - 1
    decoder.apply(*encoder.encode(Scene(), {}))
    assert not (encoder.meshes or decoder.meshes or decoder.motions)


def scaled_wedge(name, random):
    scale, pose = random.choice([0.9, 1, 1.1, 1.2]), Pose(random.random(3))
    return Obstacle(name, Mesh(scale * MESH.vertices, MESH.triangles, pose))


def test_a_missed_update_is_noticed_and_made_up_for(graph):
    problems = []
    publisher = ScenePublisher(graph.node)
    subscriber = SceneSubscriber(graph.node, prepare=lambda _: problems.append(subscriber.problem))
    received(graph, subscriber, publisher.publish(Scene()))
    for n in range(2 * UPDATE_QOS.depth):  # Nothing spins meanwhile, so the subscriber's queue overflows.
        version = publisher.publish(Scene([Obstacle(f"ball {k}", Sphere(1)) for k in range(n + 1)]))
    assert len(received(graph, subscriber, version).scene.obstacles) == 2 * UPDATE_QOS.depth
    assert "missed" in problems[-1] and subscriber.current(60)


def test_heartbeats_vouch_only_for_what_has_been_applied_and_seen(graph):
    applied = [time.monotonic() - 100]
    publisher = ScenePublisher(graph.node, max_cloud_age=50, progress=lambda: (applied[0], ""))
    subscriber = SceneSubscriber(graph.node)
    seen = MapStatus(cameras=["front"], stamps=[time.time()])
    received(graph, subscriber, publisher.publish(Scene(), map_status=seen))
    with pytest.raises(StaleScene, match="not confirmed"):
        subscriber.current(90)
    applied[0] = time.monotonic()
    received(graph, subscriber, publisher.publish(CELL, map_status=seen))
    assert subscriber.current(90)
    seen = MapStatus(cameras=["front"], stamps=[time.time() - 100])
    received(graph, subscriber, publisher.publish(Scene(), map_status=seen))
    with pytest.raises(StaleCloud, match="front"):
        subscriber.current(90)


def test_a_server_that_cannot_empty_its_queues_is_behind_long_before_its_scene_is_old(graph):
    """Its thread may be starved, or waiting for a frame, and so use no processor time."""
    stuck = []
    publisher = ScenePublisher(graph.node, progress=lambda: (min([*stuck, time.monotonic()]), ""))
    subscriber = SceneSubscriber(graph.node)
    received(graph, subscriber, publisher.publish(Scene()))
    stuck.append(time.monotonic())
    graph.until(lambda: "planner_node is" in refusal(subscriber))
    assert subscriber.current(600)
    stuck.clear()
    graph.until(lambda: not refusal(subscriber))


def test_a_copy_is_behind_while_a_change_waits_to_be_decoded(graph):
    go_on = threading.Event()
    publisher = ScenePublisher(graph.node)
    subscriber = SceneSubscriber(graph.node, prepare=lambda scene: scene.obstacles and go_on.wait(PATIENCE))
    received(graph, subscriber, publisher.publish(Scene()))
    version = publisher.publish(CELL)
    graph.until(lambda: "this node is" in refusal(subscriber))
    go_on.set()
    received(graph, subscriber, version)
    graph.until(lambda: not refusal(subscriber))


@pytest.mark.parametrize(
    ("edits", "name"),
    [
        ({"obstacles": [SHELF, Obstacle("wedge", moved(MESH, UP))]}, "wedge"),
        ({"obstacles": [*CELL.obstacles, Obstacle("ball", Sphere(1))]}, "ball"),
        ({"obstacles": [SHELF]}, "wedge"),
        ({"held": [PART, HeldObject("cup", "hand", Sphere(0.1))]}, "cup"),
        ({"allowed": []}, "allowed collisions"),
        ({"frames": {"bench": Pose()}}, "bench"),
        ({}, ""),
    ],
)
def test_a_restart_is_refused_until_what_it_changed_is_given_again(graph, edits, name):
    edited, subscriber = replace(CELL, **edits), SceneSubscriber(graph.node, check_restarts=True)
    received(graph, subscriber, ScenePublisher(graph.node).publish(edited))
    restarted = ScenePublisher(graph.node)
    received(graph, subscriber, restarted.publish(CELL))
    assert name in subscriber.problem and bool(name) == bool(subscriber.problem)
    received(graph, subscriber, restarted.publish(edited))
    assert subscriber.current(60)
