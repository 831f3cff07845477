"""What `stride plan` and `stride view` both read."""

from dataclasses import replace
from typing import Annotated

import typer

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import InvalidInput
from stride_ros.formats.scene.cloud_files import read_cloud
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.request import Request
from stride_ros.planning.start_state import State
from stride_ros.scene.scene import CLOUD_NAME, Obstacle, Scene
from stride_ros.scene.shapes import Cloud

CloudOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Add a PCD, PLY or .npy cloud in the base frame. May be repeated."),
]
CloudRadiusOption = Annotated[
    float | None,
    typer.Option(metavar="M", help="The radius of --cloud's points; by default from their spacing."),
]
FrameAngleOption = Annotated[
    float | None,
    typer.Option(metavar="RAD", help="How far a trained prior's workcell is turned; predicted by default."),
]


def read_scene(path: str, cloud_paths: list[str] | None, radius: float | None, scale: float | None) -> Scene:
    """All clouds share one name, so that one rule of the scene covers them."""
    clouds, scene = [read_cloud(each, radius, scale) for each in cloud_paths or ()], Scene.load(path, scale)
    if not clouds:
        return scene
    own = [shape for item in scene.obstacles if item.name == CLOUD_NAME for shape in item.shapes]
    if not all(isinstance(shape, Cloud) for shape in own):
        raise InvalidInput(f"the scene has an object named {CLOUD_NAME!r}, the name that --cloud takes")
    others = [item for item in scene.obstacles if item.name != CLOUD_NAME]
    return replace(scene, obstacles=[*others, Obstacle(CLOUD_NAME, own + clouds)])


def features_of(scene: Scene, request: Request, wish: Wish) -> list[str]:
    """What a planner has to warm up for."""
    needs = {"holding": scene.held or request.held, "objectives": wish.objective or wish.best > 1}
    needs["moving"] = scene.moving or isinstance(request.start, State)
    needs["sequences"] = bool(request.retreat or request.approach or request.path != "free")
    return [name for name in needs if needs[name]]


def given_frame(angle: float | None) -> FrameEstimate | None:
    return None if angle is None else FrameEstimate(angle, 1.0, "found", 0.0)
