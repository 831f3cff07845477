"""The scene as it changes while the nodes run."""
