"""Places with no single floor, or no straight wall. Every number is a dimension in metres."""

import numpy as np
from scipy import ndimage

from solver.arrays import Floats
from solver.lab.simulate.builder import CONCRETE, EARTH, LEAF, PLASTER, STEEL, Builder
from solver.lab.simulate.places import props
from solver.lab.simulate.places.props import scatter
from solver.lab.simulate.world import Role


def forest(b: Builder) -> None:
    """Conifers, bushes, boulders and fallen trunks on hummocky hills."""
    x, y = np.mgrid[:120.0, :100.0]
    z = 2.0 * _relief(b, x.shape, 14) + 0.14 * _relief(b, x.shape, 1.8)
    land = np.stack([x, y, z], axis=-1)
    b.sheet(land[15:-15, 15:-15], EARTH, Role.GROUND)
    for margin in (land[:16], land[-16:], land[15:-15, :16], land[15:-15, -16:]):
        b.sheet(margin, EARTH)

    def spots(count: int) -> Floats:
        xy = b.rng.uniform(3, np.subtract(x.shape, 4), (count, 2))
        return np.column_stack([xy, ndimage.map_coordinates(z, xy.T, order=1)])

    for east, north, up in spots(380):
        girth, height, crown = b.between(0.1, 0.32), b.between(10, 19), b.between(1.2, 2.4)
        with b.at(east, north, b.between(0, 360), z=up):
            b.lathe((0, 0, -0.4), [(girth, 0), (0.6 * girth, 0.5 * height)], EARTH, sides=8)
            b.lathe((0, 0, 0), [(0, 0.42 * height), (crown, 0.36 * height), (0, height)], LEAF, sides=7)
    for east, north, up in spots(220):
        with b.at(east, north, b.between(0, 360), z=up, movable=True):
            if b.chance(0.15):
                b.strut((-2, 0, 0.1), (b.between(1, 4), 0, 0.3), 0.35, EARTH)
            else:
                b.ball((0, 0, -0.3), b.between(0.4, 1.2), b.between(0.8, 1.9), LEAF if b.chance(0.6) else CONCRETE)


def cave(b: Builder) -> None:
    """Chambers and passages between a rough floor and a rough vault, with dripstones."""
    x, y = np.mgrid[:90:0.5, :70:0.5]
    rim = np.minimum(np.minimum(x, x.max() - x), np.minimum(y, y.max() - y))
    # Passages follow the zero line of a smooth random field, and so they wind and join.
    openness = np.minimum(0.55 - np.abs(_relief(b, x.shape, 13)) + 0.05 * _relief(b, x.shape, 2), (rim - 2) / 6)
    hollow = np.maximum(openness, 0)
    floor = 1.0 * _relief(b, x.shape, 24) + 0.04 * _relief(b, x.shape, 1.5) - 1.2 * np.tanh(9 * hollow)
    vault = floor + np.sqrt(hollow) * (6.5 + 1.2 * _relief(b, x.shape, 9) + 0.3 * _relief(b, x.shape, 1.5))
    rock = ~ndimage.binary_dilation(openness > 0, np.ones((3, 3)))
    for z, role in ((floor, Role.GROUND), (vault, Role.SHEET)):
        b.sheet(np.stack([x, y, np.where(rock, np.nan, z)], axis=-1), EARTH, role)
    for cell in map(tuple, b.rng.choice(np.argwhere(openness > 0.2), 200)):
        radius, length = b.between(0.12, 0.4), b.between(0.6, 2.0)
        if b.chance(0.4):
            b.lathe((x[cell], y[cell], floor[cell] - 0.2), [(radius, 0), (0, length)], PLASTER, sides=7)
        else:
            b.lathe((x[cell], y[cell], vault[cell] + 0.3 - length), [(0, 0), (radius, length)], PLASTER, sides=7)


def storeys(b: Builder) -> None:
    """A building site: five equal decks, open at the sides, joined by ramps. Only the clutter differs."""
    length, width, storey, decks = 36.0, 18.0, 3.3, 5
    for deck in range(decks + 1):
        with b.at(0, 0, z=deck * storey):
            b.level((0, 0), (length, width), 0, CONCRETE, Role.GROUND if deck < decks else Role.SHEET)
            if deck < decks:
                _deck(b, length, width, storey)
            if deck < decks - 1:
                _ramp(b, width, storey)


def _deck(b: Builder, length: float, width: float, storey: float) -> None:
    clear = storey - 0.28
    b.level((0, 0), (length, width), clear, CONCRETE)
    b.fence([(0, 0), (length, 0), (length, width), (0, width), (0, 0)], clear, storey, CONCRETE)
    b.fence([(0, width), (0, 0), (length, 0), (length, width)], 0, 0.95, PLASTER)
    b.box((9, 9, 0), (4, 5, clear), PLASTER)  # the lift core
    for x in np.linspace(0.3, length - 0.3, 7).tolist():
        for y in (0.3, width / 2, width - 0.3):
            b.box((x, y, 0), (0.4, 0.4, clear), CONCRETE)
    for x in b.stations(14, length - 2, 5, 14):
        b.partition((x, 0), (x, b.between(3, 7)), clear)
    scatter(b, [props.pallet, props.drum, props.table], 12, (2, 2), (length - 2, width - 2))


def _ramp(b: Builder, y: float, rise: float) -> None:
    """Along the outside of the wall at `y`, with a landing at each end."""
    run = [(2.0, 0.0), (6.0, 0.0), (30.0, rise), (34.0, rise)]
    b.sheet([[(x, y, z), (x, y + 3, z)] for x, z in run], STEEL, Role.GROUND)
    b.sheet([[(x, y + 3, z), (x, y + 3, z + 1.1)] for x, z in run], PLASTER)


def _relief(b: Builder, shape: tuple[int, ...], smoothness_cells: float) -> Floats:
    """Smooth random heights with a standard deviation of 1."""
    heights = ndimage.gaussian_filter(b.rng.normal(size=shape), smoothness_cells, mode="wrap")
    return np.asarray((heights - heights.mean()) / heights.std())
