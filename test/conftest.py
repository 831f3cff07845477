"""The order of the tests, and `--may-skip`, with which CI proves that they ran."""

import re

import pytest

LONG = {"test_over_ubuntu", "test_bench_spheres", "test_workcell_training", "test_recorded_routes"}


def pytest_collection_modifyitems(items):
    """Long files go first, so that no worker is left to finish one alone."""
    items.sort(key=lambda item: item.path.parent.name != "nodes" and item.path.stem not in LONG)


def pytest_addoption(parser):
    parser.addoption("--may-skip", metavar="REGEX", help="fail the run if any skip's reason does not match")


@pytest.hookimpl(wrapper=True)
def pytest_sessionfinish(session):
    yield
    if (allowed := session.config.getoption("may_skip")) is not None:
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        for report in terminal.stats.get("skipped", ()):
            if not re.search(allowed, reason := report.longrepr[2]):
                terminal.line(f"\nFAILED {report.nodeid} may not skip. {reason}", red=True)
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
