"""The manual's goals for plan_trajectory, sent to the real node."""

import pytest
import yaml
from manual import commands
from ros_harness import Code, connected
from ros_problems import JOINTS, READY

from stride_interfaces.action import PlanTrajectory  # isort: skip

from stride_ros.nodes.messages import from_dict


@pytest.fixture(scope="module")
def client():
    with connected(robot="panda") as client, client.publishing(dict(zip(JOINTS, READY, strict=True))):
        yield client


@pytest.mark.parametrize("text", [text for [text] in commands("plan")])
def test_a_goal_plans(client, text):
    fields = yaml.safe_load(text.replace("fr3_", "panda_")) | {"execute": False}
    goal = from_dict(PlanTrajectory.Goal, fields)
    result = client.wait(client.wait(client.action.send_goal_async(goal)).get_result_async()).result
    assert result.code == Code.SUCCESS, result.message
