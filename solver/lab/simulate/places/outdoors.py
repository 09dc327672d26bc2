"""Places under the sky. Every number is a dimension in metres."""

from itertools import pairwise

import numpy as np

from solver.lab.simulate.builder import ASPHALT, CONCRETE, LEAF, STEEL, WHITE, Builder
from solver.lab.simulate.places import props
from solver.lab.simulate.places.props import place, scatter
from solver.lab.simulate.places.route import Route
from solver.lab.simulate.world import Role


def street(b: Builder) -> None:
    length = 170.0
    b.level((0, -5.5), (length, 5.5), 0, ASPHALT, Role.GROUND)
    for x in np.arange(1, length - 3, 8.0).tolist():
        b.level((x, -0.07), (x + 3, 0.07), 0, WHITE, Role.PAINT)
    for x, y, yaw_deg in ((0, 5.5, 0), (length, -5.5, 180)):
        with b.at(x, y, yaw_deg):
            _street_side(b, length)


def yard(b: Builder) -> None:
    """Mostly bare ground, with a shed, lamps and a few containers around its edge."""
    length, width = 92.0, 68.0
    b.level((0, 0), (length, width), 0, CONCRETE, Role.GROUND)
    b.fence([(30, 0), (0, 0), (0, width), (55, width)], 0, 1.9, STEEL)
    with b.at(b.between(62, 78), 6):
        _house(b, 16, 9, 4.5)
    for x in (18, 48, 78):
        with b.at(x, width - 2, 180):
            props.lamp_post(b)
    for y in b.stations(16, width - 6, 7, 18):
        place(b, props.container, length - 5, y)
    scatter(b, [props.car, props.pallet, props.drum], 9, (4, 4), (length - 12, width - 4))


def road(b: Builder) -> None:
    """Three kilometres of country road that winds and rolls."""
    length = 3000.0
    route = Route.winding(b, length, tightest_radius=260, wavelength=780, grade=0.035)
    b.sheet(route.swept([(-3.6, 0), (3.6, 0)]), ASPHALT, Role.GROUND)
    route.centre_line(b)
    for side in (-1, 1):
        b.sheet(route.swept([(3.6 * side, 0), (5.5 * side, 0), (7 * side, -0.5), (9 * side, 0), (24 * side, 0)]), LEAF)
        for along in np.arange(10, length, 50.0).tolist():
            with route.at(b, along, 4.4 * side):
                b.box((0, 0, 0), (0.12, 0.12, 1.05), WHITE)
        for along in b.stations(0, length, 8, 45):
            with route.at(b, along, side * b.between(9, 21)):
                props.tree(b)
        for along in b.stations(20, length - 20, 120, 420):
            with route.at(b, along, side * 18):
                _house(b, b.between(8, 16), b.between(6, 9), b.between(3, 6))
                place(b, props.car, b.between(-6, 6), -side * 7)


def _street_side(b: Builder, length: float) -> None:
    """A pavement that starts at y = 0, and a terrace behind it."""
    b.sheet([[(x, 0, 0), (x, 0, 0.13), (x, 5, 0.13)] for x in (0, length)], CONCRETE)
    for left, right in pairwise([0, *b.stations(8, length - 6, 8, 17), length]):
        front, storeys = b.between(3.2, 4.8), int(b.rng.integers(2, 6))
        b.fence([(left, 9), (left, front), (right, front), (right, 9)], 0, 3.2 * storeys + 0.6, b.any_colour())
        for x in np.arange(left + 1.2, right - 2, 2.6).tolist():
            for z in (1 + 3.2 * storey for storey in range(storeys)):
                b.fence([(x, front - 0.01), (x + 1.2, front - 0.01)], z, z + 1.5, ASPHALT, Role.PAINT)
                b.box((x + 0.6, front - 0.08, z - 0.08), (1.4, 0.16, 0.08), WHITE)
    for x in np.arange(9, length, 26.0).tolist():
        with b.at(x, 0.5, 180):
            props.lamp_post(b)
    for x in b.stations(3, length - 3, 11, 30):
        with b.at(x, 1.2):
            props.tree(b)
    for x in b.stations(3, length - 3, 5.6, 15):
        place(b, props.car, x, -1.15)


def _house(b: Builder, length: float, width: float, eaves: float) -> None:
    b.box((0, 0, 0), (length, width, eaves), b.any_colour())
    gable = [(-width / 2 - 0.4, eaves), (0, eaves + width / 3), (width / 2 + 0.4, eaves)]
    b.sheet([[(x, y, z) for y, z in gable] for x in (-length / 2, length / 2)], STEEL)
