"""Random obstacles that Stride and the oracle come to know in different ways: clouds and mesh files.

Each maker returns the oracle's shapes, and a function that gives Stride's obstacle of a name.
"""

import json

import numpy as np
import trimesh
from oracle_solids import MeshFile
from ur5 import SHARE

from stride_ros import Box, Cloud, Obstacle, Pose, Scene
from stride_ros.scene.shapes import OctoMap

FORMATS = "stl", "text.stl", "obj", "ply", "text.ply", "dae", "glb"
PUBLISHED = (
    "panda_description/meshes/visual/finger.dae",
    "anymal_c_simple_description/meshes/lidar.dae",
    "hyq_description/meshes/leg/upperleg.dae",
    "borinot_description/meshes/propeller_cw.dae",
    "tiago_description/meshes/head/head_2_collision.dae",
    "kinova_description/meshes/ring_big.dae",
    "alexander_description/meshes/Foot.obj",
    "solo_description/meshes/obj/with_foot/solo_lower_leg_right_side.obj",
    "ur_description/meshes/ur5/collision/shoulder.stl",
)


def random_cloud(random, position, _folder):
    """Stray points, a noisy view of a ball, an OctoMap's cubes, or a sparse view of a plate."""
    pose, kind = Pose(position, random.normal(size=4)), random.integers(4)
    if kind == 0:
        cloud = Cloud(random.normal(0, 0.07, (random.integers(1, 30), 3)), random.uniform(0.001, 0.02), pose)
    elif kind == 1:
        rays = random.normal((0, 0, 1), 1, (random.integers(200, 1000), 3))
        points = rays / np.linalg.norm(rays, axis=1)[:, None] * random.uniform(0.04, 0.15)
        cloud = Cloud(random.normal(points, 0.002), random.uniform(0.001, 0.008), pose)
    elif kind == 2:
        cells, side = np.unique(random.integers(-3, 3, (30, 3)), axis=0), random.uniform(0.01, 0.04)
        cloud = OctoMap((cells + 0.5) * side, side, pose)
    else:  # With no radius, the gaps between the points are to be closed.
        (x, y), spacing = random.uniform(0.05, 0.2, 2), random.uniform(0.008, 0.03)
        grid = np.mgrid[-x : x : 1j * (2 * x // spacing + 2), -y : y : 1j * (2 * y // spacing + 2), 0:1]
        points = grid.reshape(3, -1).T
        return [Box((2 * x, 2 * y, 0), pose)], lambda name: Obstacle(name, Cloud(points, pose=pose))
    return [cloud], lambda name: Obstacle(name, cloud)


def random_mesh_file(random, position, folder):
    """A file that is written here or a robot's published one, stretched and sometimes mirrored."""
    pose = Pose(position, random.normal(size=4))
    scale = random.uniform(0.7, 1.3, 3) * random.choice([1, -1], 3, p=[0.9, 0.1])
    if random.random() < 0.2:
        path = SHARE / "example-robot-data/robots" / random.choice(PUBLISHED)
    else:
        unit, path = random.choice([1, 0.001]), folder / f"{random.integers(2**62)}.{random.choice(FORMATS)}"
        write_mesh(path, random_parts(random, unit))
        scale *= unit
    return [MeshFile(path, scale, pose)], lambda name: read_obstacle(
        name, MeshFile(path, scale, pose), folder
    )


def random_parts(random, unit):
    """A hoop, a plate and a spike, each with the (4, 4) placement of its node."""
    a, b, c = random.uniform(0.08, 0.25, 3) / unit
    parts = (
        trimesh.creation.torus(a / 2, a / 12, major_sections=10, minor_sections=4),
        trimesh.creation.box((b, c, 0.001 / unit)),
        trimesh.creation.cone(c / 10, c, sections=5),
    )
    poses = [Pose(random.normal(0, 0.05 / unit, 3), random.normal(size=4)).matrix() for _ in parts]
    return [(part, pose * [*random.uniform(0.8, 1.2, 3), 1]) for part, pose in zip(parts, poses, strict=True)]


def write_mesh(path, parts):
    """COLLADA and glTF keep the parts in nodes of their own."""
    if path.suffix == ".dae":
        path.write_text(_collada(parts))
    elif path.suffix == ".glb":
        scene = trimesh.Scene()
        for part, placement in parts:
            scene.add_geometry(part, transform=placement)
        scene.export(path)
    else:
        mesh = trimesh.util.concatenate([part.copy().apply_transform(placement) for part, placement in parts])
        text = {".stl": {"file_type": "stl_ascii"}, ".ply": {"encoding": "ascii"}}
        mesh.export(path, **text[path.suffix] if ".text" in path.suffixes else {})


def _collada(parts):
    def listed(array):
        return " ".join(map(str, np.ravel(array).tolist()))

    geometries = nodes = ""
    for n, (part, placement) in enumerate(parts):
        geometries += f"""<geometry id="g{n}"><mesh><source id="s{n}">
          <float_array id="a{n}" count="{part.vertices.size}">{listed(part.vertices)}</float_array>
          <technique_common><accessor source="#a{n}" count="{len(part.vertices)}" stride="3">
          {"".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")}
          </accessor></technique_common></source>
          <vertices id="v{n}"><input semantic="POSITION" source="#s{n}"/></vertices>
          <triangles count="{len(part.faces)}"><input semantic="VERTEX" source="#v{n}" offset="0"/>
          <p>{listed(part.faces)}</p></triangles></mesh></geometry>"""
        nodes += (
            f'<node id="n{n}"><matrix>{listed(placement)}</matrix><instance_geometry url="#g{n}"/></node>'
        )
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
      <asset><up_axis>Z_UP</up_axis></asset><library_geometries>{geometries}</library_geometries>
      <library_visual_scenes><visual_scene id="all">{nodes}</visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#all"/></scene></COLLADA>"""


def read_obstacle(name, file, folder):
    """Through a scene file that names the mesh, as a user would."""
    item = {
        "id": name,
        "meshes": [{"resource": f"file://{file.path}", "dimensions": list(file.scale)}],
        "mesh_poses": [{"position": file.pose.position, "orientation": file.pose.quat_xyzw}],
    }
    (path := folder / "scene.json").write_text(json.dumps({"world": {"collision_objects": [item]}}))
    return Scene.load(path).obstacles[0]
