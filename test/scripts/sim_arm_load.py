"""Print the share of a core that sim_arm_node uses. Run it as docs/development.md runs the ROS tests."""

import os
import time
from pathlib import Path

from test_sim_arm_node import FOREVER, MERGED, RAW, Driver, JointState, TFMessage

SECONDS = 10


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


with Driver("fr3") as driver, driver.listening(JointState, RAW) as raw, driver.listening(TFMessage, "tf"):
    driver.latest(JointState, MERGED)
    for state in "at rest", "moving":
        if state == "moving":
            driver.turn(1.0, FOREVER)
        raw.clear()
        used, began = cpu_seconds(driver.arm.process), time.monotonic()
        driver.pause(SECONDS)
        share = (cpu_seconds(driver.arm.process) - used) / (time.monotonic() - began)
        print(f"{state}: {share:.1%} of a core, {len(raw) / SECONDS:.0f} raw states a second")
