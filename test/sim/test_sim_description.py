"""The description that the simulated arm publishes."""

import numpy as np
import pinocchio as pin
import pytest

from stride_ros import Robot
from stride_ros.sim.description import PublishedDescription


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_the_inertias_are_physical_and_near_the_true_ones(robot):
    description = PublishedDescription(Robot.load(robot))
    published = pin.buildModelFromXML(description.urdf_text).inertias
    for found, true in zip(published, description.urdf.model.inertias, strict=True):
        least, middle, most = np.linalg.eigvalsh(found.inertia)
        assert least + middle >= most
        assert found.inertia == pytest.approx(true.inertia, abs=0.0012)
