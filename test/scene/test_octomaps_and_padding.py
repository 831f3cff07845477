"""OctoMaps and link padding, from messages and files to certified motions."""

import json
from dataclasses import replace

import numpy as np
import oracle
import pytest
from octrees import block, octomap, octree
from scipy.spatial import KDTree
from trials import LEFT, READY, RIGHT, SWING, WALL, planner, table_below

from stride_ros import Box, Cloud, HeldObject, JointGoal, Obstacle, OctoMap, Pose, Request, Scene
from stride_ros.bench.sensors import full_octree
from stride_ros.errors import GoalInCollision, InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.live.extras import read_extras, with_extras, write_extras
from stride_ros.formats.live.report import write_planning_scene, write_planning_scene_diff
from stride_ros.formats.live.updates import NO_OCTOMAP, apply_update
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.scene.live.scene import LiveScene

SCREEN = block((20, -1, 0), (40, 1, 18))
"""At a resolution of 2 cm, a wall across `SWING`."""


def cells_of(scene, resolution):
    [[shape]] = [item.shapes for item in scene.obstacles]
    return sorted(map(tuple, np.rint(shape.points / resolution - 0.5).astype(int).tolist()))


def test_both_serialisations_give_the_occupied_cells_and_the_faces_of_merged_ones(tmp_path):
    lone, solid = [(-32768, 5, 32767), (0, 0, 0), (3, -7, 2)], block((8, -4, 4), (12, 0, 8))
    expected = sorted({*lone, *solid} - {*block((9, -3, 5), (11, -1, 7))})
    for binary, name in (True, "map.bt"), (False, "map.ot"):
        message = octomap(lone + solid, 0.05, block((1, 0, 0), (6, 4, 4)), binary)
        scene = Scene.from_message({"world": {"octomap": message}})
        assert cells_of(scene, 0.05) == expected
        assert cells_of(Scene.from_message(json.loads(to_json(write_scene(scene)))), 0.05) == expected
        head = (
            f"# Octomap OcTree {'binary ' * binary}file\n# a note\nid ColorOcTree\nsize 9\nres 0.05\ndata\n"
        )
        (tmp_path / name).write_bytes(head.encode() + octree(lone + solid, (), binary, b"rgb"))
        assert cells_of(Scene.load(tmp_path / name), 0.05) == expected
    assert not Scene.from_message({"world": {"octomap": octomap([], 0.05, lone)}}).obstacles


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree: {"data": tree["data"][:-1]}, "cut short"),
        (lambda tree: {"data": [*tree["data"], 0]}, "ends after"),
        (lambda tree: {"data": [0, 0, 0, 0, 1] * 18}, "levels deep"),
        (lambda tree: {"data": [0, 0, 0, 0, 0]}, "the limit is"),
        (lambda tree: {"data": [0.5, 300]}, "list of bytes"),
        (lambda tree: {"binary": True}, "binary is wrong"),
        (lambda tree: {"resolution": 0}, "resolution"),
    ],
)
def test_a_damaged_octomap_is_refused(change, cause):
    tree = octomap([(1, 2, 3)], 0.05)["octomap"]
    with pytest.raises(MalformedFile, match=cause):
        Scene.from_message({"world": {"octomap": {"octomap": tree | change(tree)}}})


def test_a_motion_goes_round_a_placed_octomap():
    origin = {"position": [0.02, 0, -0.05], "orientation": [0, 0, 0.1, 1]}
    scene = Scene.from_message({"world": {"octomap": octomap(SCREEN, 0.02, origin=origin)}})
    truth = Obstacle("wall", Box((0.4, 0.04, 0.36), Pose(*origin.values()) * Pose((0.6, 0, 0.18))))
    problem = oracle.Problem(oracle.panda(), Scene([truth]), SWING)
    assert problem.faults(planner().plan(Scene(), SWING).trajectory)
    assert problem.faults(planner().plan(scene, SWING).trajectory) == []


def test_a_cell_is_exactly_its_cube():
    def under_the_hand(gap):
        [box] = table_below(LEFT, gap).shapes
        corner = Pose(np.add(box.pose.position, (0, 0, 0.05)))
        return Scene.from_message(
            {
                "world": {
                    "octomap": octomap(
                        block((-2, -2, -1), (2, 2, 0)), 0.1, origin={"position": list(corner.position)}
                    )
                }
            }
        )

    planner().plan(under_the_hand(0.002), SWING)
    with pytest.raises(GoalInCollision, match="<octomap>"):
        planner().plan(under_the_hand(-0.001), SWING)


