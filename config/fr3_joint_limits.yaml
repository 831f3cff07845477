# The Franka Research 3's hardware limits, in SI units. Position, velocity and torque are in the URDF.
# Each joint keeps two speed envelopes: that of systems before 5.9, and that of 5.9 and later. The URDF has
# the earlier, narrower ranges. So a motion is safe on either system.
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
    velocity_envelope:
      - {min_position: -2.7501, max_position: 2.7501, gain: 12.0, offset: 0.3}
      - {min_position: -2.90074, max_position: 2.90074, gain: 12.0, offset: 0.652}
  fr3_joint2:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope:
      - {min_position: -1.7918, max_position: 1.7918, gain: 5.17, offset: 0.2}
      - {min_position: -1.83609, max_position: 1.83609, gain: 5.17, offset: 0.24997}
  fr3_joint3:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope:
      - {min_position: -2.9065, max_position: 2.9065, gain: 7.0, offset: 0.2}
      - {min_position: -2.90074, max_position: 2.90074, gain: 7.0, offset: 0.20053}
  fr3_joint4:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope:
      - {min_position: -3.0481, max_position: -0.1458, gain: 8.0, offset: 0.3}
      - {min_position: -3.07702, max_position: -0.116937, gain: 8.0, offset: 0.35422}
  fr3_joint5:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope:
      - {min_position: -2.8101, max_position: 2.8101, gain: 34.0, offset: 0.35}
      - {min_position: -2.8763, max_position: 2.8763, gain: 34.0, offset: 0.57383}
  fr3_joint6:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope:
      - {min_position: 0.54092, max_position: 4.5205, gain: 11.0, offset: 0.35}
      - {min_position: 0.43982, max_position: 4.62163, gain: 11.0, offset: 0.48846}
  fr3_joint7:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
    velocity_envelope:
      - {min_position: -3.0196, max_position: 3.0196, gain: 34.0, offset: 0.35}
      - {min_position: -3.05083, max_position: 3.05083, gain: 34.0, offset: 0.4592}
