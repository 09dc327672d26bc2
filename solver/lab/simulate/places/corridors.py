"""Long, narrow places, where little fixes the position along the way. Every number is a dimension in metres."""

import numpy as np

from solver.lab.simulate.builder import ASPHALT, CONCRETE, ORANGE, PLASTER, STEEL, WHITE, WOOD, Builder
from solver.lab.simulate.places import props
from solver.lab.simulate.places.props import place, poster
from solver.lab.simulate.places.route import Route
from solver.lab.simulate.world import Role


def corridor_doors(b: Builder) -> None:
    b.hall(56, 2.5, 2.8)
    _doors(b, 56)
    with b.at(56, 2.5, 180):
        _doors(b, 56)
    b.strut((0, 0.4, 2.62), (56, 0.4, 2.62), 0.2, STEEL)


def corridor_loop(b: Builder) -> None:
    length, width, wide = 42.0, 27.0, 2.4
    inner = [(wide, wide), (length - wide, wide), (length - wide, width - wide), (wide, width - wide), (wide, wide)]
    b.fence(inner, 0, 2.7, PLASTER)
    sides = [(0, 0, 0, length), (length, 0, 90, width), (length, width, 180, length), (0, width, 270, width)]
    for x, y, yaw_deg, run in sides:
        with b.at(x, y, yaw_deg):
            b.level((0, 0), (run - wide, wide), 0, CONCRETE, Role.GROUND)
            b.level((0, 0), (run - wide, wide), 2.7, WHITE)
            b.fence([(0, 0), (run, 0)], 0, 2.7, PLASTER)
            _doors(b, run)


def corridor_dashed(b: Builder) -> None:
    """Bare but for dashed lines, 3 cm proud and unevenly spaced, on the floor and along each wall."""
    length, width = 48.0, 3.0
    b.hall(length, width, 3.0)
    for x in b.stations(1, length - 1, 1.8, 3.4):
        b.box((x, width / 2, 0), (1.0, 0.15, 0.03), WHITE)
    for y, z in ((0.015, 1.1), (width - 0.015, 1.5)):
        for x in b.stations(1, length - 1, 1.6, 3.6):
            b.box((x, y, z), (b.between(0.6, 1.3), 0.03, 0.2), ORANGE)


def tunnel(b: Builder) -> None:
    """An arched bore that bends one way and then the other, with evenly spaced lights and a few cabinets and fans."""
    route = Route.winding(b, length=320, tightest_radius=95, wavelength=300)
    arch = np.linspace(0, np.pi, 15)
    b.sheet(route.swept([(-4.6, 0), (4.6, 0)]), ASPHALT, Role.GROUND)
    b.sheet(
        route.swept([(4.6, 0), *zip(4.6 * np.cos(arch), 1.8 + 4.2 * np.sin(arch), strict=True), (-4.6, 0)]), CONCRETE
    )
    b.sheet(route.swept([(4.6, 2.0), (4.2, 2.0), (4.2, 2.15)]), STEEL)  # a cable tray
    route.centre_line(b)
    for along in np.arange(5, 320, 10.0).tolist():
        with route.at(b, along):
            b.box((0, 0, 5.75), (1.3, 0.3, 0.15), WHITE)
    for along in b.stations(2, 318, 14, 34):
        with route.at(b, along, 4.3 if b.chance(0.5) else -4.3):
            b.box((0, 0, 0), (b.between(0.7, 1.8), 0.55, b.between(1.2, 1.9)), ORANGE)
    for along in b.stations(10, 310, 50, 90):
        with route.at(b, along):
            b.strut((-1.4, 1.4, 4.9), (1.4, 1.4, 4.9), 0.9, STEEL)


def _doors(b: Builder, length: float) -> None:
    """Closed doors, and the odd fitting, along the wall at y = 0."""
    for x in b.stations(2, length - 2, 3.2, 6.5):
        b.box((x, 0.02, 0), (0.92, 0.04, 2.05), WOOD)
        for side in (-0.51, 0.51):
            b.box((x + side, 0.05, 0), (0.1, 0.1, 2.05), WHITE)
        b.box((x, 0.05, 2.05), (1.12, 0.1, 0.1), WHITE)
        if b.chance(0.25):
            place(b, props.cabinet, x + 1.5, 0.27)
        elif b.chance(0.3):
            b.box((x + 1.2, 0.1, 0.9), (0.5, 0.2, 0.7), ORANGE)
        else:
            poster(b, x + 0.9, 0.01)
