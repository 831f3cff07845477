# The controller that an arm recognised as a built-in one is assumed to have, and what its joints add to the
# rigid bodies' torques. Units are SI.

# The gains of franka_ros2's joint_trajectory_controller, which commands torques. It has no integral term.
stiffness: [600.0, 600.0, 600.0, 600.0, 250.0, 150.0, 50.0]
damping: [30.0, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0]

# The joints' own torque loops hide an unknown part of these. They are two thirds of the rotor inertia, and half
# the friction, of MuJoCo Menagerie's FR3, and are estimated afresh while the arm moves.
rotor_inertia: [0.13, 0.13, 0.13, 0.13, 0.049, 0.049, 0.049]
friction: [0.57, 0.57, 0.57, 0.57, 0.38, 0.22, 0.12]
viscosity: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]
