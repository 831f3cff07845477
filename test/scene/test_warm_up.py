"""Once a node has warmed up, no shape that it is sent needs another kernel."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import numpy as np, trimesh
from octrees import block, octomap
from stride_ros import Cloud, HeldObject, Mesh, Obstacle, Scene
from stride_ros.formats.scene.warm_up import warm_up_shapes
from stride_ros.simd.cache import KernelCache

warm_up_shapes()
KernelCache.load_overload = lambda cache, signature, _: exit(f"{cache._name}{signature} was not warm")
Obstacle("ball", Mesh(trimesh.creation.icosphere(2, 0.1)))
HeldObject("ring", "hand", Mesh(trimesh.creation.torus(0.04, 0.01, 12, 6)))
points = np.random.default_rng(0).uniform(0, (0.5, 0.5, 0.001), (2000, 3))
Cloud(points), Cloud(points, 0.004)
for binary in True, False:
    Scene.from_message({"world": {"octomap": octomap(block((0, 0, 0), (4, 4, 3)), 0.02, binary=binary)}})
"""


def test_meshes_clouds_and_octomaps_load_no_further_kernel():
    path = os.pathsep.join([str(Path(__file__).parents[1] / "helpers"), *sys.path])
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
