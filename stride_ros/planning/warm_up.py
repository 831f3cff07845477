def warm_up(robot, prior): pass
