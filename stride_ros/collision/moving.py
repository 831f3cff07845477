"""The collision cost of the arm's spheres beside moving obstacles, each where it will be at a given time."""

from __future__ import annotations

from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, shape_cost
from stride_ros.robot.kinematics import joint_load, moves
from stride_ros.scene.sdf import moving_shapes
from stride_ros.simd.frames import place, read_frame, rotate
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, Lanes, Stack, bits, first_bit, spread
from stride_ros.simd.vectors import cross, dot, read, widen


@inner
def moving_cost(
    space: CollisionSpace, frames: Stack, times: Lanes, hinge: Hinge, gradient: Stack
) -> tuple[Lanes, Lanes]:
    """Return the cost of sixteen configurations at sixteen times, and its derivative by time.

    It adds the derivative by each joint to `gradient`.
    """
    arm, world, cost, by_time = space.arm, space.world, spread(0.0), spread(0.0)
    for block in range(len(world.bounds)):
        remaining = moving_shapes(world, block)
        while remaining:
            bit = first_bit(remaining)
            remaining &= remaining - 1
            shape = world.shapes[block * WIDTH + bit]
            velocity, margin = widen(read(shape.velocity, 0)), times * shape.margin_rate + shape.margin
            shift, axes = velocity * times, read_frame(shape.frame)
            for number in range(len(arm.bodies)):
                body = arm.bodies[number]
                if body.frame == 0 or not space.checked_pairs[number, block] >> bit & 1:
                    continue
                x, y, z, origin = frames[body.frame]
                frame = x, y, z, origin - shift
                centre = place(frame, read(body.centre, 0))
                value, gap, force, moment = shape_cost(space, body, shape, frame, centre, hinge, margin)
                if bits(gap < hinge.soft):
                    force = rotate(axes, force)
                    moment = rotate(axes, moment) + cross(shift + axes[3], force)
                    cost, by_time = cost + value, by_time - dot(force, velocity)
                    for j in range(body.frame):
                        if moves(arm.joints, j, body.frame):
                            gradient[j] += joint_load(arm.joints[j].prismatic, frames[j + 1], force, moment)
    return cost, by_time
