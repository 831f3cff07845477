"""A scene that is packed from the one before it, and meshes that many shapes share."""

import tracemalloc

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from stride_ros import Box, Cylinder, Mesh, Obstacle, Pose, Scene
from stride_ros.collision import surroundings
from stride_ros.collision.surroundings import PackingTerms, pack_obstacles
from stride_ros.perception.offsets import surface_offsets
from stride_ros.scene.differences import changed_keys, changed_spans
from stride_ros.scene.meshes import ABOUT_ORIGIN
from stride_ros.scene.packed import pack

BALLS = [trimesh.creation.icosphere(1, radius) for radius in (0.02, 0.021, 0.05)]
RULES = Scene(allowed=[("hand", f"thing {n}") for n in range(0, 400, 7)]).allowed_collisions
TERMS = PackingTerms(("base", "hand"), frozenset(["thing 3", "thing 130"]), ABOUT_ORIGIN, RULES)


def thing(number, random):
    def shape():
        pose, kind = Pose(random.uniform(-1, 1, 3), random.normal(size=4)), random.integers(40)
        if kind < len(BALLS):
            return Mesh(BALLS[kind].vertices, BALLS[kind].faces, pose)
        return Box(random.uniform(0.01, 0.1, 3), pose) if kind % 2 else Cylinder(0.02, 0.1, pose)

    motion = {"velocity": (0.1, 0, 0), "age": 0.5} if random.random() < 0.1 else {}
    return Obstacle(f"thing {number}", [shape() for _ in range(random.integers(1, 4))], **motion)


def as_kernels_read_it(packed):
    world, shapes = packed.world, packed.world.shapes
    meshes = [
        (
            world.cells[row["first_cell"] :][: int(row["grid_counts"].prod())].tobytes(),
            world.triangles[row["first_triangle"] :][: row["triangle_count"]].tobytes(),
            world.nodes[row["first_triangle"] :][: row["triangle_count"]].tobytes(),
        )
        for row in shapes
    ]
    rows = [shapes[name].tobytes() for name in shapes.dtype.names if not name.startswith("first")]
    arrays = world.bounds, packed.checked_pairs, world.cells, world.triangles
    layouts = [(array.shape, array.dtype, array.flags.c_contiguous) for array in arrays]
    return rows, meshes, layouts, *(array.tobytes() for array in arrays[:2]), packed.names, packed.shapes


def test_any_series_of_edits_packs_as_the_scene_would_from_nothing():
    random = np.random.default_rng(0)
    things, numbers = [thing(n, random) for n in range(120)], iter(range(120, 1000))
    for _ in range(60):
        for _ in range(random.integers(4)):
            at, edit = random.integers(len(things) + 1), random.integers(4)
            if edit == 0:
                things.insert(at, thing(next(numbers), random))
            elif edit == 1:
                del things[at : at + 2]
            else:
                things[at - 1] = thing(things[at - 1].name.split()[1], random)
        whole = pack_obstacles(tuple(things), TERMS, lambda item: item.shapes)
        assert as_kernels_read_it(pack_obstacles(tuple(things), TERMS)) == as_kernels_read_it(whole)


def test_only_the_changed_obstacle_is_packed(monkeypatch):
    random, counts, real = np.random.default_rng(1), [], surroundings.pack_shapes
    things, box = [thing(n, random) for n in range(300)], Obstacle("box", Box((1, 1, 1)))
    first = pack_obstacles(tuple(things), TERMS).world
    monkeypatch.setattr(surroundings, "pack_shapes", lambda s, w: counts.append(len(s)) or real(s, w))
    for edited in [*things, box], [box, *things[1:], box], [box, *things[2:], box]:
        assert pack_obstacles(tuple(edited), TERMS).world.triangles is first.triangles
    assert counts == [1, 1, 0]


