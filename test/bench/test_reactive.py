"""`stride bench reactive`, on one episode of each scenario."""

import json

import numpy as np
import pytest
from trials import planner, stride

from stride_ros.bench.reactive.episodes import floor


def test_the_replanner_arrives_sooner_than_stopping_to_replan(capsys):
    code, out, _ = stride(capsys, "bench", "reactive", "--episodes", 1, "--json")
    rows = json.loads(out)
    ours, theirs = ({row["scenario"]: row for row in rows[first::2]} for first in (0, 1))
    assert code == 0 and all(row["untouched"] == 1 and not row["reflexes"] for row in ours.values())
    for scenario in "a new goal after 0.5 s", "a ball appears 0.8 s ahead":
        assert 1 < ours[scenario]["arrival_over_floor"] < theirs[scenario]["arrival_over_floor"]
        assert (ours[scenario]["stopped"], theirs[scenario]["stopped"]) == (0, 1)
    lags = [table["with its velocity given"]["lag_mm"] for table in (ours, theirs)]
    assert lags[0] < 5 < lags[1]


@pytest.mark.parametrize(
    ("speed", "distance", "seconds"),
    [(0, 0.15, 0.2), (2.175, 2.175 + 2.175**2 / 30, 1 + 2.175 / 15), (1.5, 0, 0.1 + 2 * 0.005**0.5)],
)
def test_the_floor_of_joint_1(speed, distance, seconds):
    first = np.eye(7)[0]
    assert floor(planner().robot.limits, 0 * first, speed * first, distance * first) == pytest.approx(seconds)
