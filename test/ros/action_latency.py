"""Measure plan_trajectory's round trip beyond the planning itself. docs/ros.md says how to run it."""

import tempfile
import time
from pathlib import Path

import numpy as np
from ros_harness import Code, connected
from ros_problems import ACROSS, post_scene


def main():
    delays = []
    with tempfile.TemporaryDirectory() as folder, connected(scene_file=post_scene(Path(folder))) as client:
        for _ in range(2000):
            began = time.perf_counter()
            result = client.plan(**ACROSS)
            delays.append(1000 * (time.perf_counter() - began - result.planning_time))
            assert result.code == Code.SUCCESS, result.message
    print(f"{len(delays)} goals in a row, {len(result.trajectory.points)} points each")
    print(f"median {np.median(delays):.1f} ms, 95th percentile {np.percentile(delays, 95):.1f} ms")
    print("medians by quarter:", *(f"{np.median(part):.1f}" for part in np.array_split(delays, 4)))


if __name__ == "__main__":
    main()
