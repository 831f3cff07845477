<?xml version="1.0"?>
<!-- The Franka Research 3 with the Franka Hand. Figures and hulls derive from Franka's; see NOTICE. -->
<robot name="fr3">
  <material name="white"><color rgba="0.92 0.92 0.92 1"/></material>
  <material name="dark"><color rgba="0.25 0.25 0.25 1"/></material>

  <link name="fr3_link0">
    <inertial>
      <origin xyz="-0.0172 0.0004 0.0745"/>
      <mass value="2.3966"/>
      <inertia ixx="0.009" iyy="0.0115" izz="0.0085"
               ixy="0.0" ixz="0.002" iyz="0.0"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link0.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link0.stl"/></geometry>
    </collision>
  </link>

  <!-- franka_description's name for the base frame. -->
  <joint name="fr3_base_joint" type="fixed">
    <parent link="fr3_link0"/>
    <child link="base"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="base"/>

  <joint name="fr3_joint1" type="revolute">
    <parent link="fr3_link0"/>
    <child link="fr3_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.7437" upper="2.7437" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link1">
    <inertial>
      <origin xyz="0.0000004128 -0.0181251324 -0.0386035970"/>
      <mass value="2.9274653454"/>
      <inertia ixx="0.023927316485107913" iyy="0.0224821613275756" izz="0.006350098258530016"
               ixy="1.3317903455714081e-05" ixz="-0.00011404774918616684" iyz="-0.0019950320628240115"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link1.stl"/></geometry>
      <material name="white"/>
    </visual>
    <visual>
      <geometry><mesh filename="hulls/fr3/link1_2.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link1.stl"/></geometry>
    </collision>
    <collision>
      <geometry><mesh filename="hulls/fr3/link1_2.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint2" type="revolute">
    <parent link="fr3_link1"/>
    <child link="fr3_link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.7837" upper="1.7837" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link2">
    <inertial>
      <origin xyz="0.0031828864 -0.0743221644 0.0088146084"/>
      <mass value="2.9355370338"/>
      <inertia ixx="0.041938946257609425" iyy="0.02514514885014724" izz="0.06170214472888839"
               ixy="0.00020257331521090626" ixz="0.004077784227179924" iyz="-0.0042252158006570156"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link2.stl"/></geometry>
      <material name="white"/>
    </visual>
    <visual>
      <geometry><mesh filename="hulls/fr3/link2_2.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link2.stl"/></geometry>
    </collision>
    <collision>
      <geometry><mesh filename="hulls/fr3/link2_2.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint3" type="revolute">
    <parent link="fr3_link2"/>
    <child link="fr3_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9007" upper="2.9007" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link3">
    <inertial>
      <origin xyz="0.0407015686 -0.0048200565 -0.0289730823"/>
      <mass value="2.2449013699"/>
      <inertia ixx="0.02410142547240885" iyy="0.01974053266708178" izz="0.019044494482244823"
               ixy="0.002404694559042109" ixz="-0.002856269270114313" iyz="-0.002104212683891874"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link3.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link3.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint4" type="revolute">
    <parent link="fr3_link3"/>
    <child link="fr3_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0421" upper="-0.1518" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link4">
    <inertial>
      <origin xyz="-0.0459100965 0.0630492960 -0.0085187868"/>
      <mass value="2.6155955791"/>
      <inertia ixx="0.03452998321913202" iyy="0.028881621933049058" izz="0.04125471171146641"
               ixy="0.01322552265982813" ixz="0.01015142998484113" iyz="-0.0009762833870704552"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link4.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link4.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint5" type="revolute">
    <parent link="fr3_link4"/>
    <child link="fr3_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8065" upper="2.8065" velocity="5.26" effort="12"/>
  </joint>
  <link name="fr3_link5">
    <inertial>
      <origin xyz="-0.0016039605 0.0292536262 -0.0972965990"/>
      <mass value="2.3271207594"/>
      <inertia ixx="0.051610278463662895" iyy="0.04787729713371481" izz="0.016423625579357254"
               ixy="-0.005715173387783472" ixz="-0.0035673167625872135" iyz="0.010673985108535986"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link5.stl"/></geometry>
      <material name="white"/>
    </visual>
    <visual>
      <geometry><mesh filename="hulls/fr3/link5_2.stl"/></geometry>
      <material name="white"/>
    </visual>
    <visual>
      <geometry><mesh filename="hulls/fr3/link5_3.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link5.stl"/></geometry>
    </collision>
    <collision>
      <geometry><mesh filename="hulls/fr3/link5_2.stl"/></geometry>
    </collision>
    <collision>
      <geometry><mesh filename="hulls/fr3/link5_3.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint6" type="revolute">
    <parent link="fr3_link5"/>
    <child link="fr3_link6"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="0.5445" upper="4.5169" velocity="4.18" effort="12"/>
  </joint>
  <link name="fr3_link6">
    <inertial>
      <origin xyz="0.0597131221 -0.0410294666 -0.0101692726"/>
      <mass value="1.8170376524"/>
      <inertia ixx="0.005412333594383447" iyy="0.014058329545509979" izz="0.016080817924212554"
               ixy="0.006193456360285834" ixz="0.0014219289306117652" iyz="-0.0013140753741120031"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link6.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link6.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint7" type="revolute">
    <parent link="fr3_link6"/>
    <child link="fr3_link7"/>
    <origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0159" upper="3.0159" velocity="5.26" effort="12"/>
  </joint>
  <link name="fr3_link7">
    <inertial>
      <origin xyz="0.0045225817 0.0086261921 -0.0161633251"/>
      <mass value="0.6271432862"/>
      <inertia ixx="0.00021092389150104718" iyy="0.00017718568002411474" izz="5.993190599659971e-05"
               ixy="-2.433299114461931e-05" ixz="4.564480393778983e-05" iyz="8.744070223226438e-05"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/link7.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/link7.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_joint8" type="fixed">
    <parent link="fr3_link7"/>
    <child link="fr3_link8"/>
    <origin xyz="0 0 0.107" rpy="0 0 0"/>
  </joint>
  <link name="fr3_link8"/>

  <joint name="fr3_hand_joint" type="fixed">
    <parent link="fr3_link8"/>
    <child link="fr3_hand"/>
    <origin xyz="0 0 0" rpy="0 0 -0.7853981633974483"/>
  </joint>
  <link name="fr3_hand">
    <inertial>
      <origin xyz="-0.0000376 0.0119128 0.0207260"/>
      <mass value="0.6544"/>
      <inertia ixx="0.00186" iyy="0.0003" izz="0.00174"
               ixy="0.0" ixz="0.0" iyz="-2e-05"/>
    </inertial>
    <visual>
      <geometry><mesh filename="hulls/fr3/hand.stl"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <geometry><mesh filename="hulls/fr3/hand.stl"/></geometry>
    </collision>
  </link>

  <joint name="fr3_hand_tcp_joint" type="fixed">
    <parent link="fr3_hand"/>
    <child link="fr3_hand_tcp"/>
    <origin xyz="0 0 0.1034" rpy="0 0 0"/>
  </joint>
  <link name="fr3_hand_tcp"/>

  <joint name="fr3_finger_joint1" type="prismatic">
    <parent link="fr3_hand"/>
    <child link="fr3_leftfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.2" effort="100"/>
  </joint>
  <link name="fr3_leftfinger">
    <inertial>
      <origin xyz="0 0.0152850 0.0219675"/>
      <mass value="0.0291"/>
      <inertia ixx="8.49e-06" iyy="8.53e-06" izz="1.77e-06"
               ixy="0.0" ixz="0.0" iyz="-1.06e-06"/>
    </inertial>
    <visual>
      <origin xyz="0 0.0185 0.011"/>
      <geometry><box size="0.022 0.015 0.02"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0.0068 0.0022"/>
      <geometry><box size="0.022 0.0088 0.0038"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0.0159 0.02835" rpy="0.5235987755982988 0 0"/>
      <geometry><box size="0.0175 0.007 0.0235"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0.00758 0.04525"/>
      <geometry><box size="0.0175 0.0152 0.0185"/></geometry>
      <material name="dark"/>
    </visual>
    <collision>
      <origin xyz="0 0.0185 0.011"/>
      <geometry><box size="0.022 0.015 0.02"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.0068 0.0022"/>
      <geometry><box size="0.022 0.0088 0.0038"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.0159 0.02835" rpy="0.5235987755982988 0 0"/>
      <geometry><box size="0.0175 0.007 0.0235"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.00758 0.04525"/>
      <geometry><box size="0.0175 0.0152 0.0185"/></geometry>
    </collision>
  </link>

  <!-- The left finger turned half a turn about z, in a frame that is parallel to the hand's. -->
  <joint name="fr3_finger_joint2" type="prismatic">
    <parent link="fr3_hand"/>
    <child link="fr3_rightfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" velocity="0.2" effort="100"/>
    <mimic joint="fr3_finger_joint1"/>
  </joint>
  <link name="fr3_rightfinger">
    <inertial>
      <origin xyz="0 -0.0152850 0.0219675"/>
      <mass value="0.0291"/>
      <inertia ixx="8.49e-06" iyy="8.53e-06" izz="1.77e-06"
               ixy="0.0" ixz="0.0" iyz="1.06e-06"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.0185 0.011"/>
      <geometry><box size="0.022 0.015 0.02"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 -0.0068 0.0022"/>
      <geometry><box size="0.022 0.0088 0.0038"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 -0.0159 0.02835" rpy="-0.5235987755982988 0 0"/>
      <geometry><box size="0.0175 0.007 0.0235"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 -0.00758 0.04525"/>
      <geometry><box size="0.0175 0.0152 0.0185"/></geometry>
      <material name="dark"/>
    </visual>
    <collision>
      <origin xyz="0 -0.0185 0.011"/>
      <geometry><box size="0.022 0.015 0.02"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.0068 0.0022"/>
      <geometry><box size="0.022 0.0088 0.0038"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.0159 0.02835" rpy="-0.5235987755982988 0 0"/>
      <geometry><box size="0.0175 0.007 0.0235"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.00758 0.04525"/>
      <geometry><box size="0.0175 0.0152 0.0185"/></geometry>
    </collision>
  </link>
</robot>
