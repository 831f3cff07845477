"""A small valid file of every kind that Stride reads, with what reads it and what then uses it."""

import base64
import io
import json
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import trimesh
from bag_files import KINDS, header, joint_state, write_bag
from octrees import block, octomap, octree
from PIL import Image
from pypcd4 import Encoding, PointCloud

import stride_ros as stride
from stride_ros.bench.pusht.demonstrations import demonstrated_goal, read_demonstrations
from stride_ros.cli.app import app
from stride_ros.formats.mesh.reader import read_mesh
from stride_ros.formats.recordings.folder import read_recording
from stride_ros.formats.request.batch_files import read_requests
from stride_ros.formats.task.demonstrations import load_demonstrations
from stride_ros.perception.camera_messages import CLOUD, IMAGE, INFO
from stride_ros.perception.mounts import Mount
from stride_ros.planning.objectives.message import Wish
from stride_ros.tasks.proposals import Query, TaskModel
from stride_ros.training.recordings import smoothed
from stride_ros.training.regions import load_regions

ROOT = Path(__file__).parents[2]
SAMPLES, EXAMPLES = ROOT / "test/samples", ROOT / "examples"
JOINTS = [f"panda_joint{n}" for n in range(1, 8)]
READY = [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
BRIEF = 0.02  # [s] To plan for. Whether that finds a motion does not matter.
SWING = stride.Request(READY, stride.JointGoal([1.2, *READY[1:]]), timeout=BRIEF)
LENS, CAMERA = (20.0, 20.0, 7.5, 5.5), stride.Pose((0.5, 0.3, 0.9), (1, 0, 0, 0))
DEPTH = np.full((12, 16), 800, np.uint16)


@cache
def planner():
    return stride.Planner(warm_for=())


@cache
def task():
    return stride.Task.load(EXAMPLES / "drawer_shelf/task.yaml")


def plan_in(scene):
    planner().plan(scene, SWING)


def plan_past(mesh):
    plan_in(stride.Scene([stride.Obstacle("part", stride.Mesh(*mesh, stride.Pose((0.3, 0.3, 0.45))))]))


def plan_request(request):
    scene = stride.Scene.load(EXAMPLES / "shelf/scene.yaml")
    planner().plan(scene, replace(request, timeout=BRIEF))


def plan_sequence(request):
    scene = stride.Scene.load(EXAMPLES / "sequence/scene.yaml")
    planner().plan_sequence(scene, replace(request, timeout=10 * BRIEF))


def plan_for(robot):
    start = np.clip(0.1, robot.limits.lower, robot.limits.upper)
    request = stride.Request(start, stride.JointGoal(np.clip(0.8, start, robot.limits.upper)), timeout=BRIEF)
    stride.Planner(robot, None, warm_for=()).plan(stride.Scene(), request)


def plan_with(prior):
    scene = stride.Scene([stride.Obstacle("post", stride.Box((0.05, 0.05, 1), stride.Pose((0.3, 0.2, 0.1))))])
    prior.plan(scene, SWING)


def follow(path):
    arguments = ["follow", str(EXAMPLES / "seam/scene.yaml"), str(path), "--out", str(path.with_name("out"))]
    app(arguments, standalone_mode=False)
    return path.with_name("out").read_text()


def see(image, pose=CAMERA):
    seen, joints = stride.ObstacleMap(planner().robot), dict(zip(JOINTS, READY, strict=True))
    seen.update(image, pose, joints)
    plan_in(seen.scene(stride.Scene(), joints))


def propose(model):
    model.propose([Query(task().initial_state, None, task().domain.steps, False)], np.random.default_rng(0))


def arm(option, path):
    return stride.Robot.load(SAMPLES / "arm/arm.urdf", **{option: path})


def package(path):
    """The MoveIt package that a file of it is put into."""
    shutil.copytree(SAMPLES / "arm", path.with_name("config"), dirs_exist_ok=True)
    path.with_name(".setup_assistant").write_bytes(path.read_bytes())
    return stride.Robot.load(path.parent)


def saved(write, *arguments, **keywords):
    write(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


def meshes():
    box = trimesh.creation.box([0.25, 0.125, 0.5])
    parts = box.export(file_type="gltf", embed_buffers=True)
    return {
        "text.stl": box.export(file_type="stl_ascii"),
        "binary.stl": box.export(file_type="stl"),
        "text.ply": box.export(file_type="ply", encoding="ascii"),
        "binary.ply": box.export(file_type="ply"),
        "box.obj": box.export(file_type="obj") + "v 0 0 1\nv 0.1 0 1\nv 0.1 0.1 1\nv 0 0.1 1\nf 9 10 11 12\n",
        "box.dae": box.export(file_type="dae"),
        "box.glb": box.export(file_type="glb"),
        "box.gltf": parts["model.gltf"],
    }


def scenes():
    points = np.random.default_rng(0).uniform((0.3, 0.2, 0.3), (0.4, 0.3, 0.4), (40, 3)).round(3)
    cloud, cells = PointCloud.from_xyz_points(points), block((8, 6, 8), (10, 8, 11))
    top = "# Octomap OcTree {}file\nid OcTree\nsize 1\nres 0.04\ndata\n"
    coded = {"id": "OcTree", "binary": True, "resolution": 0.04}
    coded["data"] = base64.b64encode(octree(cells, binary=True)).decode()
    return {
        "scene.yaml": (SAMPLES / "everything.yaml").read_bytes(),
        "workcell.scene": (SAMPLES / "workcell.scene").read_bytes(),
        "octomap.json": json.dumps({"world": {"octomap": octomap(cells, 0.04, binary=True)}}),
        "bridge.json": json.dumps({"world": {"octomap": {"octomap": coded}}}),
        "tree.bt": top.format("binary ").encode() + octree(cells, binary=True),
        "tree.ot": top.format("").encode() + octree(cells),
        **{f"{kind.value}.pcd": saved(cloud.save, kind) for kind in [*Encoding][:3]},
        "text_cloud.ply": trimesh.PointCloud(points).export(file_type="ply", encoding="ascii"),
        "binary_cloud.ply": trimesh.PointCloud(points).export(file_type="ply"),
        "cloud.npy": saved(np.save, points),
    }


def bag_records():
    fx, fy, cx, cy = LENS
    size, stamped = {"width": 16, "height": 12}, {"header": header(10.1, "optical")}
    placed = {"translation": {"x": 0.5, "y": 0.3, "z": 0.9}, "rotation": {"x": 1.0}}
    transform = {"header": header(10, "panda_link0"), "child_frame_id": "optical", "transform": placed}
    image = {"encoding": "16UC1", "step": 32, "data": DEPTH.view(np.uint8).ravel()}
    points = stride.DepthImage(DEPTH, LENS).points().view(np.uint8).ravel()
    fields = [{"name": axis, "offset": 4 * n, "datatype": 7, "count": 1} for n, axis in enumerate("xyz")]
    cloud = {"fields": fields, "point_step": 12, "row_step": 192, "data": points}
    return [
        *(joint_state(10 + n / 10, dict(zip(JOINTS, [n / 10, *READY[1:]], strict=True))) for n in range(3)),
        ("/tf_static", "tf2_msgs/msg/TFMessage", 10, {"transforms": [transform]}),
        ("/depth/camera_info", INFO, 10, size | stamped | {"k": [fx, 0, cx, 0, fy, cy, 0, 0, 1]}),
        ("/depth/image", IMAGE, 10.1, size | stamped | image),
        ("/points", CLOUD, 10.1, size | stamped | cloud),
    ]


def bags(folder):
    found = {}
    for kind in KINDS:
        (folder / kind).mkdir()
        path = write_bag(folder / kind, kind, bag_records())
        [file] = [path] if path.is_file() else path.glob("recording*")
        found[f"views{file.suffix}"] = file.read_bytes()
    return found


def replay(path):
    with suppress(stride.PlanningError):
        read_recording(path, JOINTS)
    return stride.replay_bag(path, planner().robot, cameras=["/depth/image", "/points"]).scene


def samples(folder):
    """By a file's name: its content, what reads it from a path, and what uses the result."""
    rows = np.round(np.c_[np.arange(4) / 10, np.linspace(READY, np.add(READY, 0.3), 4)], 3)
    table = "\n".join(",".join(map(str, row)) for row in [["time", *JOINTS], *rows.tolist()]) + "\n"
    motion = json.dumps(stride.Trajectory(JOINTS, rows[:, 0], rows[:, 1:], *np.zeros((2, 4, 7))).to_message())
    pushes = {"state": np.arange(40.0).reshape(8, 5), "action": np.ones((8, 2)), "episode_ends": [3, 8]}
    recording, depth = partial(read_recording, joint_names=JOINTS), partial(stride.DepthImage, DEPTH)
    picture = saved(Image.fromarray(DEPTH).save, "PNG")
    batch, shown = (
        "".join((EXAMPLES / name).read_text().splitlines(keepends=True)[:3])
        for name in ("shelf/requests.jsonl", "drawer_shelf/demonstrations.jsonl")
    )
    job = (EXAMPLES / "drawer_shelf/task.yaml").read_text()
    groups = [
        (meshes(), read_mesh, plan_past),
        (scenes(), stride.Scene.load, plan_in),
        (bags(folder), replay, plan_in),
        ({"request.yaml": EXAMPLES / "shelf/request.yaml"}, stride.Request.load, plan_request),
        ({"circ.yaml": SAMPLES / "circ.yaml"}, stride.Request.load, plan_request),
        ({"requests.jsonl": batch}, lambda path: [request for *_, request in read_requests(path)], len),
        ({"sequence.yaml": EXAMPLES / "sequence/sequence.yaml"}, stride.SequenceRequest.load, plan_sequence),
        ({"picks.yaml": EXAMPLES / "bin_picking/sequence.yaml"}, stride.SequenceRequest.load, repr),
        ({"path.yaml": EXAMPLES / "seam/path.yaml"}, follow, len),
        (
            {"objectives.yaml": EXAMPLES / "shelf/objectives.yaml"},
            Wish.load,
            lambda wish: planner().plan(stride.Scene(), SWING, objective=wish.objective),
        ),
        ({"trajectory.json": motion}, stride.Trajectory.load, lambda motion: motion.sample([0, 0.05])),
        ({"recording.csv": table, "recording.json": motion}, recording, smoothed),
        (
            {"depth.png": picture, "depth.npy": saved(np.save, DEPTH / 1000)},
            partial(stride.DepthImage.load, intrinsics=LENS),
            see,
        ),
        (
            {"camera.yaml": SAMPLES / "camera.yaml", "camera.csv": "20.0,0,7.5\n0,20.0,5.5\n0,0,1\n"},
            stride.Intrinsics.load,
            lambda lens: see(depth(lens)),
        ),
        (
            {"pose.txt": "1 0 0 0.5\n0 -1 0 0.3\n0 0 -1 0.9\n0 0 0 1\n"},
            lambda path: Mount.parse(str(path), planner().robot),
            lambda mount: see(depth(LENS), mount.pose),
        ),
        ({"arm.urdf": SAMPLES / "arm/arm.urdf"}, stride.Robot.load, plan_for),
        ({"arm.urdf.xacro": SAMPLES / "arm.urdf.xacro"}, stride.Robot.load, plan_for),
        ({"groups.srdf": SAMPLES / "arm/arm.srdf"}, partial(arm, "srdf"), plan_for),
        ({"limits.yaml": SAMPLES / "arm/joint_limits.yaml"}, partial(arm, "limits"), plan_for),
        ({"assistant.yaml": SAMPLES / "setup_assistant.yaml"}, package, plan_for),
        ({"task.yaml": job.replace("task_scene.yaml", str(task().scene_path))}, stride.Task.load, repr),
        ({"shown.jsonl": shown}, partial(load_demonstrations, task=task()), len),
        ({"regions.yaml": EXAMPLES / "drawer_shelf/regions.yaml"}, load_regions, len),
        ({"pushes.npz": saved(np.savez_compressed, **pushes)}, read_demonstrations, demonstrated_goal),
        (
            {
                f"{name}.safetensors": ROOT / f"models/{name}.safetensors"
                for name in ("general", "panda_spheres")
            },
            lambda path: stride.Planner(planner().robot, path, warm_for=()),
            plan_with,
        ),
        (
            {"task.safetensors": EXAMPLES / "drawer_shelf/task.safetensors"},
            partial(TaskModel.load, task()),
            propose,
        ),
        (
            {"skill.safetensors": EXAMPLES / "push_t/skill.safetensors"},
            stride.Skill.load,
            lambda skill: skill.plan(np.zeros(skill.observed), np.random.default_rng(0)),
        ),
    ]
    return {name: (as_bytes(each), read, use) for files, read, use in groups for name, each in files.items()}


def as_bytes(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content
