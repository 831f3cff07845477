"""The processor time and memory that scenes take before a plan. docs/figures.md says how to run it.

The arguments are `copies`, `limits` or `held`, and for the last any mesh files, which are scaled to 10 cm.
"""

import gc
import json
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import trimesh

from stride_ros import Box, HeldObject, JointGoal, Mesh, Obstacle, Planner, Pose, Request, Robot, Scene
from stride_ros.bench.breadth.tabletop import Tabletop
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput

COPIES = 300
RANDOM = np.random.default_rng(0)


def measure(name, make, memory=True):
    """`make` returns a function that gives a scene, which this process has never seen."""

    def packed(load):
        with suppress(InvalidInput):
            return build_workcell(robot, load(), robot.named_states["ready"])

    robot, load = Robot.load("panda"), make()
    gc.collect()
    began = time.process_time()
    refused = "" if packed(load) else ", refused"
    line = f"{name:44} {time.process_time() - began:7.3f} s"
    if memory:
        load = make()
        tracemalloc.start()
        packed(load)
        line += f" {tracemalloc.get_traced_memory()[1] / 1e6:7.1f} MB at most"
        tracemalloc.stop()
    print(line + refused, flush=True)


def written(path, text):
    path.write_text(text)
    return partial(Scene.load, path)


def as_yaml(objects):
    return "world:\n  collision_objects:\n" + "".join(f"  - {item}\n" for item in objects).replace('"', "")


def copies(folder, way, scaled):
    """A ring of 320 triangles, about 12 cm across."""
    ring = trimesh.creation.torus(0.05, RANDOM.uniform(0.01, 0.015), major_sections=20, minor_sections=8)
    scales = RANDOM.uniform(0.5, 1.5, COPIES).tolist() if scaled else [1.0] * COPIES
    rows = list(enumerate(zip(scales, RANDOM.uniform(0.5, 2, (COPIES, 3)).tolist(), strict=True)))
    points, faces = np.array(ring.vertices), np.array(ring.faces)
    if way == "Python":
        return lambda: Scene([Obstacle(f"{n}", Mesh(s * points, faces, Pose(at))) for n, (s, at) in rows])
    if way == ".scene":
        tables = [
            "\n".join(" ".join(map(repr, row)) for row in [*(s * points).tolist(), *faces.tolist()])
            for s in scales
        ]
        head = f"1\nmesh\n{len(points)} {len(faces)}"
        parts = [f"* {n}\n{head}\n{tables[n]}\n{x} {y} {z}\n0 0 0 1\n0 0 0 0\n" for n, (_, (x, y, z)) in rows]
        return written(folder / "rings.scene", f"rings\n{''.join(parts)}.\n")
    ring.export(folder / "ring.stl")
    objects = []
    for n, (s, at) in rows:
        mesh = {"resource": "ring.stl", "dimensions": [s] * 3}
        if way != "YAML, one file":
            mesh = {"vertices": (s * points).tolist(), "triangles": faces.tolist()}
        objects.append(json.dumps({"id": n, "meshes": [mesh], "pose": {"position": at}}))
    text = (
        f'{{"world": {{"collision_objects": [{", ".join(objects)}]}}}}' if "JSON" in way else as_yaml(objects)
    )
    return written(folder / "rings.yaml", text)


def boxes(folder, way, count):
    places = list(enumerate(RANDOM.uniform(1, 9, (count, 3)).round(3).tolist()))
    if way == "Python":
        obstacles = [Obstacle(f"{n}", Box((0.1, 0.1, 0.1), Pose(at))) for n, at in places]
        return partial(Scene, obstacles)
    if way == ".scene":
        parts = [f"* {n}\n1\nbox\n0.1 0.1 0.1\n{x} {y} {z}\n0 0 0 1\n0 0 0 0\n" for n, (x, y, z) in places]
        return written(folder / "boxes.scene", f"boxes\n{''.join(parts)}.\n")
    box = '"primitives": [{"type": "box", "dimensions": [0.1, 0.1, 0.1]}]'
    objects = [f'{{"id": {n}, {box}, "primitive_poses": [{{"position": {at}}}]}}' for n, at in places]
    text = (
        f'{{"world": {{"collision_objects": [{", ".join(objects)}]}}}}' if way == "JSON" else as_yaml(objects)
    )
    return written(folder / "boxes.yaml", text)


def time_held(paths):
    planner = Planner()
    table, ready = Tabletop(planner, RANDOM), list(planner.robot.named_states["ready"].values())[:7]
    meshes = {f"a cup of {n:,} triangles": table.cup(n, Pose()) for n in (1000, 10_000)}
    for path in paths:
        mesh = trimesh.load_mesh(path)
        vertices = (mesh.vertices - mesh.centroid) * 0.1 / mesh.extents.max()
        meshes[f"{Path(path).name}, {len(mesh.faces):,} triangles"] = Mesh(vertices, mesh.faces)
    for name, mesh in meshes.items():
        times = []
        for scale in RANDOM.uniform(0.9, 1, 5):
            began = time.process_time()
            shape = Mesh(scale * mesh.vertices, mesh.triangles, Pose((0, 0, 0.08)))
            request = Request(
                ready, JointGoal(np.add(ready, 0.2)), held=[HeldObject("it", "panda_hand_tcp", shape)]
            )
            planner.plan(Scene(table.fixtures[:1]), request)
            times.append(1e3 * (time.process_time() - began))
        print(f"{name:44} first plan, median {np.median(times):5.1f} ms", flush=True)


def time_copies(folder):
    for way, scaled in product(
        ("Python", "YAML, one file", ".scene", "JSON, spelt out", "YAML, spelt out"), (0, 1)
    ):
        name = f"{COPIES} {'scaled ' * scaled}copies, {way}"
        measure(name, partial(copies, folder, way, scaled))


def time_limits(folder):
    for way, count in product(("Python", ".scene", "JSON", "YAML"), (1000, 10_000, 100_001)):
        measure(f"{count:,} boxes, {way}", partial(boxes, folder, way, count))


def main(what, *paths):
    if what == "held":
        time_held(paths)
        return
    with tempfile.TemporaryDirectory() as name:
        measure("loading the kernels", partial(copies, Path(name), "YAML, one file", False), memory=False)
        {"copies": time_copies, "limits": time_limits}[what](Path(name))


if __name__ == "__main__":
    main(*sys.argv[1:])
