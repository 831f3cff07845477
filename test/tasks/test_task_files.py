"""Task files, goals and demonstrations, as people type them."""

import numpy as np
import pytest
from full_disk import room_for
from task_cell import FOLDER, SHOWN, TIDY, edited, example

from stride_ros import Pose, Task
from stride_ros.errors import InvalidInput, MalformedFile, Unsupported
from stride_ros.formats.task.demonstrations import append_demonstration, load_demonstrations
from stride_ros.scene.editing import shapes_of, with_shapes
from stride_ros.scene.shapes import moved

USUAL = {
    "box": "front_right",
    "can_a": "top_left",
    "can_b": "back_right",
    "jar": "back_left",
    "drawer": "shut",
}
INSIDE = {"drawer_left", "drawer_right"}


def shifted(scene, name, pose):
    return with_shapes(scene, {name: [moved(shape, pose) for shape in shapes_of(scene, name)]})


def test_the_state_is_read_from_the_scene():
    task = example()
    assert task.named(task.initial_state) == USUAL
    scene = task.arranged("jar at drawer_left, drawer open")
    assert task.named(task.state(scene)) == USUAL | {"jar": "drawer_left", "drawer": "open"}
    # 0.86 m out less 0.24 m of travel, and 0.07 m to the left, in a cabinet at -40 degrees.
    centre = np.array([0.62, 0.07]) @ [[0.766, -0.6428], [0.6428, 0.766]]
    assert shapes_of(scene, "jar")[0].pose.position == pytest.approx([*centre, 0.114], abs=1e-3)
    assert task.state(shifted(task.scene, "box", Pose((0.01, 0, 0)))) == task.initial_state
    assert task.state(shifted(task.scene, "drawer", Pose((-0.0766, 0.0643, 0))))[-1] == "ajar"
    for name, cause in (
        ("box", "box does not stand upright at any station"),
        ("drawer", "100 mm off the line"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            task.state(shifted(task.scene, name, Pose((0, 0, 0.1))))


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("stations:", "station:", "no field 'station' (did you mean 'stations'?)"),
        ("task_scene.yaml", "nowhere.yaml", "nowhere.yaml: cannot be read"),
        ("open, close]", "open, push]", "skills: no skill 'push'"),
        ("{id: jar,", "{id: jug,", "objects[3] ('jug'): no obstacle in the scene named 'jug'"),
        ("mass: 0.2, width: 0.05,", "", "objects[2] ('box'): needs its width"),
        ("width: 0.054", "width: 54", "width must be between 0.002 and 1 m, not 54"),
        ("pitch: 1.4", "pitch: 80", "drawers[0] ('drawer'): pitch must be between -1.6 and 1.6 rad"),
        ("[-0.24, 0, 0]", "[0, 0, 0]", "travel must be from 0.025 to 2 m long"),
        ("frame: shelf", "frame: shelve", "stations[0] ('front_left'): no frame 'shelve'"),
        ("drawer: drawer,", "drawer: top,", "no drawer 'top'"),
        ("[0.72, 0.13, 0.044]", "[0.72, 0.2, 0.044]", "objects[3] ('jar'): stands at no station"),
        ("[0.59, 0.13, 0.044]", "[0.7, 0.13, 0.044]", "back_left and front_left are under 0.05 m apart"),
        ("id: table", "id: Front-Left", "is used twice"),
        ("id: table", "id: hand", "'hand' is a word of the goals' own"),
        ("objects:\n", "objects:\n" + "  - {id: jar}\n" * 9, "has 13 objects, past the limit of 12"),
    ],
)
def test_a_bad_task_file_is_refused_with_the_place(tmp_path, old, new, text):
    with pytest.raises(MalformedFile) as caught:
        Task.load(edited(tmp_path, old, new))
    assert str(caught.value).startswith(str(tmp_path / "task.yaml")) and text in str(caught.value)


def test_other_files_are_not_taken_for_a_task(tmp_path):
    with pytest.raises(Unsupported, match="format version 2"):
        Task.load(edited(tmp_path, "version: 1", "version: 2"))
    with pytest.raises(MalformedFile, match="a scene, not a task file"):
        Task.load(FOLDER / "task_scene.yaml")


def test_a_drawer_may_be_drawn_open(tmp_path):
    task = Task.load(edited(tmp_path, "    pitch: 1.4", "    starts: open"))
    assert task.initial_state[-1] == "open"
    assert task.station_pose(task.scene, "drawer_left") == example().station_pose(
        example().scene, "drawer_left"
    )


@pytest.mark.parametrize(
    "goal",
    [
        TIDY,
        "Can A and can-b into the drawer; close the drawer.",
        "put all the cans in the drawer with the drawer closed",
        "can_a: drawer\ncan_b = drawer\nthe drawer is shut",
        ["every can in drawer", "shut drawer"],
        {"can_a": "drawer", "can_b": "drawer", "drawer": "shut"},
    ],
)
def test_a_goal_can_be_said_in_many_ways(goal):
    assert example().vocabulary.parse_state(goal) == {"can_a": INSIDE, "can_b": INSIDE, "drawer": {"shut"}}


