"""MoveIt's rules for changing a scene, without ROS."""

from pathlib import Path

import numpy as np
import pytest

from stride_ros import Box, Mesh, Obstacle, PlanningError, Pose, Robot, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.formats.live.report import SceneComponents, write_planning_scene, write_planning_scene_diff
from stride_ros.formats.live.updates import apply_update
from stride_ros.formats.scene.scene_writer import write_matrix, write_scene, write_state
from stride_ros.scene.live.fingers import round_other_joints, with_finger_sweeps
from stride_ros.scene.live.scene import LiveScene, SceneIncomplete
from stride_ros.trajectory.certify import colliding_pair

PANDA = Robot.load("panda")
READY = dict(PANDA.named_states["ready"])
TURNED = READY | {"panda_joint1": np.pi / 2}
OCTOMAP = {"octomap": {"id": "CountingOcTree", "data": [1, 2]}}
PRISM = {"id": "odd", "primitives": [{"type": 5, "dimensions": [1.0]}]}


def box(name, position=(0.3, 0.0, 0.4), frame="", **more):
    shape = {"primitives": [{"type": 1, "dimensions": [0.04] * 3}], "pose": {"position": list(position)}}
    return {"id": name, "header": {"frame_id": frame}, **shape, **more}


def world(*objects, **more):
    return {"is_diff": True, "world": {"collision_objects": list(objects)}, **more}


def hand(body, link="panda_hand", **more):
    attached = [{"link_name": link, "object": body, **more}]
    return {"is_diff": True, "robot_state": {"is_diff": True, "attached_collision_objects": attached}}


def allowing(*pairs):
    return {
        "is_diff": True,
        "allowed_collision_matrix": write_matrix(Scene(allowed=pairs).allowed_collisions),
    }


def no_driver():
    raise PlanningError("no state")


def after(*messages, live=None, at=READY, sender="publisher", faults=0):
    live, found = live or LiveScene.of(PANDA, Scene()), []
    for message in messages:
        live, more = apply_update(live, message, (lambda: at) if at else no_driver, sender)
        found += more
    assert len(found) == faults, found
    return live


def places(live):
    return {
        item.name: [np.round(s.pose.position, 6).tolist() for s in item.shapes]
        for item in live.scene.obstacles
    }


def test_a_diff_keeps_the_rest_and_a_whole_scene_replaces_it():
    first = after(world(box("a")), hand(box("cup")), allowing(("a", "panda_hand")), world(box("b")))
    second = after({"is_diff": True}, live=first)
    assert (list(places(second)), second.scene.obstacles) == (["a", "b"], first.scene.obstacles)
    third = after(world(box("c"), is_diff=False), live=first)
    assert (list(places(third)), third.scene.held, third.scene.allowed) == (["c"], (), frozenset())
    assert list(places(first)) == ["a", "b"]


def test_add_append_move_and_remove():
    live = after(world(box("a"), box("a", (1, 0, 0), operation=b"\0"), box("a", (1, 1, 0), operation=b"\2")))
    assert places(live) == {"a": [[1, 0, 0], [1, 1, 0]]}
    live = after(world({"id": "a", "operation": 3, "pose": {"position": [2, 0, 0]}}, box("b")), live=live)
    assert places(live)["a"] == [[2, 0, 0], [2, 1, 0]]
    assert list(places(after(world({"id": "a", "operation": 1}), live=live))) == ["b"]
    assert not places(after(world({"operation": 1}), live=live))


def test_an_object_that_is_not_there_is_a_fault_but_no_gap():
    missing = [world({"id": "x", "operation": n}, box("b")) for n in (1, 3)]
    live = after(*missing, hand({"id": "x"}), hand({"id": "x", "operation": 1}), faults=4)
    assert [item.name for item in live.complete().obstacles] == ["b"]


def test_an_object_in_a_links_frame_stays_where_it_was_put():
    live = after(world(box("a", (0, 0, 0), "panda_hand_tcp")), at=TURNED)
    np.testing.assert_allclose(places(live)["a"], [[0, 0.3069, 0.4869]], atol=1e-4)


def test_an_object_is_picked_up_and_put_down_at_the_current_state():
    cup = box("cup", subframe_names=["rim"], subframe_poses=[{"position": [0, 0, 0.1]}])
    holding = after(world(cup), hand({"id": "cup"}, touch_links=["panda_leftfinger", "table"], weight=0.3))
    (item,) = holding.scene.held
    assert (places(holding), item.touch_links, item.weight) == ({}, ("panda_leftfinger",), 0.3)
    assert holding.scene.locate("cup/rim")[0] == "panda_hand"
    after(hand({"id": "cup", "operation": 1}, "panda_link3"), live=holding, faults=1)
    down = after(hand({"operation": 1}, ""), live=holding, at=TURNED)
    assert (places(down), down.scene.held) == ({"cup": [[0, 0.3, 0.4]]}, ())
    np.testing.assert_allclose(down.scene.frames["cup/rim"].position, [0, 0.3, 0.5], atol=1e-9)


