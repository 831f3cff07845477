"""`stride map`: a bag or depth images, to a scene file."""

import json
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
import yaml

from stride_ros.cli.options import load_robot, protect_inputs
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.bags import is_bag
from stride_ros.formats.files.matrices import parse_numbers
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.perception.settings import Sensing
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.scene.shapes import Cloud

T = TypeVar("T")


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@robot_options
def map_views(
    views: Annotated[list[str], typer.Argument(help="One ROS bag; or depth images, as 16-bit PNG or .npy.")],
    out: Annotated[str, _option("FILE", "The scene to write, as YAML or JSON. Its cloud goes beside it.")],
    scene: Annotated[str | None, _option("FILE", "The declared objects, such as the table.")] = None,
    intrinsics: Annotated[
        list[str] | None, _option("FILE|'FX FY CX CY'", "The images' intrinsics: once, or once for each.")
    ] = None,
    pose: Annotated[
        list[str] | None,
        _option(
            "FILE|'[LINK] X Y Z QX QY QZ QW'",
            "The camera's optical frame, in the base or a link; a file holds a 4 x 4 matrix."
            " Once, or once for each image or --camera. A bag's tf is used without it.",
        ),
    ] = None,
    joints: Annotated[
        str | None,
        _option("STATE|'Q1 Q2 ...'", "Where the arm stood; by default as the bag or --scene says."),
    ] = None,
    scale: Annotated[
        float | None, _option("METRES", "The depth's unit: by default 0.001 for integers, and 1 for floats.")
    ] = None,
    camera: Annotated[list[str] | None, _option("TOPIC", "A bag's image or cloud. May be repeated.")] = None,
    joint_topic: Annotated[list[str] | None, _option("TOPIC", "A bag's joints. May be repeated.")] = None,
    base: Annotated[
        str, _option("FRAME", "The base's frame in a bag whose tf lacks the robot's links.")
    ] = "",
    start: Annotated[float, _option("SECONDS", "Begin this far into the bag.")] = 0.0,
    end: Annotated[float, _option("SECONDS", "End this far into the bag.")] = inf,
    max_rate: Annotated[float, _option("HZ", "How many of a bag's views to use, for each camera.")] = 10.0,
    unseen: Annotated[
        str, _option("free|shadows|occupied", "Which unseen space is an obstacle.")
    ] = Sensing.unseen,
    noise: Annotated[float, _option("METRES", "The standard deviation of a range of 1 m.")] = Sensing.noise,
    padding: Annotated[float, _option("METRES", "Points this near the arm lie on it.")] = Sensing.padding,
    calibration_error: Annotated[
        float, _option("METRES", "How far from its declared place a surface may be seen.")
    ] = Sensing.calibration_error,
    robot: RobotSource = DEFAULT_ROBOT,
) -> None:
    """Fuse what depth cameras saw into a scene that the other commands read. It needs no ROS."""
    from stride_ros.perception.mounts import Mount
    from stride_ros.perception.replay.player import replay_bag

    from_bag, cloud_file = is_bag(views[0]), Path(out).with_suffix(".pcd")
    if Path(out).suffix.lower() not in (".yaml", ".yml", ".json"):
        raise typer.BadParameter("--out must end in .yaml or .json")
    if from_bag and (len(views) > 1 or intrinsics):
        raise typer.BadParameter("give one bag alone; its CameraInfo has the intrinsics")
    if not from_bag and (camera or joint_topic or base or start or end != inf or not (intrinsics and pose)):
        raise typer.BadParameter(
            "depth images need --intrinsics and --pose, and take none of a bag's options"
        )
    protect_inputs([out, cloud_file], [*views, scene, *(intrinsics or ()), *(pose or ()), *robot.files])
    arm, declared = load_robot(robot), Scene.load(scene) if scene else Scene()
    if any(type(shape) is Cloud for item in declared.obstacles for shape in item.shapes):
        raise InvalidInput(f"{scene}: has a cloud already; --scene is for the declared objects")
    sensing = Sensing(unseen=unseen, noise=noise, padding=padding, calibration_error=calibration_error)  # type: ignore[arg-type]
    mounts = [text if text == "tf" and from_bag else Mount.parse(text, arm) for text in pose or ()]
    standing = _joints(arm, joints) if joints else None
    if from_bag:
        replay = replay_bag(
            views[0],
            arm,
            declared,
            cameras=camera or (),
            mounts=mounts,
            base=base,
            joints=standing,
            joint_topics=joint_topic or (),
            start=start,
            end=end,
            max_rate=max_rate,
            scale=scale,
            sensing=sensing,
        )
        seen = replay.scene
        for topic, count in replay.used.items():
            skipped = replay.skipped.get(topic)
            remark = f"; {skipped} skipped: {replay.problems.get(topic)}" if skipped else ""
            print(f"views       {count} of {topic}{remark}")
    else:
        declared = replace(declared, joints={**declared.joints, **(standing or {})})
        seen = _fuse(arm, declared, sensing, views, intrinsics or [], mounts, scale)
        print(f"views       {len(views)}")
    _save(seen, Path(out), cloud_file)


