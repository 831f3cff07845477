"""A bag may be long, but nothing in it can ask for more memory or time than the limits give."""

import bz2
import sqlite3
import struct
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from bag_files import joint_state, write_bag
from rosbags import rosbag1, rosbag2

from stride_ros import Robot
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files import bag_messages, bag_storage, tracks
from stride_ros.formats.files.bags import JOINT_STATE, Bag
from stride_ros.formats.files.compression import unpacked
from stride_ros.formats.recordings.folder import read_recording
from stride_ros.perception.replay.topics import joint_history

PACKINGS = [
    ("ros1", None),
    ("ros1", "BZ2"),
    ("ros1", "LZ4"),
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "MESSAGE"),
    ("sqlite3", None),
    ("sqlite3", "MESSAGE"),
    ("sqlite3", "FILE"),
]


def images(count, size):
    return [
        ("/depth", "sensor_msgs/msg/Image", 1.0 + n, {"data": np.full(size, n, np.uint8)})
        for n in range(count)
    ]


def read_all(path):
    with Bag(path) as bag:
        return sum(1 for _ in bag.records(bag.types))


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def two_mib(monkeypatch):
    monkeypatch.setattr(bag_storage, "MOST_BYTES", 2**21)


@pytest.mark.parametrize(("kind", "packing"), PACKINGS)
def test_the_limit_is_on_one_chunk_and_not_on_the_bag(tmp_path, two_mib, kind, packing):
    with Bag(write_bag(tmp_path, kind, images(6, 600_000), packing)) as bag:
        found = [record.message.data for record in bag.records(["/depth"])]
    assert np.array_equal(found, [record[3]["data"] for record in images(6, 600_000)])
    (tmp_path / "large").mkdir()
    with pytest.raises(MalformedFile, match=r"large.*limit of 2 MiB"):
        read_all(write_bag(tmp_path / "large", kind, images(1, 3_000_000), packing))


def test_a_bomb_is_unpacked_no_further_than_the_limit():
    bomb = bz2.compress(bytes(2**20)) * 100_000

    def refuse():
        with pytest.raises(InvalidInput, match="it unpacks to more than the limit of 2 MiB"):
            unpacked(bomb, "bz2", 2**21, "it")

    assert peak_of(refuse) < 2e7


def test_a_chunk_cannot_hide_its_size(tmp_path, two_mib):
    file = write_bag(tmp_path, "mcap", images(1, 3_000_000), "STORAGE") / "recording.mcap"
    with rosbag2.Reader(file) as reader:
        size = reader.storage.chunks[0].uncompressed_size
    file.write_bytes(file.read_bytes().replace(struct.pack("<Q", size), struct.pack("<Q", 1000)))
    with pytest.raises(MalformedFile, match="a chunk or a message unpacks to more"):
        read_all(file)


def test_a_whole_file_is_measured_before_it_goes_to_disk(tmp_path, two_mib, monkeypatch):
    monkeypatch.setattr(bag_storage, "MOST_RATIO", 1)
    with pytest.raises(MalformedFile, match="its file unpacks to more"):
        Bag(write_bag(tmp_path, "mcap", images(6, 600_000), "FILE"))


def test_chunks_of_the_same_time_count_together(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_storage, "MOST_OPEN_BYTES", 2**22)
    apart = images(6, 2**20)
    assert read_all(write_bag(tmp_path, "mcap", apart)) == 6
    (tmp_path / "b").mkdir()
    with pytest.raises(MalformedFile, match="chunks of the same time hold more than the limit of 4 MiB"):
        Bag(write_bag(tmp_path / "b", "mcap", [(*record[:2], 1.0, record[3]) for record in apart]))


def test_other_users_of_rosbags_have_no_limit(tmp_path, two_mib):
    with rosbag1.Reader(write_bag(tmp_path, "ros1", images(1, 3_000_000), "LZ4")) as reader:
        assert len(next(reader.messages())[2]) > 3_000_000


