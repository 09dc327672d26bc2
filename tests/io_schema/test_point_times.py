"""The drivers' conventions for a point's time."""

import numpy as np
import pytest

from io_schema.point_times import point_times_s, time_field

STAMP_S = 1_700_000_000.25
SECONDS = np.tile(np.arange(1024) / 10240, 48)  # organized: each beam's row repeats the columns' times


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        pytest.param((SECONDS * 1e9).astype("u4"), SECONDS, id="ouster"),
        pytest.param(SECONDS.astype("f4"), SECONDS, id="velodyne"),
        pytest.param((SECONDS - 0.1).astype("f4"), SECONDS - 0.1, id="velodyne, stamped at the end"),
        pytest.param(STAMP_S + SECONDS, SECONDS, id="hesai"),
        pytest.param(STAMP_S + SECONDS - 0.1, SECONDS - 0.1, id="robosense, stamped at the end"),
        pytest.param((STAMP_S + SECONDS) * 1e9, SECONDS, id="livox"),
        pytest.param(((STAMP_S + SECONDS) * 1e9).astype("u8"), SECONDS, id="whole nanoseconds"),
        pytest.param((SECONDS * 1e3).astype("f4"), SECONDS, id="milliseconds"),
        pytest.param((SECONDS * 1e6).astype(">i4"), SECONDS, id="microseconds"),
        pytest.param(1622.5 + SECONDS, SECONDS, id="the sensor's own clock"),
    ],
)
def test_every_convention_gives_seconds_after_the_stamp_or_the_middle(values, expected):
    np.testing.assert_allclose(point_times_s(values, STAMP_S), expected, atol=2e-6)
    np.testing.assert_allclose(point_times_s(values), SECONDS - SECONDS.max() / 2, atol=2e-6)


def test_beams_without_a_return_may_have_time_zero():
    values, silent = STAMP_S + SECONDS, np.arange(len(SECONDS)) % 3 == 0
    times_s = point_times_s(np.where(silent, 0, values), STAMP_S)
    np.testing.assert_allclose(times_s, np.where(silent, 0, SECONDS), atol=2e-6)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(np.zeros(1000), id="unset"),
        pytest.param(np.full(1000, STAMP_S), id="all alike"),
        pytest.param(np.full(1000, np.nan), id="NaN"),
        pytest.param(np.linspace(0, 1, 1000), id="shares of the sweep"),
        pytest.param((1_700_000_063.95 + SECONDS).astype("f4"), id="rounded to 128 s"),
        pytest.param(np.empty(0), id="empty"),
    ],
)
def test_values_that_are_not_times_give_none(values):
    assert point_times_s(values, STAMP_S) is None


def test_the_field_is_found_by_its_name():
    assert time_field(["x", "y", "z", "tag", "Timestamp"]) == "Timestamp"
    assert time_field(["x", "y", "z", "intensity"]) is None
