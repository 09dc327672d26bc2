"""Large rooms on a grid of columns. Every number is a dimension in metres."""

import numpy as np

from solver.lab.simulate.builder import ASPHALT, CONCRETE, ORANGE, PLASTER, STEEL, WHITE, WOOD, Builder
from solver.lab.simulate.places import props
from solver.lab.simulate.places.props import place, poster, scatter
from solver.lab.simulate.world import Role


def garage(b: Builder) -> None:
    b.hall(65, 34, 2.75, ASPHALT)
    b.box((62.5, 17, 0), (5, 6.5, 2.75), ORANGE)  # the stairwell
    for x in np.arange(4, 60, 7.8).tolist():
        b.box((x, 17, 2.35), (0.45, 34, 0.4), CONCRETE)
        for y in (4.9, 12.3, 21.7, 29.1):
            b.box((x, y, 0), (0.45, 0.6, 2.35), CONCRETE)
    for y in (2.7, 14.4, 19.6, 31.3):
        for x in np.arange(4, 58, 2.6).tolist():
            b.level((x - 0.05, y - 2.4), (x + 0.05, y + 2.4), 0, WHITE, Role.PAINT)
            if b.chance(0.55):
                place(b, props.car, x + 1.3, y, 90 if b.chance(0.5) else 270)
    b.strut((0, 7, 2.22), (65, 7, 2.22), 0.22, STEEL)


def atrium(b: Builder) -> None:
    """Three galleries around a tall void, with a lift shaft, a staircase and trees."""
    length, width, storey = 36.0, 26.0, 4.2
    b.hall(length, width, 4 * storey, WHITE)
    for z in (storey, 2 * storey, 3 * storey):
        for y in (1.75, width - 1.75):
            b.box((length / 2, y, z - 0.35), (length, 3.5, 0.35), PLASTER)
        b.box((1.75, width / 2, z - 0.35), (3.5, width - 7, 0.35), PLASTER)
        b.fence([(length, 3.5), (3.5, 3.5), (3.5, width - 3.5), (length, width - 3.5)], z, z + 1.05, WOOD)
    for x in np.arange(3.3, length, 6.0).tolist():
        b.strut((x, 0, 16.3), (x, width, 16.3), 0.4, STEEL)
        poster(b, x + 1, 0.01)
        for y in (3.3, width - 3.3):
            b.cylinder((x, y, 0), 0.32, 4 * storey, CONCRETE)
    b.box((length - 1.5, b.between(7, 10), 0), (3, 3.4, 4 * storey), STEEL)
    for step in range(24):
        b.box((12 + 0.3 * step, width - 4.6, 0), (0.3, 2, (step + 1) * storey / 24), CONCRETE)
    for x in b.stations(8, 30, 6, 10):
        with b.at(x, b.between(8, 17)):
            b.cylinder((0, 0, 0), 1.1, 0.5, CONCRETE)
            props.tree(b)
    scatter(b, [props.sofa, props.table, props.plant], 16, (2, 2), (length - 4, width - 7))


def sloped_floor(b: Builder) -> None:
    """A market hall on a hillside: under a level roof the floor climbs, ever more steeply, to 9%."""
    length, width, height = 54.0, 28.0, 8.0

    def floor_z(x: float) -> float:
        return 0.03 * x + 0.03 * x**2 / length

    xs = np.linspace(0, length, 28).tolist()
    b.sheet([[(x, y, floor_z(x)) for y in (0, width)] for x in xs], CONCRETE, Role.GROUND)
    b.level((0, 0), (length, width), height, WHITE)
    for y in (0, width):
        b.sheet([[(x, y, floor_z(x)), (x, y, height)] for x in xs], PLASTER)
    for x in (0, length):
        b.fence([(x, 0), (x, width)], floor_z(x), height, PLASTER)
    for x in (9, 18, 27, 36, 45):
        for y in (width / 3, 2 * width / 3):
            b.box((x, y, floor_z(x) - 0.05), (0.5, 0.5, height - floor_z(x) + 0.05), CONCRETE)
    for x in b.stations(2, length - 2, 1.5, 4):
        place(b, props.pallet, x, b.between(1.5, width - 1.5), b.between(0, 90), z=floor_z(x))
