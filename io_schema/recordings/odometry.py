"""The odometry's pose at a sweep's stamp, from the messages around it."""

from bisect import bisect_left
from collections import deque
from typing import Any

from io_schema.recordings.messages import Floats, matrix_of, pose_of, stamp_ns

KEPT_MESSAGES = 2000  # two seconds of the fastest publishers
WIDEST_GAP_NS = 10**9  # between two messages; the way between is unknown beyond this
REACH_NS = 10**8  # past the last message, the motion is taken to go on for this long


class Odometry:
    def __init__(self) -> None:
        self._stamps_ns = deque[int](maxlen=KEPT_MESSAGES)
        self._poses = deque[Any](maxlen=KEPT_MESSAGES)

    def add(self, message: Any) -> None:
        """Takes a nav_msgs/Odometry."""
        now_ns, pose = stamp_ns(message), pose_of(message.pose.pose.position, message.pose.pose.orientation)
        if self._stamps_ns and now_ns < self._stamps_ns[-1] - WIDEST_GAP_NS:  # the clock was set back
            self._stamps_ns.clear()
            self._poses.clear()
        if pose and not self.has_reached(now_ns):
            self._stamps_ns.append(now_ns)
            self._poses.append(pose)

    def has_reached(self, when_ns: int) -> bool:
        return bool(self._stamps_ns) and self._stamps_ns[-1] >= when_ns

    def at(self, when_ns: int) -> Floats | None:
        """`T_odom_base`, if messages near that time tell it."""
        stamps_ns = self._stamps_ns
        after = bisect_left(stamps_ns, when_ns)
        if after < len(stamps_ns) and stamps_ns[after] == when_ns:
            return matrix_of(self._poses[after])
        if after == 0 or len(stamps_ns) < 2 or when_ns > stamps_ns[-1] + REACH_NS:
            return None
        after = min(after, len(stamps_ns) - 1)
        before = min(after - 1, bisect_left(stamps_ns, 2 * stamps_ns[after] - when_ns))  # noise is not stretched
        if (gap_ns := stamps_ns[after] - stamps_ns[before]) > WIDEST_GAP_NS:
            return None
        share, first, second = (when_ns - stamps_ns[before]) / gap_ns, self._poses[before], self._poses[after]
        if sum(a * b for a, b in zip(first[3:], second[3:], strict=True)) < 0:  # q and -q are one rotation
            second = (*second[:3], *(-part for part in second[3:]))
        return matrix_of([a + share * (b - a) for a, b in zip(first, second, strict=True)])
