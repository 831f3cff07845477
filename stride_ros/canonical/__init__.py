"""How far a scene is turned about the base from the one that a prior was trained in."""
