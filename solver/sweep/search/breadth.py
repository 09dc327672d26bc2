"""The settings of one sweep."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Breadth:
    """How much a sweep forgives, and how much it may spend. Shares are of the probes."""

    most_misses: float
    slack: float  # a pose may miss this many more than the best
    first_tiles: int  # the sweep starts on the finest grid that needs no more tiles times views than this
    kept_tiles: int  # from each level, besides ties
    shortlist: int  # poses, besides ties
    most_ties: int = 150  # past this the place is featureless, and the answer says that rivals remain
    most_overrun: float = 30  # times `first_tiles`: past this it starts a level coarser than a small scan would like
    near_share: float = 1.0  # probes come from this nearest share of the returns
    forgive_unmapped: bool = False
    upright_only: bool = False
    trust_scan: bool = True  # to give the sensor's height, and to rule out headings
