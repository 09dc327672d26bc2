"""How the poses of one search stand, against one another and against "somewhere else"."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solver.arrays import Floats, Ints
from solver.geometry import rigid
from solver.sweep.alignment.matching import Noise
from solver.sweep.evidence.likelihood import Support, log_likelihood
from solver.sweep.scans.levelled import LevelledScan

CONFIDENT_PROBABILITY = 0.99
NEGLIGIBLE = 0.002  # a probability that is not worth more work
_BY_POSE = "T_local_level", "log_prior", "log_odds", "tallies"


@dataclass(frozen=True)
class Standing:
    scan: LevelledScan
    noise: Noise
    T_local_level: Floats  # (n, 4, 4), best first
    log_prior: Floats  # (n,)
    log_odds: Floats  # (n,) against the best
    tallies: Floats  # (n, 10), each from the last round that the pose took part in
    shares: Floats  # of the best pose's beams: on the map, in free space, unmapped, through
    support: Support
    foreign: float  # log-odds, against the best pose, of another place altogether
    twin: float  # likewise, of a like place that the map leaves out
    complete: bool = True  # false if ties were cut or time ran out
    by_camera: bool = False  # whether the frame changed the odds

    @property
    def elsewhere(self) -> float:
        return float(np.logaddexp(self.foreign, self.twin))

    @property
    def log_likelihood(self) -> float:
        """Of the best pose."""
        return float(log_likelihood(self.tallies[:1])[0])

    @property
    def T_local_lidar(self) -> Floats:
        """Of the best pose."""
        T: Floats = self.T_local_level[0] @ rigid(self.scan.R_level_lidar)
        return T

    def is_clear(self, head_start: float = 0.0) -> bool:
        """Whether the best pose would be confident without these nats."""
        against = np.logaddexp.reduce(np.append(self.log_odds[1:] + head_start, self.elsewhere))
        return self.complete and bool(against < np.log(1 - CONFIDENT_PROBABILITY))

    def poses_for(self, scan: LevelledScan) -> Floats:
        """The poses, for another levelling of the same sweep."""
        return self.T_local_level @ rigid(self.scan.R_level_lidar @ scan.R_level_lidar.T)

    def of_poses(self, chosen: Ints) -> "Standing":
        return replace(self, **{name: getattr(self, name)[chosen] for name in _BY_POSE})

    def best_first(self) -> "Standing":
        return self.of_poses(np.argsort(-self.log_odds, kind="stable"))

    def with_rest_of(self, earlier: "Standing") -> "Standing":
        """Followed by the poses of an earlier round that took no part in this one."""
        rest = earlier.of_poses(np.arange(len(self.log_odds), len(earlier.log_odds)))
        joined: dict[str, Any] = {name: np.concatenate([getattr(self, name), getattr(rest, name)]) for name in _BY_POSE}
        return replace(self, **joined, complete=earlier.complete).best_first()


def contenders(log_odds: Floats) -> int:
    """How many of these poses, best first, leave a negligible probability to the rest."""
    return max(int(np.count_nonzero(np.cumsum(np.exp(log_odds[::-1])) > NEGLIGIBLE / 2)), 1)
