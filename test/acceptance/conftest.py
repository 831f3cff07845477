"""The acceptance tests run Stride beside installed ROS programs, and skip where those are missing."""

import pytest


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    from franka_cell import Cell

    with Cell(tmp_path_factory.mktemp("cell")) as cell:
        cell.start_driver()
        yield cell


@pytest.fixture
def cell(driver):
    """An FR3 at rest, and a Stride that is ready. It is launched anew after a test that has ended it."""
    driver.await_rest()
    driver.start_stride()
    yield driver
    print(driver.launch.log[-4000:])
