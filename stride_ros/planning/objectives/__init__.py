"""Objectives: users' scores for motions, and the tree search that maximises them."""
