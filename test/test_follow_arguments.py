"""`Planner.follow` checks its arguments as `plan` does."""

import pytest
from trials import READY, planner

from stride_ros import Scene, errors


@pytest.mark.parametrize(("name", "value"), [("scene", "scene.yaml"), ("link", ["a"]), ("frame", ["a"])])
def test_a_wrong_type_is_named(name, value):
    with pytest.raises(errors.InvalidInput, match=name):
        planner().follow(**{"scene": Scene(), "start": READY, "waypoints": [], name: value})
