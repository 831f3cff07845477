"""Recorded motions, in each kind of file."""

import json

import numpy as np
import pytest
import yaml
from bag_files import KINDS, joint_state, write_bag

from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.recordings.folder import read_recording, recording_paths
from stride_ros.formats.recordings.table import write_table

NAMES = "shoulder", "elbow"
MOTION = [[0.5, -1.0], [0.75, -1.25], [1.0, -1.5]]


def read(tmp_path, name, text):
    (path := tmp_path / name).write_text(text, newline="")
    return read_recording(path, NAMES).tolist()


def test_a_folder_that_links_lead_back_to_is_listed_once(tmp_path):
    (tmp_path / "a.csv").touch()
    for name in "again", "latest":
        (tmp_path / name).symlink_to(tmp_path)
    assert recording_paths(tmp_path) == [tmp_path / "a.csv"]


def test_a_position_that_would_overflow_is_refused(tmp_path):
    with pytest.raises(MalformedFile, match=r"sample 2 has a position .* past 1e\+06"):
        read(tmp_path, "a.csv", "shoulder,elbow\n0,0\n1e308,0")


@pytest.mark.parametrize(
    "text",
    [
        "shoulder,elbow\n0.5,-1\n0.75,-1.25\n1,-1.5",
        "\ufeffTime [s], Elbow (rad), finger, shoulder\r\n0,-1,,0.5\r\n\r\n0,-1.25,,0.75\r\n2,-1.5,,1\r\n",
        "Cell 3, take 2\n\ntime;shoulder;elbow\n0,0;0,5;-1\n0,1;0,75;-1,25\n0,2;1;-1,5\n;;\n",
        "# t\tshoulder\telbow\n0\t.5\t-1\n# paused\t\tfor a while\n1\t7.5e-1\t-1.25\n2\t1\t-1.5\n",
        "__time,/js/elbow/position,/js/elbow/velocity,/js/finger/position,/js/shoulder/position\n"
        "1,-1,9,,0.5\n0.9,,,0.04,\n2,-1.25,9,,0.75\n3,-1.5,9,,1\n",
        "t,q2,q1,dq1,dq2\n0,-1,0.5,9,9\n1,-1.25,0.75,9,9\n2,-1.5,1,9,9\n",
        "%time,field.name0,field.name1,field.position0,field.position1,field.effort0,field.effort1\n"
        "1,elbow,shoulder,-1,0.5,9,9\n2,finger,0.04,9\n3,shoulder,elbow,0.75,-1.25\n4,elbow,shoulder,-1.5,1\n",
    ],
    ids=["bare", "windows", "spreadsheet", "savetxt", "plotjuggler", "numbered", "rostopic"],
)
def test_tables(tmp_path, text):
    assert read(tmp_path, "a.csv", text) == MOTION


def test_a_written_table_is_read_back(tmp_path):
    write_table(tmp_path / "a.csv", NAMES, [[n, *row] for n, row in enumerate(MOTION)])
    assert read_recording(tmp_path / "a.csv", NAMES).tolist() == MOTION


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column for shoulder, elbow"),
        ("time,shoulder\n0,1\n1,2\n", "no column for elbow"),
        ("q0,q1,q2\n0,1,2\n1,2,3\n", "no column for shoulder"),
        ("shoulder,elbow,elbow\n0,1,2\n", "line 1: has two columns for elbow"),
        ("shoulder,elbow\n0,1\n#REF!,1\n", "line 3: shoulder must be a finite number"),
        ("shoulder,elbow\n0,1\n0,nan\n", "line 3: elbow must be a finite number"),
        ("shoulder,elbow\n0,1\n0.5", "line 3: has 1 cells"),
        ("shoulder,elbow\n0,5,1,5\n0,6,1,6\n", "line 2: has 4 cells"),
        ("time,shoulder,elbow\n1,0,1\n0,1,1\n", "line 3: the time goes back"),
        ("shoulder,elbow\n0,1\n", "fewer than two samples"),
    ],
)
def test_a_bad_table(tmp_path, text, cause):
    with pytest.raises(MalformedFile, match=cause):
        read(tmp_path, "a.csv", text)


@pytest.mark.parametrize(("name", "dump"), [("a.json", json.dumps), ("a.yaml", yaml.safe_dump)])
def test_a_trajectory_needs_positions_alone(tmp_path, name, dump):
    points = [{"positions": [elbow, 0.04, shoulder], "effort": [1, 2, 3]} for shoulder, elbow in MOTION]
    message = {"joint_names": ["elbow", "finger", "shoulder"], "points": points}
    assert read(tmp_path, name, dump(message)) == MOTION
    with pytest.raises(MalformedFile, match="joint_names lacks shoulder"):
        read(tmp_path, name, dump(message | {"joint_names": ["elbow", "finger", "wrist"]}))


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_with_a_gripper_and_a_slower_copy(tmp_path, kind):
    records = [joint_state(1 + n, dict(zip(NAMES, row, strict=True))) for n, row in enumerate(MOTION)]
    records += [joint_state(1.5, {"finger": 0.04}), joint_state(2.5, {"shoulder": 0.5, "elbow": -1}, "/slow")]
    path = write_bag(tmp_path, kind, records)
    assert recording_paths(tmp_path) == [path]
    assert read_recording(path, NAMES).tolist() == MOTION
    with pytest.raises(MalformedFile, match=r"position of wrist$"):
        read_recording(path, [*NAMES, "wrist"])


def test_a_bag_with_a_position_that_is_not_finite(tmp_path):
    records = [joint_state(1 + n, {"shoulder": q, "elbow": 0}) for n, q in enumerate([0, np.nan])]
    with pytest.raises(MalformedFile, match="sample 2"):
        read_recording(write_bag(tmp_path, "ros1", records), NAMES)


def test_what_a_folder_holds(tmp_path):
    (tmp_path / "left").mkdir()
    for name in "b.CSV", "left/a.json", "notes.txt", "._b.csv":
        (tmp_path / name).touch()
    assert recording_paths(tmp_path) == [tmp_path / "b.CSV", tmp_path / "left/a.json"]
    with pytest.raises(InvalidInput, match="cannot be read as a folder"):
        recording_paths(tmp_path / "missing")
    with pytest.raises(InvalidInput, match="is one bag"):
        recording_paths(tmp_path / "all.mcap")