def test_an_accent_may_be_typed_either_way(tmp_path):
    words = Task.load(edited(tmp_path, "id: table", "id: etabli\u0301")).vocabulary
    assert [*words.parse_state("everything on ETABL\u00cd").values()] == [{"etabli\u0301"}] * 4


@pytest.mark.parametrize(
    ("goal", "text"),
    [
        ("box not in drawer", "cannot read 'not'"),
        ("box on table or shelf", "cannot read 'or'"),
        ("box on tabel", "did you mean 'table'"),
        ("can in drawer", "cannot read 'can'"),
        ("box from table", "each clause must be like"),
        ("box open", "each clause must be like"),
        ("box on table, jar", "each clause must be like"),
        ("", "each clause must be like"),
        ("drawer open, drawer shut", "contradicts itself about drawer"),
        ("box on table, " * 200, "past the limit of 2,000"),
        (None, "must be a list of names"),
    ],
)
def test_a_goal_is_never_guessed(goal, text):
    with pytest.raises(InvalidInput, match=text):
        example().vocabulary.parse_state(goal)


def test_typed_demonstrations_are_read_and_added_to(tmp_path):
    path, task = tmp_path / "shown.jsonl", example()
    path.write_bytes(
        b'\xef\xbb\xbf# by hand\r\n{"steps": ["Open the drawer", "put can a in drawer left"]},\r\n\r\n'
        b"{start: 'box in hand, drawer open', steps: [place table, shut drawer], note: \"\\ud83e\\udd6b\"}"
    )
    append_demonstration(path, task, "jar on front_left", ["pick jar from shelf", "place jar on top_right"])
    before = path.read_bytes()
    with pytest.raises(MalformedFile, match="the hand is empty"):
        append_demonstration(path, task, {}, ["place table"])
    shown = load_demonstrations(path, task)
    assert path.read_bytes() == before
    assert [[*map(str, each.steps)] for each in shown] == [
        ["open drawer", "pick can_a", "place drawer_left"],
        ["place table", "close drawer"],
        ["pick jar", "place top_right"],
    ]
    assert task.named(shown[0].states[-1]) == USUAL | {"can_a": "drawer_left", "drawer": "open"}


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (
            '{"steps": ["pick box", "place drawer_left"]}',
            "steps[1]: cannot place drawer_left: drawer is not open",
        ),
        ('{"steps": ["put box on back_left"]}', "jar is there"),
        ('{"steps": ["pick box", "open drawer"]}', "the hand holds box"),
        ('{"steps": ["pick box from table"]}', "box is at front_right, not at table"),
        ('{"steps": ["pick box from the drawer"]}', "not at drawer_left or drawer_right"),
        ('{"steps": ["put box in drawer"]}', "has to name one station of drawer_left, drawer_right"),
        ('{"steps": ["pick cans"]}', "a step must be"),
        ('{"start": "box on back_left", "steps": ["pick box"]}', "start: box and jar are both at back_left"),
        ('{"start": "box on shelf", "steps": ["pick box"]}', "say where box is"),
        ('{"steps": []}', "has no steps"),
        ('{"steps": ["pick box"], "steps": []}', "appears twice"),
        ('{"steps": ["pick box"}', "column 22"),
        ('{"steps": [', "on one line"),
        ('{"steps": [' + '"open drawer", "close drawer",' * 51 + "]}", "past the limit of 100 steps"),
    ],
)
def test_a_bad_demonstration_is_refused_with_its_line(tmp_path, line, text):
    (path := tmp_path / "shown.jsonl").write_text('{"steps": ["open drawer"]}\n' + line)
    with pytest.raises(MalformedFile) as caught:
        load_demonstrations(path, example())
    assert str(caught.value).startswith(f"{path}: line 2") and text in str(caught.value)


def test_a_full_disk_leaves_a_demonstrations_file_as_it_was(tmp_path):
    append_demonstration(path := tmp_path / "shown.jsonl", example(), {}, ["open drawer"])
    before = path.read_bytes()
    with room_for(len(before) + 40), pytest.raises(InvalidInput, match="cannot be written"):
        append_demonstration(path, example(), {}, ["pick box"])
    assert path.read_bytes() == before


def test_a_line_that_was_cut_anywhere_costs_no_other(tmp_path, caplog):
    path, task = tmp_path / "shown.jsonl", Task.load(edited(tmp_path, "id: table", "id: \u00e9tabli"))
    append_demonstration(path, task, {}, ["put box on \u00e9tabli"])
    line = path.read_bytes()
    for size in range(1, len(line) - 1):
        path.write_bytes(line + line[:size])
        assert len(load_demonstrations(path, task)) == 1
        append_demonstration(path, task, {}, ["open drawer"])
        assert [len(each.steps) for each in load_demonstrations(path, task)] == [2, 1]
    assert "line 2 is cut short" in caplog.text


def test_no_bundled_demonstration_moves_two_objects():
    for each in load_demonstrations(SHOWN, example()):
        assert len({step.target for step in each.steps if step.skill == "pick"}) <= 1
