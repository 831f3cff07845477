<?xml version="1.0"?>
<robot name="arm">
  <link name="base">
    <collision><geometry><box size="0.2 0.2 0.1"/></geometry></collision>
  </link>
  <link name="column">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="2.5"/>
      <inertia ixx="0.02" ixy="0" ixz="0" iyy="0.02" iyz="0" izz="0.004"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.15" rpy="0 0 0.5"/>
      <geometry><cylinder radius="0.04" length="0.3"/></geometry>
    </collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="0.2 0 0"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <link name="tool"/>
  <link name="counterweight"/>
  <joint name="waist" type="revolute">
    <parent link="base"/>
    <child link="column"/>
    <origin xyz="0 0 0.06"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="80" velocity="2.0"/>
    <safety_controller soft_lower_limit="-2.4" soft_upper_limit="2.4"/>
  </joint>
  <joint name="elbow" type="continuous">
    <parent link="column"/>
    <child link="forearm"/>
    <origin xyz="0 0.1 0.3" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit effort="40" velocity="3.0"/>
  </joint>
  <joint name="slide" type="prismatic">
    <parent link="forearm"/>
    <child link="tool"/>
    <origin xyz="0.25 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="0" upper="0.2" effort="100" velocity="0.5"/>
  </joint>
  <joint name="balance" type="prismatic">
    <parent link="base"/>
    <child link="counterweight"/>
    <limit lower="0" upper="0.1" effort="10" velocity="0.5"/>
  </joint>
</robot>