def _joints(robot: Robot, text: str) -> dict[str, float]:
    if text in robot.named_states:
        return dict(robot.named_states[text])
    if text[0].isalpha():
        raise UnknownName("named state", text, robot.named_states)
    if len(positions := parse_numbers(text).tolist()) != len(robot.joint_names):
        raise InvalidInput(f"--joints has {len(positions)} positions for {', '.join(robot.joint_names)}")
    return dict(zip(robot.joint_names, positions, strict=True))


def _for_each(given: list[T], count: int, option: str) -> list[T]:
    if len(given) not in (1, count):
        raise typer.BadParameter(f"there are {len(given)} of {option} for {count} images")
    return given * (count // len(given))


def _fuse(
    robot: Robot,
    declared: Scene,
    sensing: Sensing,
    paths: list[str],
    lenses: list[str],
    mounts: list[Any],
    scale: float | None,
) -> Scene:
    from stride_ros.perception.depth_image import DepthImage
    from stride_ros.perception.obstacle_map import ObstacleMap

    if not declared.joints.keys() >= set(robot.joint_names):
        raise typer.BadParameter("give --joints, so that the arm can be removed from the images")
    obstacles, count = ObstacleMap(robot, sensing), len(paths)
    for path, lens, mount in zip(
        paths, _for_each(lenses, count, "--intrinsics"), _for_each(mounts, count, "--pose"), strict=True
    ):
        is_numbers = not Path(lens).exists() and len(lens.replace(",", " ").split()) > 1
        image = DepthImage.load(path, parse_numbers(lens) if is_numbers else lens, scale)
        obstacles.update(image, mount.at(robot, declared.joints), declared.joints, declared)
    return obstacles.scene(declared, declared.joints)


def _save(scene: Scene, path: Path, cloud_file: Path) -> None:
    clouds = [shape for item in scene.obstacles for shape in item.shapes if type(shape) is Cloud]
    declared = [item for item in scene.obstacles if type(item.shapes[0]) is not Cloud]
    message = json.loads(to_json(write_scene(replace(scene, obstacles=declared))))
    for cloud in clouds:
        write_atomically(cloud_file, pcd_bytes(cloud.points))
        entry = {"resource": cloud_file.name, "radius": cloud.radius, "scale": 1}
        message["world"]["collision_objects"].append({"id": CLOUD_NAME, "clouds": [entry]})
    is_json = path.suffix.lower() == ".json"
    text = (
        json.dumps(message) if is_json else yaml.safe_dump(message, default_flow_style=None, sort_keys=False)
    )
    write_atomically(path, text.encode())
    found = (
        f"{len(clouds[0].points):,} points, in {cloud_file}" if clouds else "nothing undeclared within reach"
    )
    print(f"cloud       {found}\nscene       {path}")