@pytest.mark.parametrize("seed", range(20))
def test_differences_miss_nothing(seed):
    random = np.random.default_rng(seed)
    old = [str(n) for n in random.integers(3, size=random.integers(100))]
    new = [x for item in old for x in ([item] if random.random() < 0.95 else ["9"] * random.integers(3))]
    patched = list(old)
    for span in reversed(changed_spans(old, new)):
        patched[span.old] = new[span.new]
    assert patched == new
    before, after = dict(enumerate(old)), dict(enumerate(new))
    assert {key for key, _ in before.items() ^ after.items()} <= set(changed_keys(before, after))


def test_copies_of_a_mesh_share_one_index_and_scaled_ones_a_few_grids():
    ring = trimesh.creation.torus(0.04, 0.01, major_sections=12, minor_sections=6)
    one = pack([Mesh(ring.vertices, ring.faces)])
    copies = pack([Mesh(ring.vertices.tolist(), ring.faces.tolist(), Pose((n, 1, 0))) for n in range(50)])
    assert (len(copies.cells), len(copies.triangles)) == (len(one.cells), len(one.triangles))
    scaled = pack([Mesh(s * ring.vertices, ring.faces, Pose((0, 1, 0))) for s in np.linspace(0.6, 1.5, 50)])
    assert len(set(scaled.shapes["first_cell"])) <= 4


def test_each_copy_is_where_its_own_pose_and_scale_put_it():
    cube, random = trimesh.creation.box((0.1, 0.06, 0.08)), np.random.default_rng(0)
    scales = np.repeat(random.uniform(0.5, 2, 80), 2)
    poses = [Pose((n % 16, 1 + n // 16, 0), random.normal(size=4)) for n in range(len(scales))]
    world = pack(
        [Mesh(s * (cube.vertices + 0.01), cube.faces, p) for s, p in zip(scales, poses, strict=True)]
    )
    for scale, pose in zip(scales, poses, strict=True):
        local = random.uniform(-1, 1, (200, 3)) * (scale * cube.extents / 2 + 0.03)
        true = np.linalg.norm(np.maximum(abs(local) - scale * cube.extents / 2, 0), axis=1)
        points = Rotation.from_quat(pose.quat_xyzw).apply(local + 0.01 * scale) + pose.position
        found = surface_offsets(points.astype(np.float32, order="C"), world, 0.06)[1]
        np.testing.assert_allclose(abs(found[true > 0]), true[true > 0], atol=1e-5)


def test_scaled_copies_hold_their_triangles_once_however_they_were_packed():
    ball, random = trimesh.creation.icosphere(2, 0.05), np.random.default_rng(0)
    scales = random.uniform(0.9, 1.1, 200)
    tracemalloc.start()
    copies = [Obstacle(f"{n}", Mesh(s * ball.vertices, ball.faces)) for n, s in enumerate(scales)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    pack_obstacles(copies[:150], TERMS)
    world = pack_obstacles(copies[50:], TERMS).world
    assert held < world.triangles.nbytes + world.nodes.nbytes
    for scale, row in zip(scales[50:], world.shapes, strict=True):
        leaves = world.triangles[row["first_triangle"] :][: row["triangle_count"]]
        np.testing.assert_allclose(np.linalg.norm(leaves, axis=2), 0.05 * scale, rtol=1e-6)
        np.testing.assert_allclose(world.nodes[row["first_triangle"] + 1, 1], 0.05 * scale, rtol=1e-5)


def test_a_mesh_that_differs_in_one_number_is_its_own():
    ball = BALLS[0]
    bumped, turned = ball.vertices.copy(), ball.faces.copy()
    first = Mesh(bumped, turned)
    bumped[0, 0] += 1e-6
    turned[0, 0] = turned[-1, 0]
    for vertices, faces in (bumped, ball.faces), (ball.vertices, turned), (ball.vertices, ball.faces):
        mesh = Mesh(vertices, faces)
        leaves = (mesh.index.tree.triangles + mesh.index.centre).reshape(-1, 1, 9)
        assert abs(leaves - vertices[faces].reshape(-1, 9)).max(axis=2).min(axis=0).max() < 1e-8
    assert mesh.index is first.index
