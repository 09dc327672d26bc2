"""A pose's rotation as people read it."""

import math

from solver.arrays import Floats


def roll_pitch_yaw_deg(pose: Floats) -> list[float]:
    """Angles about the fixed x, y and z axes, applied in that order."""
    roll = math.atan2(pose[2, 1], pose[2, 2])
    pitch = math.atan2(-pose[2, 0], math.hypot(pose[2, 1], pose[2, 2]))
    sin, cos = math.sin(roll), math.cos(roll)
    # Taken after undoing the roll, so that the three agree even when the pitch is 90 degrees.
    yaw = math.atan2(sin * pose[0, 2] - cos * pose[0, 1], cos * pose[1, 1] - sin * pose[1, 2])
    return [math.degrees(angle) for angle in (roll, pitch, yaw)]
