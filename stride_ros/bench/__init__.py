"""The benchmark suites behind `stride bench`."""
