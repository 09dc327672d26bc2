"""How `solver locate` shows one answer."""

from typing import Any

import numpy as np

from io_schema.predictions import Prediction
from solver.scoring.angles import roll_pitch_yaw_deg

MAX_RIVALS_SHOWN = 5


def as_facts(prediction: Prediction) -> dict[str, Any]:
    """An entry of `predictions.json`, with the first pose and its standard deviations spelled out."""
    T_map_base = np.array(prediction.hypotheses[0].T_map_base)
    sigma = None if prediction.covariance is None else np.sqrt(np.diag(prediction.covariance))
    return {
        "status": prediction.status,
        "T_map_base": T_map_base.tolist(),
        "position_m": T_map_base[:3, 3].tolist(),
        "roll_pitch_yaw_deg": roll_pitch_yaw_deg(T_map_base),
        "position_sigma_m": None if sigma is None else sigma[:3].tolist(),
        "rotation_sigma_deg": None if sigma is None else np.degrees(sigma[3:]).tolist(),
        **prediction.model_dump(exclude={"scenario_id", "steps_used"}),
    }


def as_rows(prediction: Prediction, pose_name: str) -> list[tuple[str, str]]:
    facts, (best, *rivals) = as_facts(prediction), prediction.hypotheses
    rows = [
        ("status", f"{prediction.status} (probability {best.probability:.3f})"),
        ("why", prediction.reason),
        ("x y z", f"{_numbers(facts['position_m'])} m"),
        ("roll pitch yaw", f"{_numbers(facts['roll_pitch_yaw_deg'])} deg"),
    ]
    if prediction.covariance is None:
        rows.append(("uncertainty", "not known"))
    else:
        rows.append(("uncertainty", f"{_numbers(facts['position_sigma_m'])} m along x y z (one sigma)"))
        rows.append(("", f"{_numbers(facts['rotation_sigma_deg'])} deg about x y z"))
    if evidence := prediction.evidence:
        shares = (evidence.on_map, evidence.in_free_space, evidence.unmapped, evidence.through)
        rows.append(
            ("beams", "{:.0%} on the map, {:.0%} in free space, {:.0%} unmapped, {:.0%} through".format(*shares))
        )
    for label, row in zip((pose_name, "", "", ""), best.T_map_base, strict=True):
        rows.append((label, " ".join(f"{value:z12.9f}" for value in row[:3]) + f" {row[3]:z13.4f}"))
    for rival in rivals[:MAX_RIVALS_SHOWN]:
        pose = np.array(rival.T_map_base)
        where = f"{_numbers(pose[:3, 3].tolist())} m, yaw {roll_pitch_yaw_deg(pose)[2]:z.1f} deg"
        rows.append(("rival", f"{where} (probability {rival.probability:.3f})"))
    if len(rivals) > MAX_RIVALS_SHOWN:
        rows.append(("", f"and {len(rivals) - MAX_RIVALS_SHOWN} more, which --json lists"))
    return rows


def _numbers(values: list[float]) -> str:
    return " ".join(f"{value:z.4f}" for value in values)
