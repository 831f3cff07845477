"""Seed strategies: the sources of the first paths that the planner refines and certifies.

To add one, subclass `strategy.SeedStrategy` in a file of its own, and list it in `schedule.py`.
"""
