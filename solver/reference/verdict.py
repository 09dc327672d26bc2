"""The status and probabilities of a reference method's answer.

Neither method checks free space or knows what its search left out, so neither can earn `confident`.
"""

from solver.arrays import Floats
from solver.result import Hypothesis, Result, Status
from solver.stopwatch import Stopwatch

MIN_FIT = 0.3  # share of returns on the map; a wrong pose reaches this on floor and ceiling alone


def verdict(tied_T_map_base: Floats, fit: float, hurried: bool, clock: Stopwatch) -> Result:
    """`fit` is the share of returns that lie on the map. The tied poses, best first, split it as a probability."""
    hypotheses = tuple(Hypothesis(pose, fit / len(tied_T_map_base)) for pose in tied_T_map_base)
    if fit < MIN_FIT:
        status, reason = Status.NO_MATCH, f"only {fit:.0%} of the returns tested lie on the map at the best pose"
    else:
        status = Status.AMBIGUOUS
        reason = f"{fit:.0%} of the returns tested lie on the map, but this method cannot rule out a look-alike"
    return Result(status, hypotheses, reason, hurried=hurried, stage_seconds=clock.seconds)
