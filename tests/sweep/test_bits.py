"""Every bit trick against plain NumPy. Lanes exist only inside kernels, so each test goes through a tiny one."""

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from properties import packed, seeds, unpacked

from solver.sweep.kernels import bits
from solver.sweep.kernels.bits import COLUMNS, ROWS


def random_words(rng, *shape):
    return rng.integers(2**32, size=shape, dtype=np.uint32)


@numba.njit
def word_tricks(word):
    return bits.popcount(word), bits.lowest_bit(word), bits.doubled(word)


@numba.njit
def length_and_product(a, b):
    return bits.bit_length(a), bits.wrapped_product(a, b)


@numba.njit
def lane_tricks(words, at, by, out):
    a, b = bits.load(words, at), bits.load(words, at + ROWS)
    for k, lanes in enumerate((a & b, a | b, a ^ b, bits.funnel(a, b, by), bits.splat(words[0]))):
        bits.store(out, k * ROWS, lanes)
    return bits.any_set(a)


@numba.njit
def count_lanes(words, bound, among, out):
    counts = bits.zero_counters()
    for at in range(0, words.size, 4 * ROWS):
        a, b = bits.load(words, at), bits.load(words, at + ROWS)
        counts = bits.add_four(counts, a, b, bits.load(words, at + 2 * ROWS), bits.load(words, at + 3 * ROWS))
    value, best = bits.highest(counts, bits.load(among, 0))
    for k, lanes in enumerate((*counts, bits.at_least(counts, bound), best)):
        bits.store(out, k * ROWS, lanes)
    return value


@given(st.integers(-(2**63), 2**63 - 1).filter(bool))
@example(-(2**63))
@example(-1)
def test_popcount_lowest_bit_and_doubling(word):
    digits = np.array([word >> k & 1 for k in range(64)])
    count, lowest, doubled = word_tricks(word)
    assert (count, lowest) == (digits.sum(), digits.argmax())
    assert doubled == digits[:16].repeat(2) @ (1 << np.arange(32))


@given(st.integers(0, 2**63 - 1), st.integers(-(2**63), 2**63 - 1))
@example(0, -1)
@example(2**63 - 1, 2**63 - 1)
def test_bit_length_and_the_wrapped_product(a, b):
    assert length_and_product(a, b) == (a.bit_length(), (a * b + 2**63) % 2**64 - 2**63)


@given(seeds)
def test_halving_merges_neighbouring_bits(seed):
    words = random_words(np.random.default_rng(seed), 50)
    halved = unpacked(bits.halved(words))
    assert np.array_equal(halved[:, :16], unpacked(words).reshape(-1, 16, 2).any(axis=2))
    assert not halved[:, 16:].any()


@given(seeds, st.integers(0, ROWS), st.integers(0, COLUMNS - 1))
def test_lanes_load_at_any_offset_combine_and_shift(seed, at, by):
    words, out = random_words(np.random.default_rng(seed), 3 * ROWS), np.zeros((5, ROWS), np.uint32)
    a, b = words[at : at + 2 * ROWS].reshape(2, ROWS)
    lane_tricks(words, at, by, out)
    assert np.array_equal(out[:3], [a & b, a | b, a ^ b])
    assert np.array_equal(unpacked(out[3]), np.hstack([unpacked(a), unpacked(b)])[:, by : by + COLUMNS])
    assert (out[4] == words[0]).all()


def test_any_set_sees_each_single_lane():
    words, out = np.zeros(2 * ROWS, np.uint32), np.zeros((5, ROWS), np.uint32)
    assert not lane_tricks(words, 0, 0, out)
    for row, column in np.ndindex(ROWS + 1, COLUMNS):
        words[:] = 0
        words[row] = 1 << column
        assert lane_tricks(words, 0, 0, out) == (row < ROWS)


@given(seeds, st.integers(0, 63), st.integers(-3, 255))
@example(0, 63, 252)
@example(0, 63, 128)
def test_bit_sliced_counters_count_compare_and_find_the_highest(seed, fours, bound):
    rng = np.random.default_rng(seed)
    hits = rng.random((4 * fours, ROWS, COLUMNS)) < rng.uniform(-0.1, 1.1, (ROWS, COLUMNS))
    words = packed(hits)
    among, out = random_words(rng, ROWS), np.zeros((bits.COUNTER_BITS + 2, ROWS), np.uint32)
    highest = count_lanes(words, bound, among, out)
    *planes, reached, best = unpacked(out)
    counts = hits.sum(axis=0)
    assert np.array_equal(np.tensordot(1 << np.arange(bits.COUNTER_BITS), planes, 1), counts)
    assert np.array_equal(reached, counts >= bound)
    assert highest == counts[unpacked(among)].max()
    assert np.array_equal(best, unpacked(among) & (counts == highest))


@pytest.mark.parametrize("words", [np.zeros(32), np.zeros(64, np.uint32)[::2]], ids=["floats", "strided"])
def test_a_raw_load_takes_only_contiguous_words(words):
    with pytest.raises(TypeError, match="contiguous arrays of uint32"):
        numba.njit(lambda array: bits.any_set(bits.load(array, 0)))(words)


@pytest.mark.parametrize("at", [-1, 17])
def test_bounds_checks_cover_every_row_of_a_raw_load(at):
    is_set = numba.njit(lambda array, at: bits.any_set(bits.load(array, at)), boundscheck=True)
    assert is_set(np.ones(32, np.uint32), 16)
    with pytest.raises(IndexError):
        is_set(np.ones(32, np.uint32), at)
