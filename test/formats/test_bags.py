"""Bags of ROS 1 and ROS 2."""

import pytest
from bag_files import KINDS, header, joint_state, write_bag

from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.bags import JOINT_STATE, Bag

STATES = [
    joint_state(100.0, {"a": 0.1, "b": 0.2}),
    joint_state(100.25, {"finger": 0.04}, "gripper/joint_states"),
    ("/joint_states", JOINT_STATE, 100.5, {"header": header(0), "name": ["b", "a"], "position": [0.4, 0.3]}),
    ("/joint_states", JOINT_STATE, 100.75, {"name": ["a"], "effort": [1.0]}),
    ("/note", "std_msgs/msg/String", 101.0, {"data": "done"}),
]


def storage_file(path):
    return path if path.is_file() else next(path.glob("recording*"))


@pytest.mark.parametrize("kind", KINDS)
def test_joint_states_come_in_order_from_a_folder_or_its_file(tmp_path, kind):
    path = write_bag(tmp_path, kind, STATES)
    for source in path, storage_file(path):
        with Bag(source) as bag:
            assert bag.topics_of(JOINT_STATE) == ["/gripper/joint_states", "/joint_states"]
            assert list(bag.joint_states(["joint_states"])) == [
                ("/joint_states", 100.0, {"a": 0.1, "b": 0.2}),
                ("/joint_states", 100.5, {"a": 0.3, "b": 0.4}),
            ]
            assert [sample.stamp for sample in bag.joint_states()] == [100.0, 100.25, 100.5]
            assert [record.message.data for record in bag.records(["/note"])] == ["done"]
            assert not list(bag.records([]))
            with pytest.raises(InvalidInput, match="no JointState on '/note'; choose from /gripper"):
                list(bag.joint_states(["/note"]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["take #2", "good?", "100%25 é"])
def test_a_bags_folder_may_have_any_name(tmp_path, kind, name):
    (folder := tmp_path / "plain").mkdir()
    file = write_bag(folder, kind, STATES).name
    with Bag(folder.rename(tmp_path / name) / file) as bag:
        assert [sample.stamp for sample in bag.joint_states()] == [100.0, 100.25, 100.5]


@pytest.mark.parametrize(
    ("old", "new"), [(b"float64[] position", b"float64[] location"), (b"string[] name", b"uint32[] name")]
)
def test_a_type_that_is_defined_otherwise_is_refused(tmp_path, old, new):
    path = write_bag(tmp_path, "ros1", STATES)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(MalformedFile, match="lacks the usual field"), Bag(path) as bag:
        list(bag.joint_states())


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_that_is_cut_short_is_refused(tmp_path, kind):
    file = storage_file(write_bag(tmp_path, kind, STATES))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(MalformedFile, match="cannot be read as a bag"), Bag(file) as bag:
        list(bag.joint_states())


def test_what_is_no_bag_is_refused(tmp_path):
    with pytest.raises(MalformedFile, match="No such file"):
        Bag(tmp_path / "missing.bag")
    with pytest.raises(MalformedFile, match="is not a bag"):
        Bag(tmp_path)
    short = "/joint_states", JOINT_STATE, 1.0, {"name": ["a", "b"], "position": [0.0]}
    with Bag(write_bag(tmp_path, "mcap", [short])) as bag, pytest.raises(MalformedFile, match="1 positions"):
        list(bag.joint_states())
