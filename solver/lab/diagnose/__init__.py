"""Finds out why scans failed, given their ground truth. A method sees the truth only as a start for its refiner."""