@pytest.mark.parametrize("half", [0.0, 0.025])
def test_the_steering_grid_is_the_distance_to_the_balls_or_cubes(half):
    points = np.random.default_rng(0).uniform(-0.3, 0.3, (12, 3))
    index = (OctoMap(points, 2 * half) if half else Cloud(points, 0.004)).index
    nodes = (
        np.indices(index.grid.shape).reshape(3, -1).T - (np.array(index.grid.shape) - 1) / 2
    ) * index.cell
    if half:
        apart = np.maximum(abs(nodes[:, None] + index.centre - points) - half, 0)
        truth = np.linalg.norm(apart, axis=2).min(axis=1)
    else:
        truth = np.maximum(KDTree(points).query(nodes + index.centre)[0] - 0.004, 0)
    error = abs(index.grid.ravel() - truth)
    assert error[truth < 0.075].max() < 0.0021
    assert error[truth < 0.3].max() < 0.05


def test_padded_links_keep_their_padding_from_obstacles_but_not_from_each_other():
    padding = [{"link_name": link, "padding": 0.04} for link in planner().robot.geometry]
    scene = Scene.from_message(write_scene(Scene([WALL])) | {"link_padding": padding})
    problem, motion = (
        oracle.Problem(oracle.panda(), Scene([WALL]), SWING),
        planner().plan(scene, SWING).trajectory,
    )
    wider = Obstacle("wall", Box(np.add(WALL.shapes[0].size, 0.08 / np.sqrt(3)), WALL.shapes[0].pose))
    assert (
        problem.faults(motion) == oracle.Problem(oracle.panda(), Scene([wider]), SWING).faults(motion) == []
    )
    planner().plan(replace(scene, obstacles=[]), Request(READY, JointGoal(RIGHT)))


def test_padding_is_exact_for_its_own_links_and_their_loads():
    fingers, table = ("panda_leftfinger", "panda_rightfinger"), table_below(LEFT, 0.02)
    planner().plan(Scene([table], link_padding=dict.fromkeys(fingers, 0.018) | {"panda_link3": 0.05}), SWING)
    with pytest.raises(GoalInCollision, match="finger"):
        planner().plan(Scene([table], link_padding=dict.fromkeys(fingers, 0.021)), SWING)
    load = HeldObject("load", "panda_hand", Box((0.02, 0.02, 0.02), Pose((0, 0, 0.11))), fingers)
    planner().plan(Scene([table], [load]), SWING)
    with pytest.raises(GoalInCollision, match="load"):
        planner().plan(Scene([table], [load], link_padding={"panda_hand": 0.02}), SWING)
    with pytest.raises(UnknownName, match="link 'hand'"):
        planner().plan(Scene(link_padding={"hand": 0.01}), SWING)
    with pytest.raises(InvalidInput, match="padding of 'hand'"):
        Scene(link_padding={"hand": -0.01})


def after(live, message, sender="publisher"):
    live, faults = apply_update(live, {"is_diff": True} | message, dict, sender)
    assert not faults
    return live


def padded(**links):
    return {"link_padding": [{"link_name": f"panda_{link}", "padding": m} for link, m in links.items()]}


def test_a_live_scene_keeps_replaces_and_reports_an_octomap_and_padding():
    empty = LiveScene.of(planner().robot, Scene())
    live = after(empty, {"world": {"octomap": octomap(SCREEN, 0.02)}} | padded(hand=0.01))
    live = after(live, {"world": {"collision_objects": [{"operation": "remove"}], "octomap": {}}})
    for report in write_planning_scene(live, {}), write_planning_scene_diff(empty, live, {}):
        copy = Scene.from_message(report)
        assert (cells_of(copy, 0.02), copy.link_padding) == (SCREEN, {"panda_hand": 0.01})
    assert cells_of(after(live, {"world": {"octomap": octomap([(1, 2, 3)], 0.1)}}).scene, 0.1) == [(1, 2, 3)]
    for cleared in after(live, NO_OCTOMAP | padded(hand=0.0)), after(live, {"is_diff": False}):
        assert not (cleared.scene.obstacles or cleared.scene.link_padding)
    executed = with_extras(live.robot, Scene(), read_extras(write_extras(empty.scene, live.scene)))
    assert (cells_of(executed, 0.02), executed.link_padding) == (SCREEN, {"panda_hand": 0.01})


@pytest.mark.parametrize(("owner", "other"), [("move_group", "publisher"), ("publisher", "move_group")])
def test_a_move_group_and_other_senders_leave_each_others_octomap_and_padding(owner, other):
    message = {"world": {"octomap": octomap(SCREEN, 0.02)}} | padded(hand=0.01)
    live = after(LiveScene.of(planner().robot, Scene()), message, owner)
    for wipe in NO_OCTOMAP | padded(hand=0.0), {"is_diff": False}:
        kept, gone = (after(live, wipe, sender).scene for sender in (other, owner))
        assert (cells_of(kept, 0.02), kept.link_padding) == (SCREEN, {"panda_hand": 0.01})
        assert not (gone.obstacles or gone.link_padding)


def test_the_benchmark_writes_the_tree_that_recursion_does():
    cells = np.random.default_rng(0).integers(-40, 40, (50, 3))
    written, expected = full_octree((cells + 0.5) * 0.1, 0.1, 50), octree(cells.tolist())
    assert written[4::5] == expected[4::5]
