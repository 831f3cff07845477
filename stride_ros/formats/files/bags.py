"""ROS 1 and ROS 2 bags, read with no ROS installed."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from stride_ros.errors import InvalidInput, MalformedFile, PlanningError
from stride_ros.formats.files.documents import FilePath

JOINT_STATE = "sensor_msgs/msg/JointState"

_SUFFIXES = ".bag", ".mcap", ".db3"


class Record(NamedTuple):
    """One message of a bag.

    Attributes:
        received: When the recorder got it [s].
        message: Has the fields of its ROS type as attributes, with NumPy arrays for lists of numbers.
    """

    topic: str
    received: float
    message: Any

    @property
    def stamp(self) -> float:
        """The time in the message's header, or `received` where that was left at zero [s]."""
        return header_seconds(self.message.header) or self.received


class JointSample(NamedTuple):
    """A sensor_msgs/JointState's positions by name, at its `Record.stamp` [s]."""

    topic: str
    stamp: float
    positions: dict[str, float]


def header_seconds(header: Any) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def is_bag(path: FilePath) -> bool:
    """Whether the path is named like a bag, or is a folder that `ros2 bag record` wrote."""
    return Path(path).suffix.lower() in _SUFFIXES or (Path(path) / "metadata.yaml").is_file()


class Bag:
    """A `.bag`, `.mcap` or `.db3` file, or a ROS 2 bag's folder. Open it in a `with` statement.

    Attributes:
        types: The type of each topic that has messages, as ROS 2 spells it. Topics begin with a slash.
        start: When its first message was recorded [s].

    Raises:
        MalformedFile: It is no bag, is damaged or is past a limit. Reading its messages can raise this too.
    """

    def __init__(self, path: FilePath) -> None:
        from stride_ros.formats.files.bag_storage import opened

        self.path = Path(path)
        if not self.path.exists():
            raise MalformedFile(f"{path}: cannot be read: No such file or directory")
        if not (is_bag(path) and (self.path.is_file() or (self.path / "metadata.yaml").is_file())):
            raise MalformedFile(
                f"{path}: is not a bag, which is a {', '.join(_SUFFIXES)} file or a folder with metadata.yaml"
            )
        self._ros1 = self.path.is_file() and self.path.suffix.lower() == ".bag"
        with self._errors():
            self._reader = opened(self.path, self._ros1)
            self._connections = [item for item in self._reader.connections if item.msgcount]
            self.types: dict[str, str] = {_absolute(item.topic): item.msgtype for item in self._connections}
            self.start: float = self._reader.start_time * 1e-9

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def topics_of(self, *types: str) -> list[str]:
        """The topics that carry one of these types, such as "sensor_msgs/msg/Image"."""
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def require(self, topic: str, *types: str) -> str:
        """The topic with its leading slash. Raises `InvalidInput` unless it carries one of the types."""
        if _absolute(topic) not in (choices := self.topics_of(*types)):
            kinds = " or ".join(kind.rpartition("/")[2] for kind in types)
            others = f"choose from {', '.join(choices)}" if choices else "it has none on any topic"
            raise InvalidInput(f"{self.path}: has no {kinds} on {topic!r}; {others}")
        return _absolute(topic)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The messages of these topics, in the order in which they were recorded."""
        from stride_ros.formats.files.bag_messages import deserialiser

        wanted = {*map(_absolute, topics)}
        if not (connections := [item for item in self._connections if _absolute(item.topic) in wanted]):
            return
        with self._errors():
            for item, nanoseconds, data in self._reader.messages(connections):
                read = deserialiser(item.msgtype, item.msgdef, self._ros1)
                yield Record(_absolute(item.topic), nanoseconds * 1e-9, read(data))

    def joint_states(self, topics: Collection[str] = ()) -> Iterator[JointSample]:
        """The joint states on these topics, by default on all. Those that give no positions are left out."""
        chosen = [self.require(topic, JOINT_STATE) for topic in topics] or self.topics_of(JOINT_STATE)
        for record in self.records(chosen):
            names, positions = record.message.name, record.message.position.tolist()
            if not positions:
                continue
            if not len(set(names)) == len(names) == len(positions):
                raise MalformedFile(
                    f"{self.path}: a joint state on {record.topic}, {record.received - self.start:.3f} s in,"
                    f" has {len(positions)} positions for {len(set(names))} distinct names"
                )
            yield JointSample(record.topic, record.stamp, dict(zip(names, positions, strict=True)))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except PlanningError as error:
            raise MalformedFile(f"{self.path}: {error}") from None
        except Exception as error:  # The storage and compression libraries each have their own.
            repair = "rosbag reindex" if self._ros1 else "ros2 bag reindex, or mcap recover"
            raise MalformedFile(
                f"{self.path}: cannot be read as a bag: {str(error).rstrip('.') or type(error).__name__};"
                f" if its recording was cut off, run {repair}"
            ) from None


def _absolute(topic: str) -> str:
    return "/" + topic.removeprefix("/")
