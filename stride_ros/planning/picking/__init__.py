"""Pick and place: choose among grasps and places, and plan the whole cycle."""
