"""Halls of pallet racks under a trussed roof. Every number is a dimension in metres."""

from itertools import pairwise

import numpy as np

from solver.lab.simulate.builder import BLUE, CONCRETE, ORANGE, PLASTER, STEEL, WHITE, Builder
from solver.lab.simulate.places import props
from solver.lab.simulate.places.props import place, scatter
from solver.lab.simulate.world import Role

BAY_M = 2.8
TIER_M = 1.9
RACK_DEPTH_M = 1.1
TRUSS_DEPTH_M = 1.3


def warehouse_small(b: Builder) -> None:
    _building(b, 34, 22, 7.5, truss_pitch=5.7)
    for y in (3.0, 8.2, 13.4, 18.6):
        _rack(b, 11, y, bays=7, tiers=3)


def warehouse_wide(b: Builder) -> None:
    """Low racks that run across the hall, and a field of stacked pallets."""
    _building(b, 96, 38, 8, truss_pitch=8)
    with b.at(0, 0, 90):
        for x in np.arange(14, 68, 4.9).tolist():
            for y in (2.5, 21.5):
                _rack(b, y, -x, bays=5, tiers=2)
    for x in np.arange(74, 93, 4.2).tolist():
        for y in np.arange(3, 35, 1.5).tolist():
            if b.chance(0.6):
                place(b, props.pallet, x, y)


def warehouse_large(b: Builder) -> None:
    _building(b, 104, 66, 11, truss_pitch=6.5)
    for y in np.arange(4, 63, 5.8).tolist():
        for x in (13, 58):
            _rack(b, x, y, bays=14, tiers=4)


def warehouse_dev(b: Builder) -> None:
    """The size of the challenge's dev map. Racks repeat, and the roof's services do not."""
    _building(b, 161, 98, 12, truss_pitch=7.7)
    for y in np.arange(4.5, 95, 5.2).tolist():
        for x in (14, 62, 110):
            _rack(b, x, y, bays=15, tiers=3, stocked=0.9)


def _building(b: Builder, length: float, width: float, height: float, truss_pitch: float) -> None:
    """The shell, with loading docks and an office at x = 0."""
    b.hall(length, width, height)
    for x in np.arange(truss_pitch, length - 1, truss_pitch).tolist():
        _truss(b, x, width, height)
    for _ in range(round(length * width / 130)):  # heaters, fans and ducts
        x, y, drop = b.between(4, length - 4), b.between(4, width - 4), b.between(1.2, 2.2)
        long, short = b.between(1.2, 7), b.between(0.6, 1.6)
        size = (long, short, drop - 0.5) if b.chance(0.5) else (short, long, drop - 0.5)
        b.box((x, y, height - drop), size, WHITE)
    b.box((2.5, width - 3.5, 0), (5, 7, 3.1), PLASTER)
    for y in np.arange(3, width - 10, 5.5).tolist():
        b.box((0.12, y, 0), (0.24, 3.2, 3.8), STEEL)
    b.level((9.2, 0), (9.35, width), 0, ORANGE, Role.PAINT)
    scatter(b, [props.pallet, props.pallet, props.drum], round(width / 2.5), (1.5, 1.5), (8, width - 8.5))


def _truss(b: Builder, x: float, width: float, height: float) -> None:
    top, bottom = height - 0.1, height - TRUSS_DEPTH_M
    for z in (top, bottom):
        b.strut((x, 0, z), (x, width, z), 0.18, STEEL)
    joints = [(x, y, bottom if joint % 2 else top) for joint, y in enumerate(np.linspace(0, width, round(width / 2)))]
    for start, end in pairwise(joints):
        b.strut(start, end, 0.09, STEEL)
    for y in (0.2, width - 0.2):
        b.box((x, y, 0), (0.4, 0.4, bottom), CONCRETE)


def _rack(b: Builder, x: float, y: float, bays: int, tiers: int, stocked: float = 0.72) -> None:
    length = bays * BAY_M
    with b.at(x, y):
        for side in (-RACK_DEPTH_M / 2, RACK_DEPTH_M / 2):
            for post in range(bays + 1):
                b.box((post * BAY_M, side, 0), (0.1, 0.08, tiers * TIER_M), BLUE)
            for tier in range(1, tiers):
                b.box((length / 2, side, tier * TIER_M - 0.12), (length, 0.06, 0.12), ORANGE)
        for tier in range(tiers):
            for slot in range(2 * bays):
                if b.chance(stocked):
                    place(b, props.pallet, (slot + 0.5) * BAY_M / 2, 0, z=tier * TIER_M)
