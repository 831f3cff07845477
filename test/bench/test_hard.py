"""`stride bench hard`, and the ways by which the planner solves such problems."""

import json
from itertools import islice

import numpy as np
import oracle
import pytest
from trials import plan, planner, stride

from stride_ros.bench.hard.problems import hard_problems
from stride_ros.bench.hard.scenes import FAMILIAR, UNSEEN, windows
from stride_ros.bench.hard.suite import BASELINE, BUDGETS, planner_variants, summarise
from stride_ros.planning.seeds.schedule import FIRST_BATCH


@pytest.mark.parametrize("family", FAMILIAR + UNSEEN)
def test_a_hard_problem_repeats_and_is_solved_safely(family):
    (scene, request), (_, again) = (next(hard_problems(planner().robot, family, 1)) for _ in range(2))
    assert request.start == again.start
    assert oracle.Problem(oracle.panda(), scene, request).gap(request.start) > 0
    assert plan(request, scene).source != "direct"


def test_via_points_solve_most_of_what_the_first_batch_fails():
    problems = islice(hard_problems(planner().robot, windows, 1), 60)
    results = [planner().plan(*problem) for problem in problems]
    later = [result.source for result in results if len(result.candidates) > FIRST_BATCH]
    assert later.count("diffusion") > max(len(later) / 2, 4)


def test_the_baselines_do_without_the_prior():
    problem, planners = next(hard_problems(planner().robot, windows, 1)), planner_variants(planner())
    results = {name: each.plan(*problem) for name, each in planners.items()}
    assert [len(results[name].candidates) for name in (BASELINE, "guess, then search")] == [0, 1]
    assert results[BASELINE].source == "search"


def test_one_run_gives_every_budget_and_motions_are_paired():
    ours, baseline = [(1.9, 1.0)] * 10 + [(30, 9.0)], [(7, 2.0)] * 10 + [(np.inf, np.nan)]
    figures = summarise(["ours", BASELINE], np.stack([ours, baseline], axis=1))
    at = {budget: BUDGETS.index(budget) for budget in (1.5, 2, 100)}
    assert [figures["ours"]["solved"][n] for n in at.values()] == [0, 10, 11]
    assert [figures[BASELINE]["solved"][n] for n in at.values()] == [0, 0, 10]
    assert [figures["ours"]["motion_over_baseline"][n] for n in at.values()] == [None, 0.5, 0.5]


def test_the_command_prints_and_plots(capsys, tmp_path):
    code, out, _ = stride(capsys, "bench", "hard", "--per-family", 1, "--json", "--plot", tmp_path / "a.png")
    assert code == 0
    assert json.loads(out, parse_constant=pytest.fail)["groups"]["all"]["default"]["problems"] == 7
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "unseen: default" in stride(capsys, "bench", "hard", "--per-family", 1)[1]
