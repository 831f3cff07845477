"""A slice of the safety soak, and proof that its oracle would notice a fault of each kind."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice

import numpy as np
import oracle
import pytest
import safety_soak
import two_arms
from oracle_boxes import relative
from oracle_solids import MeshFile, distance, gap_between, placed
from random_cases import KINDS
from random_obstacles import FORMATS, random_cloud, random_mesh_file, random_parts, read_obstacle, write_mesh
from random_problems import Site, random_shape
from safety_soak import rig
from ur5 import ur5_robot

from stride_ros import Cloud, Obstacle, Planner, PlanningError, Pose, Robot, Scene, Sphere
from stride_ros.formats.mesh import reader
from stride_ros.planning.sequences.gripper import GripperModel


def verdicts(robot, kind, planner=None, told=lambda case: case, each=2):
    """The faults of each plan that is returned, when the planner is `told` something else than the case."""
    arm, planner = rig(robot)[1], planner or rig(robot)[0]
    for seed in range(60):
        for case in islice(KINDS[kind](arm, seed), each):
            checks = count()
            with suppress(PlanningError):
                yield case.faults(told(case).plan(planner, should_stop=lambda c=checks: next(c) > 300))


def noticed(word, *arguments, **options):
    return any(word in " ".join(faults) for faults in verdicts(*arguments, each=6, **options))


@pytest.mark.parametrize(
    ("robot", "kind"),
    [
        *((("panda", "fr3")[n % 2], kind) for n, kind in enumerate(KINDS)),
        *(("ur5", kind) for kind in ("clutter", "mesh files")),
        *(("dual_fr3", kind) for kind in ("long load", "moving obstacles", "clouds")),
        *(("torso", kind) for kind in ("tight ends", "moving start", "blends")),
    ],
)
def test_a_slice_of_every_kind(robot, kind):
    assert list(islice(verdicts(robot, kind), 4)) == [[]] * 4


def test_the_soak_goes_on_after_a_kill_and_fails_on_a_fault(tmp_path, capsys):
    record, unsafe = tmp_path / "record", {"number": 0, "robot": "panda", "kind": "slow", "outcome": "UNSAFE"}
    record.write_text(json.dumps(unsafe) + '\n{"number": 1, "rob')
    assert safety_soak.main([str(record), "--problems", "2", "--seconds", "60"]) == 1
    assert [json.loads(line)["outcome"] for line in record.read_text().splitlines()] == ["UNSAFE", "safe"]
    assert "all 1 1" in " ".join(capsys.readouterr().out.split())


def with_obstacles(change):
    return lambda case: replace(case, scene=Scene([change(item) for item in case.scene.obstacles]))


def with_request(change):
    return lambda case: replace(case, request=replace(case.request, **change(case.request)))


def thinned(item):
    [shape] = item.shapes
    return Obstacle(item.name, Cloud(shape.points, 1e-4, shape.pose)) if type(shape) is Cloud else item


def widened(request):
    return {"steps": [replace(step, blend_radius=10 * step.blend_radius) for step in request.steps]}


@pytest.mark.parametrize(
    ("kind", "told", "word"),
    [
        (
            "moving start",
            with_request(lambda r: {"start": replace(r.start, accelerations=())}),
            "not at rest",
        ),
        ("moving obstacles", with_obstacles(lambda item: replace(item, velocity=(0, 0, 0))), "mover"),
        ("moving obstacles", with_obstacles(lambda item: replace(item, margin_rate=0)), "mover"),
        ("clouds", with_obstacles(thinned), "shown"),
        ("blends", with_request(widened), "waypoint missed"),
    ],
)
def test_a_planner_that_overlooks_something_is_noticed(kind, told, word):
    assert noticed(word, "panda", kind, told=told)


def test_a_mesh_reader_that_overlooks_nodes_is_noticed(monkeypatch):
    monkeypatch.setattr(
        reader, "_placed_triangles", lambda scene: [m.triangles for m in scene.geometry.values()]
    )
    assert noticed("shown", "panda", "mesh files")


def test_a_sequence_that_forgets_what_it_put_down_is_noticed(monkeypatch):
    monkeypatch.setattr(GripperModel, "let_go", lambda _, scene, names: replace(scene, held=[]))
    assert noticed("block", "panda", "picks")


def test_arms_that_are_not_checked_against_each_other_are_noticed():
    pairs = "".join(
        f'<disable_collisions link1="left{i}" link2="right{j}" reason="Never"/>' for i, j in np.ndindex(6, 6)
    )
    srdf = two_arms.srdf().replace("</robot>", pairs + "</robot>")
    planner = Planner(Robot.from_text(two_arms.urdf(), srdf, two_arms.limits(), group="all"), warm_for=())
    faults = (text for faults in verdicts("torso", "clutter", planner, each=6) for text in faults)
    assert any(text.startswith("left") and " and right" in text for text in faults)


def test_a_wrong_srdf_that_is_believed_is_noticed(monkeypatch, tmp_path):
    rig("ur5")
    monkeypatch.setattr("stride_ros.robot.robot.doubtful_pairs", lambda *_: [])
    assert noticed("forearm_link and wrist", "ur5", "clutter", Planner(ur5_robot(tmp_path), warm_for=()))


@pytest.mark.parametrize("suffix", FORMATS)
def test_both_readers_find_the_surfaces_that_were_written(suffix, tmp_path):
    parts = random_parts(np.random.default_rng(0), 0.001)
    write_mesh(path := tmp_path / f"parts.{suffix}", parts)
    file = MeshFile(path, np.array([0.001, -0.002, 0.001]), Pose())
    written = (
        np.concatenate([part.vertices @ pose[:3, :3].T + pose[:3, 3] for part, pose in parts]) * file.scale
    )
    for read in (
        placed("", 0, oracle.se3(Pose()), file).shape.vertices(),
        read_obstacle("parts", file, tmp_path).shapes[0].vertices,
    ):
        apart = np.linalg.norm(written[:, None] - read, axis=2)
        assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-6


def test_the_oracle_measures_a_cloud_as_it_would_so_many_balls():
    site, random = Site(oracle.panda(), 0), np.random.default_rng(0)
    for q in random.uniform(site.lower, site.upper, (10, 7)):
        points = site.on_the_way([q, q], spread=0.15) + random.normal(0, 0.05, (40, 3))
        balls = site.gap([Sphere(0.003, Pose(point)) for point in points], [q], 1)
        assert max(site.gap([Cloud(points, 0.003)], [q], 1), 0) == pytest.approx(max(balls, 0), abs=1e-5)


def test_no_shortcut_of_the_oracle_s_overstates_a_gap(tmp_path):
    site = Site(oracle.fr3(), 2)
    random, probe, (ends, _, _) = site.random, site.probe, site.ends()
    for n in range(4):
        shapes = [random_shape(random, site.on_the_way(ends), 0.3)]
        for maker in random_cloud, random_mesh_file:
            shapes += maker(random, site.on_the_way(ends), tmp_path)[0]
        probe.pairs = probe.pairs + probe.pairs_with(f"things{n}", shapes)[n::4]
    frames = probe.frames(np.linspace(*ends, 400))
    near = probe.boxes.within(frames, 0.05)
    assert 0.01 < near.mean() < 0.3
    for (first, second), flags in list(zip(probe.pairs, near, strict=True))[::3]:
        poses, travel = relative(frames, first, second, np.arange(400))
        gaps = np.array([distance(first.shape, second.shape, pose) for pose in poses[::40]]).clip(0)
        assert flags[::40][gaps - first.padding < 0.05].all()
        assert (abs(np.diff(gaps)) <= np.diff(travel[::40]) + 1e-5).all()
        assert (np.array([gap_between(first, second, pose, -1) for pose in poses[::40]]) <= gaps + 1e-5).all()
