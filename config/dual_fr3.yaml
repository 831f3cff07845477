# The robot "dual_fr3": two FR3s that face the same way, on a table 0.9 m apart.
# Each arm's name goes in front of its links' and joints' names, as in left_fr3_joint1.
left: {robot: fr3, xyz: [0, 0.45, 0], rpy: [0, 0, 0]}
right: {robot: fr3, xyz: [0, -0.45, 0], rpy: [0, 0, 0]}
