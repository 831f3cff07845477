# The Franka Research 3's hardware limits, in SI units. Position, velocity and torque are in the URDF.
# docs/robots.md describes the keys.
flange:
  link: fr3_link8
  max_speed: 3.0

joint_limits:
  fr3_joint1:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: -2.7501, max_position: 2.7501, gain: 12.0, offset: 0.3}
  fr3_joint2:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: -1.7918, max_position: 1.7918, gain: 5.17, offset: 0.2}
  fr3_joint3:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: -2.9065, max_position: 2.9065, gain: 7.0, offset: 0.2}
  fr3_joint4:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: -3.0481, max_position: -0.1458, gain: 8.0, offset: 0.3}
  fr3_joint5:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: -2.8101, max_position: 2.8101, gain: 34.0, offset: 0.35}
  fr3_joint6:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: 0.54092, max_position: 4.5205, gain: 11.0, offset: 0.35}
  fr3_joint7:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope: {min_position: -3.0196, max_position: 3.0196, gain: 34.0, offset: 0.35}