def test_the_state_is_only_needed_where_a_joint_matters():
    live = after(hand(box("tool", frame="panda_hand_tcp")), hand(box("tool", operation=2)), at=None)
    assert len(live.scene.held[0].shapes) == 2
    release = hand({"id": "tool", "operation": 1})
    assert "no state" in after(release, live=live, at=None, faults=1).problem
    release["robot_state"] |= {"joint_state": write_state(READY)["joint_state"]}
    assert list(places(after(release, live=live, at=None))) == ["tool"]


def test_a_state_that_is_no_diff_replaces_what_is_held():
    live = after(hand(box("old")))
    state = write_state(READY, hand(box("new"))["robot_state"]["attached_collision_objects"])
    assert list(after({"is_diff": True, "robot_state": state}, live=live).held) == ["new"]
    state = {"attached_collision_objects": [{"object": {"id": "old", "operation": 1}}]}
    assert list(after({"is_diff": True, "robot_state": state}, live=live, faults=1).held) == ["old"]


def test_a_matrix_replaces_the_old_one_and_a_removed_object_leaves_it():
    live = after(world(box("a"), box("b")), allowing(("a", "panda_hand")), allowing(("b", "panda_hand")))
    assert live.scene.allowed == {("b", "panda_hand")}
    assert not after(world({"id": "b", "operation": 1}, box("b")), live=live).scene.allowed


@pytest.mark.parametrize("sender", ["publisher", "caller", "move_group"])
@pytest.mark.parametrize(
    ("message", "cause", "mend"),
    [
        ({"world": {"octomap": OCTOMAP}}, "octomap", {"world": {"octomap": {"octomap": {"id": "cleared"}}}}),
        (world(PRISM), "prism", world({"id": "odd", "operation": 1})),
        (hand(PRISM), "prism", hand(box("odd"))),
        (
            {"link_scale": [{"link_name": "panda_hand", "scale": 1.2}]},
            "scaling",
            {"link_scale": [{"link_name": "panda_hand", "scale": 1.0}]},
        ),
    ],
)
def test_what_cannot_be_honoured_stops_planning_until_it_is_mended(sender, message, cause, mend):
    live = after(message | {"is_diff": True}, world(box("other")), sender=sender, faults=1)
    with pytest.raises(SceneIncomplete, match=cause):
        live.complete()
    for cure in mend | {"is_diff": True}, {}:
        assert not after(cure, live=live, sender=sender).problem


@pytest.mark.parametrize("bad", [box("a", frame="camera"), box("a", (np.nan, 0, 0)), {"id": "a"}])
def test_a_faulty_object_is_a_gap_unless_its_sender_is_told(bad):
    live = after(world(bad), faults=1)
    assert "'a'" in live.problem
    assert write_planning_scene(live, {}, SceneComponents.NAMES) == {
        "world": {"collision_objects": [{"id": "a"}]}
    }
    assert not after(world(bad), sender="caller", faults=1).problem


def test_a_move_groups_whole_scene_replaces_only_its_own_parts():
    own = LiveScene.of(PANDA, Scene([Obstacle("table", Box((1, 1, 1)))], allowed=[("table", "panda_link0")]))
    live = after(world(box("a"), box("cup"), is_diff=False), hand(box("pen")), live=own, sender="move_group")
    live = after(hand({"id": "cup"}), live=live, sender="caller")
    live = after(
        world(box("b"), is_diff=False) | {"robot_state": write_state(READY)}, live=live, sender="move_group"
    )
    assert (list(places(live)), list(live.held)) == (["table", "b"], ["cup"])
    assert live.scene.allows("table", "panda_link0")
    assert list(places(after({}, live=live))) == ["b"]


def test_the_mounting_plane_outlasts_every_message():
    scene = after({}, world({"operation": 1}), live=LiveScene.of(PANDA, Scene(), mounted=True)).scene
    cell = build_workcell(PANDA, scene, READY)
    assert not colliding_pair(cell, np.array(cell.start.q))
    assert "mounting_plane" in colliding_pair(cell, np.array([0, 1.7, 0, -1.2, 0, 2.0, 0]))


