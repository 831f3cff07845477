"""The cost of a path, in seconds: its estimated duration plus penalties. It guides and refines seeds.

To add a cost, write a term like `collision.collision_term` in a file of its own, and list it in `total.py`.
"""
