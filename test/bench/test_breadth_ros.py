"""`stride bench breadth --ros`, which starts real nodes."""

import json
from dataclasses import replace

from ros_nodes import needs
from trials import stride

from stride_ros.bench.breadth import suite
from stride_ros.bench.breadth.cases import features_matching


def test_each_kind_of_query_gets_its_answer_over_ros():
    needs("moveit_msgs")
    from stride_ros.bench.breadth.ros_interface import RosInterface

    names = "upright", "held boxes", "poses out of reach", "OctoMap", "start at", "blended lines", "50 grasps"
    names += "path of 1,000 poses", "cloud of", "a task moves"
    features = [replace(each, sizes=each.sizes[:1]) for name in names for each in features_matching(name)]
    with RosInterface() as interface:
        rows = list(suite.run(features, suite.ARMS, [interface], seconds=0))
    assert [row["as_expected"] for row in rows] == [[2, 2]] * len(names)


def test_the_command_times_a_ur5_over_ros(capsys, tmp_path):
    needs("moveit_msgs")
    options = "--only=UR5", "--ur5", "--ros", "--no-command", "--json", "--plot", tmp_path / "times.png"
    code, out, _ = stride(capsys, "bench", "breadth", *options)
    rows = json.loads(out)
    assert code == 0 and len(rows) == 2 and (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")
    assert all("ROS again" in row["median_ms"] and len(set(row["as_expected"])) == 1 for row in rows)
