"""From the contest's standing to an answer: probabilities, the pose of least expected loss, and a status."""

import math

import numpy as np

from solver.arrays import Floats, Ints
from solver.geometry import separations
from solver.loss import FINE, PoseError
from solver.result import Status
from solver.sweep.evidence.contest import Standing
from solver.sweep.evidence.fit import CONFIDENT_PROBABILITY

_LISTED_PROBABILITY = 0.001
_UNSEARCHED_TRUST = 0.8  # the chance that the truth is among the rivals when ties had to be cut
_TWIN_TRUST = 0.5  # one scan cannot tell a refitted building from another of the same design
_MOST_LISTED = 32
_MOST_WEIGHED = 500


def rank(standing: Standing, searched: bool) -> tuple[Ints, Floats]:
    """The poses worth listing and their probabilities: the one of least expected loss, then the likeliest."""
    odds = np.exp(standing.log_odds)
    probability = odds / odds.sum()
    listed = np.flatnonzero(probability[:_MOST_WEIGHED] >= min(_LISTED_PROBABILITY, probability[0]))
    if len(listed) > 1:
        metres, radians = separations(standing.T_local_level[listed], standing.T_local_level[listed])
        loss = PoseError(metres, np.degrees(radians)).loss
        best = int((loss @ probability[listed]).argmin())
        listed = np.concatenate([[listed[best]], np.delete(listed, best)])[:_MOST_LISTED]
    trust = (1.0 if searched else _UNSEARCHED_TRUST) * (_TWIN_TRUST if standing.differs_overhead else 1.0)
    return listed, probability[listed] * standing.fit.probability * trust


def status_of(standing: Standing, probabilities: Floats, covariance: Floats, searched: bool) -> tuple[Status, str]:
    fit = standing.fit
    agreement = f"{fit.on_map:.0%} of the returns lie on the map and {fit.through:.1%} of the beams pass through it"
    if not standing.scan.whole:
        agreement = f"leaving out what stands close by, {agreement}"
    if fit.probability < 0.5:
        return Status.NO_MATCH, f"Nothing on the map fits: at the best pose, {agreement}."
    if not fit.fair:
        return Status.AMBIGUOUS, f"The best pose fits too poorly to trust: {agreement}."
    if standing.differs_overhead:
        return Status.AMBIGUOUS, f"Things overhead differ from the map, so this may be another building; {agreement}."
    if not searched:
        return Status.AMBIGUOUS, f"The search ended before every rival was ruled out; {agreement}."
    if probabilities[0] < CONFIDENT_PROBABILITY:
        rivals = max(int(np.count_nonzero(standing.log_odds > np.log(_LISTED_PROBABILITY))) - 1, 1)
        return Status.AMBIGUOUS, f"The scan does not rule out {rivals} other pose{'s' * (rivals > 1)}; {agreement}."
    if not standing.scan.upright.any():
        return Status.AMBIGUOUS, f"Nothing upright is in view to hold the pose, though {agreement}."
    spread = 3 * np.sqrt(np.diag(covariance))
    if math.hypot(*spread[:3]) > FINE.translation_m or math.degrees(math.hypot(*spread[3:])) > FINE.rotation_deg:
        return Status.AMBIGUOUS, f"Nothing in view fixes the pose in one direction, though {agreement}."
    if standing.by_camera:
        return Status.CONFIDENT, f"The camera frame ruled out the poses that the LiDAR could not; {agreement}."
    return Status.CONFIDENT, f"No other pose comes close: {agreement}."
