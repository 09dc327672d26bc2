"""The fixed frames of a robot, from `/tf_static`."""

from typing import Any

import numpy as np

from io_schema.recordings.messages import Floats, frame_name, matrix_of, pose_of

UNNAMED_BASE = "base_link"


class Frames:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Floats]] = {}  # by child: the parent, and T_parent_child

    def add(self, message: Any) -> None:
        """Takes a tf2_msgs/TFMessage. A later transform to a frame replaces an earlier one."""
        for stamped in message.transforms:
            if pose := pose_of(stamped.transform.translation, stamped.transform.rotation):
                self._parents[frame_name(stamped.child_frame_id)] = frame_name(stamped.header.frame_id), matrix_of(pose)

    def mount(self, lidar: str, base: str, T_base_lidar: Floats) -> str:
        """Puts the LiDAR there, with all that is fixed to it. Returns the name of the base."""
        base = UNNAMED_BASE if base in (lidar, "") and not np.allclose(T_base_lidar, np.eye(4)) else base
        root, T_root_lidar = self._climb(lidar)
        if root == self.root(base):
            self._parents[lidar] = base, T_base_lidar
        else:
            self._parents[root] = base, T_base_lidar @ np.linalg.inv(T_root_lidar)
        return base

    def root(self, frame: str) -> str:
        return self._climb(frame)[0]

    def between(self, target: str, source: str) -> Floats | None:
        """`T_target_source`, if fixed transforms join the two."""
        if target == source:
            return np.eye(4)
        (root, T_root_target), (other, T_root_source) = self._climb(target), self._climb(source)
        return np.linalg.inv(T_root_target) @ T_root_source if root == other else None

    def _climb(self, frame: str) -> tuple[str, Floats]:
        T_frame_start: Floats = np.eye(4)
        passed = {frame}
        while frame in self._parents and self._parents[frame][0] not in passed:
            frame, T_parent_child = self._parents[frame]
            T_frame_start = T_parent_child @ T_frame_start
            passed.add(frame)
        return frame, T_frame_start
