"""Places of a few rooms. Every number is a dimension in metres."""

import numpy as np

from solver.lab.simulate.builder import CONCRETE, PLASTER, STEEL, WHITE, WOOD, Builder
from solver.lab.simulate.places import props
from solver.lab.simulate.places.props import place, poster, scatter
from solver.lab.simulate.world import Role


def room_tiny(b: Builder) -> None:
    length, width = b.between(3.1, 3.5), b.between(2.5, 2.8)
    b.hall(length, width, 2.45, WOOD)
    b.box((0.2, 0.25, 0), (0.4, 0.5, 2.45), PLASTER)  # a chimney breast
    b.box((length - 0.16, 0.8, 1.5), (0.32, 1.1, 0.6), WHITE)
    place(b, props.bookcase, b.between(1.4, 2.2), width - 0.22, 180)
    poster(b, 1.2, 0.01)


def room_small(b: Builder) -> None:
    length, width = b.between(5.8, 6.6), b.between(4.2, 4.8)
    b.hall(length, width, 2.7, WOOD)
    b.box((b.between(1.5, 2.4), width / 2, 2.45), (0.25, width, 0.25), PLASTER)
    place(b, props.desk, b.between(1, 2), 0.5)
    place(b, props.cabinet, length - 0.3, b.between(1, 2), 90)
    place(b, props.sofa, b.between(2.5, 4), width - 0.55, 180)
    place(b, props.plant, 0.45, width - 0.45)
    poster(b, 3.4, 0.01)


def room_l(b: Builder) -> None:
    length, width, arm, stem = b.between(10, 12), b.between(8, 9), b.between(3.6, 4.2), b.between(4.4, 5.2)
    for low, high in (((0.0, 0.0), (length, arm)), ((0.0, arm), (stem, width))):
        b.level(low, high, 0, WOOD, Role.GROUND)
        b.level(low, high, 2.9, WHITE)
    b.fence([(0, 0), (length, 0), (length, arm), (stem, arm), (stem, width), (0, width), (0, 0)], 0, 2.9, PLASTER)
    place(b, props.sofa, b.between(6, 9), 0.55)
    place(b, props.table, stem / 2, width - 1.6)
    place(b, props.bookcase, 0.25, b.between(1, 5), -90)
    place(b, props.plant, length - 0.5, arm - 0.5)
    poster(b, 2, 0.01)


def apartment(b: Builder) -> None:
    first, second, kitchen = b.between(3.6, 4.2), b.between(7.4, 8.2), b.between(8.2, 9)
    b.hall(13, 10, 2.6, WOOD)
    b.partition((0, 4), (13, 4), 2.6, [first - 0.9, second - 0.9, second + 1.1])
    b.partition((0, 5.7), (13, 5.7), 2.6, [2.5, kitchen + 1.4], door_m=1.4)
    for x in (first, second):
        b.partition((x, 0), (x, 4), 2.6)
    b.partition((kitchen, 5.7), (kitchen, 10), 2.6, [2.0])
    for left in (0, first):
        place(b, props.bed, left + b.between(1, 1.5), 1.15)
        place(b, props.cabinet, left + b.between(0.8, 1.4), 3.65, 180)
    place(b, props.desk, b.between(9.5, 11.5), 0.5)
    place(b, props.bookcase, 12.75, b.between(1.5, 3), 90)
    place(b, props.sofa, b.between(1.5, 3), 9.45, 180)
    place(b, props.table, b.between(5, 6.5), 8.3, 90)
    place(b, props.plant, 12.5, 4.85)
    b.box((12.7, 7.9, 0), (0.6, 4.2, 0.9), WHITE)
    b.box((12.82, 8.4, 1.45), (0.36, 3.2, 0.7), WHITE)
    poster(b, 4, 9.99)


def office(b: Builder) -> None:
    """Ten equal cells along one side of an open-plan floor. Only their furniture tells them apart."""
    b.hall(38, 19, 2.9, STEEL)
    b.partition((0, 4.6), (38, 4.6), 2.9, [0.9 + 3.8 * cell for cell in range(10)])
    for left in np.arange(0, 38, 3.8).tolist():
        if left:
            b.partition((left, 0), (left, 4.6), 2.9)
        place(b, props.desk, left + b.between(1, 2.8), 0.55)
        place(b, props.cabinet, left + 3.45, b.between(2, 3.8), 90)
        poster(b, left + 2, 4.68)
    for x in np.arange(4, 36, 6.0).tolist():
        b.box((x + 3, 11.5, 0), (0.45, 0.45, 2.9), CONCRETE)
        for y in (9.0, 15.0):
            b.box((x, y, 0), (3.3, 0.06, 1.35), WHITE)
            for dx in (-0.8, 0.8):
                place(b, props.desk, x + dx, y + 0.5)
                place(b, props.desk, x + dx, y - 0.5, 180)
    for x in b.stations(1, 37, 2, 7):
        place(b, props.plant if b.chance(0.4) else props.cabinet, x, 18.6, 180)


def lab(b: Builder) -> None:
    b.hall(19, 11, 3.4)
    for x in (3.5, 7.3, 11.1, 14.9):
        b.box((x, 5, 0), (1.4, 6.2, 0.9), WHITE)
        b.box((x, 5, 1.55), (0.35, 6.2, 0.04), STEEL)
        b.strut((x, 0, 3.05), (x, 11, 3.05), 0.3, STEEL)
        for y in b.stations(2.2, 7.8, 0.8, 2):
            with b.at(x + b.between(-0.4, 0.4), y, z=0.9, movable=True):
                b.box((0, 0, 0), (b.between(0.3, 0.6), b.between(0.3, 0.7), b.between(0.2, 0.6)), b.any_colour())
    for x in b.stations(1.5, 13, 2.2, 4):
        b.box((x, 10.55, 0), (1.6, 0.9, 2.4), WHITE)  # a fume hood
        b.cylinder((x, 10.6, 2.4), 0.16, 1.0, STEEL)
    scatter(b, [props.chair, props.drum, props.cabinet], 7, (16.5, 1), (18.3, 10))
    poster(b, 6, 0.01)


def twin_rooms(b: Builder) -> None:
    """Two closed rooms that are built and furnished alike. Nothing in a sweep tells which is which."""
    length, width = b.between(7, 8), b.between(4.6, 5.4)
    for left in (0, length + 3):
        with b.at(left, 0):
            _guest_room(b, length, width)


def hotel(b: Builder) -> None:
    """Six closed rooms in a row, built and furnished alike but for where a chair was left."""
    length, width = b.between(5.6, 6.2), b.between(4.2, 4.6)
    for room in range(6):
        with b.at(room * (length + 0.2), 0):
            _guest_room(b, length, width)
            place(b, props.chair, b.between(3, length - 1), b.between(1.4, width - 1.4), b.between(0, 360))


def _guest_room(b: Builder, length: float, width: float) -> None:
    b.hall(length, width, 2.6, WOOD)
    b.box((length - 0.4, 0.3, 0), (0.8, 0.6, 2.6), PLASTER)
    b.box((1.2, 1.1, 0), (1.6, 2.0, 0.55), WHITE)  # plain boxes, since a prop's size is random
    b.box((2.5, width - 0.3, 0), (1.2, 0.55, 1.9), WOOD)
