"""`stride plan-many`: many requests in one scene, on all cores or on a cluster."""

import os
from contextlib import closing, nullcontext
from hashlib import sha256
from typing import Annotated

import typer

from stride_ros.cli.inputs import CloudOption, CloudRadiusOption, features_of, read_scene
from stride_ros.cli.options import (
    ClearanceOption,
    CloudScaleOption,
    FallbackOption,
    PriorOption,
    SceneArgument,
    SeedOption,
    make_planner,
    protect_inputs,
)
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.documents import read_bytes
from stride_ros.planning.objectives.message import Wish
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE


@robot_options
def plan_many(
    scene: SceneArgument,
    requests: Annotated[str, typer.Argument(help="A file with one MotionPlanRequest a line, as JSON.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="Gains one line of JSON for each request.")],
    jobs: Annotated[int, typer.Option(min=0, help="The most processes; 0 is one for each core.")] = 0,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers plan instead.")
    ] = None,
    cloud: CloudOption = None,
    cloud_radius: CloudRadiusOption = None,
    cloud_scale: CloudScaleOption = None,
    robot: RobotSource = DEFAULT_ROBOT,
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    fallback: FallbackOption = True,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan many requests in one scene. Run it again after a kill, and it goes on where it was.

    A request that cannot be planned gets a line with the cause, and the exit status is still 0.
    """
    from stride_ros.formats.request.batch_files import ResultsFile, outcome_json, read_requests
    from stride_ros.planning.bulk.many import outcome_batches, progress_bar
    from stride_ros.planning.bulk.pools import cluster_client

    protect_inputs([out], [scene, requests, *robot.files, prior, *(cloud or ())], suffixes=())
    surroundings, wanted = read_scene(scene, cloud, cloud_radius, cloud_scale), list(read_requests(requests))
    if not wanted:
        raise MalformedFile(f"{requests}: has no requests")
    wish = Wish.from_message(())
    features = {name for *_, request in wanted for name in features_of(surroundings, request, wish)}
    planner = make_planner(robot, prior, fallback, clearance, [*features], wanted[0][2].group)
    settings = {"robot": robot.options(), "prior": prior, "seed": seed, "fallback": fallback}
    digest = _digest(surroundings, planner.robot, prior)
    results = ResultsFile(out, settings | {"clearance": clearance, "digest": digest})
    if changed := results.digests.items() - {(number, digest) for number, digest, _ in wanted}:
        raise InvalidInput(
            f"{requests}: line {min(changed)[0]} has changed since {out} was begun; write elsewhere"
        )
    left = [entry for entry in wanted if entry[0] not in results.digests]
    problems = [(surroundings, request) for _, _, request in left]
    total = len(wanted)
    with (
        cluster_client(cluster) if cluster else nullcontext() as client,
        progress_bar(total, done=total - len(left)) as advance,
        closing(outcome_batches(planner, problems, seed, jobs, client, outcome_json)) as batches,
    ):
        for batch in batches:
            results.add((*left[index][:2], outcome) for index, outcome in batch)
            advance(len(batch))
    print(f"planned     {total - results.failed} of {total}; {total - len(left)} were done before")
    print(f"results     {out}")


def _digest(scene: Scene, robot: Robot, prior: str) -> str:
    """Of what was read and not of its names, so that an edit to a mesh or to the limits changes it too."""
    from stride_ros.formats.files.tensors import MOST_BYTES
    from stride_ros.formats.request.replay import scene_files

    told = robot.description
    parts = [*scene_files(scene).values(), repr((told.urdf, told.srdf, told.limits)).encode()]
    parts += [hull.tobytes() for link in robot.geometry.values() for hull in link.hulls]
    parts += [read_bytes(prior, MOST_BYTES)] if os.path.isfile(prior) else []
    return sha256(b"".join(parts)).hexdigest()
