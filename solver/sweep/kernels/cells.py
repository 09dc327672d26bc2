"""A hash table that numbers the cells of an unbounded grid in the order in which they are first met."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.kernels.bits import wrapped_product
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Cell, Vector, cell_of, row

_AXIS_BITS = 21
_HALF = 1 << (_AXIS_BITS - 1)
REACH = _HALF - 2  # cells from the origin that a key can name
_MIXER = -7046029254386353131  # 2**64 over the golden ratio, which scatters neighbouring keys


class CellTable(NamedTuple):
    slots: Ints  # (a power of two,) a cell's number plus one, or 0 where free
    keys: Ints  # (capacity,) by cell number
    used: Ints  # (1,)


def empty_table(capacity: int, slack: float = 1.5) -> CellTable:
    """With more slots for each key, a look-up seldom meets another key, and the CPU can run ahead."""
    slots = 1 << int(slack * capacity + 1).bit_length()
    return CellTable(np.zeros(slots, np.int32), np.empty(capacity, np.int64), np.zeros(1, np.int64))


def table_of(keys: Ints, spare: int = 0, slack: float = 1.5) -> CellTable:
    """A table that numbers these distinct keys as given, with room for `spare` more."""
    table = empty_table(len(keys) + spare, slack)
    _insert_all(table, keys)
    return table


def cells_of_keys(keys: Ints) -> Ints:
    return ((keys[:, None] >> (_AXIS_BITS * np.arange(3))) & (2 * _HALF - 1)) - _HALF


def group(points: Floats, cell_m: float) -> tuple[Ints, CellTable]:
    """Each point's cell number, or -1 if it is out of reach, and the table of those cells."""
    table, labels = empty_table(len(points)), np.empty(len(points), np.int32)
    label_points(table, points, 1.0 / cell_m, True, labels)
    return labels, table


def numbers_of(table: CellTable, points: Floats, cell_m: float) -> Ints:
    """Each point's cell number, or -1 if the table lacks that cell."""
    labels = np.empty(len(points), np.int32)
    label_points(table, points, 1.0 / cell_m, False, labels)
    return labels


@inline
def key_of(cell: Cell) -> int:
    return (cell[0] + _HALF) | ((cell[1] + _HALF) << _AXIS_BITS) | ((cell[2] + _HALF) << (2 * _AXIS_BITS))


@inline
def cell_of_key(key: int) -> Cell:
    mask = 2 * _HALF - 1
    return (key & mask) - _HALF, ((key >> _AXIS_BITS) & mask) - _HALF, (key >> (2 * _AXIS_BITS)) - _HALF


@inline
def within_reach(a: Vector) -> bool:
    """False for NaN and infinity too."""
    return abs(a[0]) + abs(a[1]) + abs(a[2]) < REACH


@inline
def scramble(value: int) -> int:
    """31 bits that look random."""
    mixed = wrapped_product(value, _MIXER)
    return (wrapped_product(mixed ^ (mixed >> 32), _MIXER) >> 33) & 0x7FFFFFFF


@inline
def _slot_of(table: CellTable, key: int) -> int:
    mask = np.uint64(len(table.slots) - 1)
    slot = np.uint64(wrapped_product(key ^ (key >> 31), _MIXER) >> 34) & mask
    while table.slots[slot] != 0 and table.keys[np.uint64(table.slots[slot] - 1)] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot  # type: ignore[return-value]


@inline
def find(table: CellTable, key: int) -> int:
    """The cell's number, or -1."""
    return int(table.slots[_slot_of(table, key)] - 1)


@inline
def insert(table: CellTable, key: int) -> int:
    slot = _slot_of(table, key)
    if table.slots[slot] == 0:
        table.keys[table.used[0]] = key
        table.used[0] += 1
        table.slots[slot] = table.used[0]
    return int(table.slots[slot] - 1)


@kernel
def _insert_all(table: CellTable, keys: Ints) -> None:
    for key in keys:
        insert(table, key)


@kernel
def label_points(table: CellTable, points: Floats, cells_per_m: float, add: bool, labels: Ints) -> None:
    """Writes each point's cell number, or -1. New cells enter the table only if `add`."""
    for i in range(len(points)):
        x, y, z = row(points, i)
        scaled = (x * cells_per_m, y * cells_per_m, z * cells_per_m)
        if not within_reach(scaled):
            labels[i] = -1
            continue
        key = key_of(cell_of(scaled))
        labels[i] = insert(table, key) if add else find(table, key)