def test_a_report_and_its_changes_rebuild_the_scene():
    old = after(
        write_scene(Scene.load(Path(__file__).parents[1] / "samples/workcell.yaml")),
        world(box("a"), box("b")),
        hand(box("c")),
    )
    copy = after(write_planning_scene(old, READY))
    assert (places(copy), copy.scene.held[0].name) == (places(old), old.scene.held[0].name)
    assert copy.scene.allows("panda_link0", "panda_link1")
    assert not copy.scene.allows("panda_link0", "panda_hand")
    new = after(world({"id": "a", "operation": 1}, box("b", (1, 1, 1))), live=old)
    diff = write_planning_scene_diff(old, new, READY)
    assert [item["id"] for item in diff["world"]["collision_objects"]] == ["a", "b"]
    assert places(after(diff, live=copy)) == places(new)


def test_a_mesh_that_is_sent_again_is_not_indexed_again():
    def indexed():
        mesh = {"vertices": np.eye(3), "triangles": np.array([[0, 1, 2]])}
        (shape,) = after(world({"id": "m", "meshes": [mesh]})).scene.obstacles[0].shapes
        assert isinstance(shape, Mesh)
        return shape.index

    assert indexed() is indexed()


@pytest.mark.parametrize("y", [0.0, 0.02, -0.05])
def test_unheard_fingers_meet_whatever_they_would_at_some_opening(y):
    scene = Scene([Obstacle("bead", Box([0.004] * 3, Pose((0.307, y, 0.49))))])

    def collides(scene, **fingers):
        cell = build_workcell(PANDA, scene, READY | fingers)
        return bool(colliding_pair(cell, np.array(cell.start.q)))

    assert any(collides(scene, panda_finger_joint1=q) for q in np.linspace(0, 0.04, 9))
    assert collides(with_finger_sweeps(PANDA, scene))
    allowed = Scene(scene.obstacles, allowed=[("bead", f"panda_{side}finger") for side in ("left", "right")])
    assert not collides(with_finger_sweeps(PANDA, allowed))


def test_only_fingers_are_rounded():
    noisy = {"panda_joint1": 0.0200004, "panda_finger_joint1": 0.0200004}
    assert round_other_joints(PANDA, noisy) == noisy | {"panda_finger_joint1": 0.02}


def test_an_object_named_like_the_mounting_plane_is_kept_beside_it():
    live = after(world(box("mounting_plane")), live=LiveScene.of(PANDA, Scene(), mounted=True))
    assert [type(item.shapes[0]).__name__ for item in live.scene.obstacles] == ["Box", "Plane"]
    cell = build_workcell(PANDA, live.scene, READY)
    assert not colliding_pair(cell, np.array(cell.start.q))


def test_removing_everything_spares_a_move_groups_objects():
    live = after(world(box("theirs")), sender="move_group")
    assert list(places(after(world(box("ours")), world({"operation": 1}), live=live))) == ["theirs"]


@pytest.mark.parametrize("mesh", [False, True])
def test_a_move_group_that_repeats_itself_does_not_undo_a_pick_and_place(mesh):
    triangle = {"primitives": [], "meshes": [{"vertices": np.eye(3), "triangles": np.array([[0, 1, 2]])}]}
    whole = world(box("cup") | (triangle if mesh else {}), is_diff=False)
    live = after(hand({"id": "cup"}), live=after(whole, sender="move_group"))
    live = after(whole, live=live, sender="move_group")
    assert (places(live), list(live.held)) == ({}, ["cup"])
    live = after(hand({"id": "cup", "operation": 1}), live=live, at=TURNED)
    assert places(live) == {"cup": [[0, 0.3, 0.4]]}
    for message in whole, {}:
        assert places(after(message, live=live, sender="move_group")) == places(live)
    moved = after(world(box("cup", (1, 0, 0))), live=live, sender="move_group")
    assert places(moved) == {"cup": [[1, 0, 0]]}


def test_an_own_object_outlasts_a_move_group_that_had_one_of_its_name():
    live = after(world(box("table")), {}, live=after(world(box("table"))), sender="move_group")
    assert list(places(live)) == ["table"]


def test_an_obstacle_with_a_held_objects_id_is_still_avoided():
    live = after(hand(box("part", (0, 0, 0.16), "panda_hand")), world(box("part", (0.307, 0, 0.6))))
    cell = build_workcell(PANDA, live.scene, READY)
    assert "part in the world" in colliding_pair(cell, np.array(cell.start.q))
    assert list(live.world.names) == ["part"]
    filed = LiveScene.of(PANDA, Scene([Obstacle("part", Box((1, 1, 1)))], live.scene.held))
    assert not places(filed)


@pytest.mark.parametrize("first", [None, {}, world({"id": "cup", "operation": 1})])
def test_a_move_groups_next_object_in_the_place_of_a_grasped_one_is_no_repeat(first):
    live = after(hand({"id": "cup"}), live=after(world(box("cup")), sender="move_group"))
    if first is not None:
        live = after(first, live=live, sender="move_group", faults=bool(first))
    live = after(world(box("cup"), is_diff=first is None), live=live, sender="move_group")
    assert list(live.world.names) == ["cup"]
