"""Write bags of each kind, from messages that are held as dicts."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

KINDS = "ros1", "sqlite3", "mcap"


def header(seconds, frame=""):
    whole, part = divmod(round(seconds * 1e9), 10**9)
    return {"stamp": {"sec": whole, "nanosec": part}, "frame_id": frame}


def joint_state(seconds, joints, topic="/joint_states"):
    fields = {"header": header(seconds), "name": list(joints), "position": list(joints.values())}
    return topic, "sensor_msgs/msg/JointState", seconds, fields


def write_bag(folder, kind, records, packing=None):
    """Write (topic, type, seconds, fields) records, and return the bag's path. `packing` compresses it."""
    store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_JAZZY)
    if kind == "ros1":
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )
        path = folder / "recording.bag"
        writer, serialise = rosbag1.Writer(path), store.serialize_ros1
    else:
        path, plugin = folder / "recording", rosbag2.StoragePlugin[kind.upper()]
        writer, serialise = rosbag2.Writer(path, version=9, storage_plugin=plugin), store.serialize_cdr
    if packing and kind == "ros1":
        writer.set_compression(writer.CompressionFormat[packing])
    elif packing:
        writer.set_compression(rosbag2.CompressionMode[packing], rosbag2.CompressionFormat.ZSTD)
    with writer:
        topics = {topic: name for topic, name, *_ in records}
        connections = {
            topic: writer.add_connection(topic, name, typestore=store) for topic, name in topics.items()
        }
        for topic, name, seconds, fields in sorted(records, key=lambda record: record[2]):
            writer.write(
                connections[topic], round(seconds * 1e9), serialise(_message(store, name, fields), name)
            )
    return path


def _message(store, name, fields):
    """ROS 1 spells CameraInfo's matrices in capitals."""
    layout = store.fielddefs[name][1]
    return store.types[name](**{key: _value(store, kind, fields.get(key.lower())) for key, kind in layout})


def _value(store, kind, value):
    node, detail = kind
    if node == Nodetype.NAME:
        return _message(store, detail, value or {})
    if node == Nodetype.BASE:
        return value or ("" if detail[0] == "string" else 0)
    (inner, about), size = detail
    if inner == Nodetype.BASE and about[0] != "string":
        return np.zeros(size, about[0]) if value is None else np.asarray(value, about[0])
    return [_value(store, (inner, about), item) for item in value or ()]
