"""GenPlan on PushT: push a T-shaped block onto its outline with a round pusher.

A *state* is the pusher's x and y and the block's x, y and angle, in pixels and radians, as in gym-pusht.
"""