def test_an_index_is_not_held_again_and_again(tmp_path):
    path = write_bag(tmp_path, "ros1", [joint_state(1.0 + n, {"a": 0}) for n in range(100)])
    data = path.read_bytes().replace(b"chunk_count=\1\0", b"chunk_count=\0\1")
    path.write_bytes(data + 255 * data[data.rindex(b"op=\6") - 8 :])
    with pytest.raises(MalformedFile, match="its index is larger than the file"):
        Bag(path)


def test_a_long_file_of_another_kind_is_not_read(tmp_path):
    with open(tmp_path / "a.bag", "wb") as file:
        file.truncate(2**30)
    with pytest.raises(MalformedFile, match="does not begin with #ROSBAG"):
        Bag(tmp_path / "a.bag")


def changed_database(folder, script):
    file = write_bag(folder, "sqlite3", [joint_state(1.0, {"a": 0})]) / "recording.db3"
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)
    return file


def test_a_table_cannot_be_an_endless_query(tmp_path):
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) SELECT max(i) schema_version FROM n"
    )
    with pytest.raises(MalformedFile, match="one of its tables is a query"):
        Bag(changed_database(tmp_path, f"DROP TABLE schema; CREATE VIEW Schema AS {endless}"))


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ("'string[1000000000] more\n' || {}", "unusual field 'more'"),
        ("replace({}, 'string[]', 'string[1000000000]')", "lacks the usual field 'name'"),
        ("{} || '#' || hex(zeroblob(100000))", "longer than the limit"),
    ],
)
def test_a_definition_cannot_ask_for_endless_code(tmp_path, change, text):
    column = "encoded_message_definition"
    file = changed_database(tmp_path, f"UPDATE message_definitions SET {column} = {change.format(column)}")
    with pytest.raises(MalformedFile, match=text):
        read_all(file)


def test_the_metadata_has_the_limits_of_all_yaml(tmp_path):
    path = write_bag(tmp_path, "mcap", images(1, 1))
    merges = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))
    (path / "metadata.yaml").write_text(f"a0: &a0 {{b: 1}}\n{merges}")
    with pytest.raises(MalformedFile, match=r"metadata\.yaml: .* expands to more than the limit"):
        Bag(path)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [(JOINT_STATE, {"name": ["a"] * 11}), ("sensor_msgs/msg/PointCloud2", {"fields": [{}] * 11})],
)
def test_lists_are_limited_but_not_a_clouds_data(tmp_path, monkeypatch, kind, fields):
    monkeypatch.setattr(bag_messages, "MOST_ITEMS", 10)
    monkeypatch.setattr(bag_messages, "deserialiser", bag_messages.Deserialiser)
    cloud = "/a", "sensor_msgs/msg/PointCloud2", 1.0, {"fields": [{}] * 10, "data": [0] * 100}
    with Bag(write_bag(tmp_path, "mcap", [cloud, ("/b", kind, 2.0, fields)])) as bag:
        assert len(next(bag.records(["/a"])).message.data) == 100
        with pytest.raises(MalformedFile, match="limit"):
            next(bag.records(["/b"]))


def test_what_is_kept_is_compact_and_limited(tmp_path, monkeypatch):
    robot = Robot.load("panda")
    states = [joint_state(1 + n / 1000, dict.fromkeys(robot.joint_names, n / 1000)) for n in range(2000)]
    with Bag(path := write_bag(tmp_path, "sqlite3", states)) as bag:
        assert joint_history(bag, robot, ()).at(2.0005)["panda_joint3"] == pytest.approx(1.0005)
        assert peak_of(lambda: joint_history(bag, robot, ())) < 50 * 7 * len(states)
    monkeypatch.setattr(tracks, "MOST_NUMBERS", 100)
    with pytest.raises(MalformedFile, match="its joint states have more than the limit of 100 numbers"):
        read_recording(path, robot.joint_names)
