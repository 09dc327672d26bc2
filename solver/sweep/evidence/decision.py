"""From odds to an answer: probabilities, the pose of least expected loss, and a status."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.geometry import separations
from solver.loss import PoseError, Tolerance
from solver.result import Evidence, Status
from solver.sweep.evidence.likelihood import CONTRADICTED, log_astray
from solver.sweep.evidence.standing import CONFIDENT_PROBABILITY, contenders


class Odds(NamedTuple):
    """What a search or a tracker has found."""

    poses: Floats  # (n, 4, 4), best first
    log_odds: Floats  # (n,) against the best
    foreign: float  # likewise: that the robot is somewhere else altogether
    twin: float  # likewise: that it is in a like place that the map leaves out
    complete: bool  # false if ties were cut
    shares: Floats  # of the best pose's beams, as in `Evidence`
    log_likelihood: float  # of the best pose


def rank(found: Odds) -> tuple[Ints, Floats, Evidence]:
    """The poses worth listing and their probabilities: the one of least expected loss, then the likeliest."""
    # The twin's odds are fitted to bar confidence. Once they have, the pose is still right as often as not.
    twin = min(found.twin, found.twin / 20)
    odds, elsewhere = np.exp(found.log_odds), float(np.logaddexp(log_astray(found.foreign, found.twin), twin))
    # Ties that were cut are taken to weigh as much as those that were kept.
    unlisted = math.exp(min(elsewhere, 50)) + (0 if found.complete else odds.sum())
    probability = odds / (odds.sum() + unlisted)
    listed = np.arange(contenders(found.log_odds))
    if len(listed) > 1:
        metres, radians = separations(found.poses[listed], found.poses[listed])
        best = int((PoseError(metres, np.degrees(radians)).loss @ probability[listed]).argmin())
        listed = np.concatenate([[best], np.delete(listed, best)])
    on_map, in_free_space, unmapped, through = found.shares.tolist()
    ratio = float(found.log_odds[listed[0]] - elsewhere)
    evidence = Evidence(
        on_map, in_free_space, unmapped, through, ratio, unlisted / (odds.sum() + unlisted), not found.complete
    )
    return listed, probability[listed], evidence


def status_of(
    found: Odds,
    probabilities: Floats,
    evidence: Evidence,
    covariance: Floats,
    tolerance: Tolerance,
    hurried: bool = False,
) -> tuple[Status, str]:
    fit = f"{evidence.on_map:.0%} of the returns lie on the map and {evidence.through:.1%} of the beams pass through it"
    rivals = f"{len(probabilities) - 1} other pose{'s' * (len(probabilities) != 2)}"
    if hurried and evidence.ties_cut:
        return Status.AMBIGUOUS, f"Time ran out before every rival was ruled out, with {rivals} listed; {fit}."
    is_astray = log_astray(found.foreign, found.twin) > np.logaddexp.reduce(found.log_odds)
    if is_astray and found.log_likelihood < CONTRADICTED:
        return Status.NO_MATCH, f"The scan is likelier of a place that the map does not show: at the best pose, {fit}."
    if evidence.ties_cut:
        return Status.AMBIGUOUS, f"The search ended before every rival was ruled out, and lists {rivals}; {fit}."
    if probabilities[0] < CONFIDENT_PROBABILITY:
        if probabilities[1:].sum() > evidence.elsewhere_probability:
            return Status.AMBIGUOUS, f"The scan does not rule out {rivals}; {fit}."
        return Status.AMBIGUOUS, f"The scan may be of a like place that the map does not show; {fit}."
    if not is_within(covariance, tolerance):
        return Status.AMBIGUOUS, f"Nothing in view fixes the pose closely enough in one direction, though {fit}."
    return Status.CONFIDENT, f"No other pose comes close: {fit}."


def is_within(covariance: Floats, tolerance: Tolerance) -> bool:
    """Whether three standard deviations are."""
    variances = covariance.diagonal()
    metres, radians = 3 * math.sqrt(variances[:3].sum()), 3 * math.sqrt(variances[3:].sum())
    return metres <= tolerance.translation_m and math.degrees(radians) <= tolerance.rotation_deg
