"""Things that stand about. Each is built at the origin of the builder's frame, with its back towards -y."""

from collections.abc import Callable, Sequence

from solver.lab.simulate.builder import ASPHALT, BLUE, CARDBOARD, EARTH, LEAF, STEEL, WHITE, WOOD, Builder, Xy
from solver.lab.simulate.world import Role

Prop = Callable[[Builder], None]


def place(b: Builder, prop: Prop, x: float, y: float, yaw_deg: float = 0, *, z: float = 0) -> None:
    """Put down a loose thing, never quite square."""
    with b.at(x, y, yaw_deg + b.between(-3, 3), z=z, movable=True):
        prop(b)


def scatter(b: Builder, props: Sequence[Prop], count: int, low: Xy, high: Xy) -> None:
    for _ in range(count):
        x, y = b.between(low[0], high[0]), b.between(low[1], high[1])
        place(b, props[int(b.rng.integers(len(props)))], x, y, b.between(0, 360))


def poster(b: Builder, x: float, y: float) -> None:
    """Paint in an xz plane: an edge in the camera's frame with none in the map."""
    b.fence([(x, y), (x + b.between(0.5, 1.2), y)], 1.2, b.between(1.7, 2.1), b.any_colour(), Role.PAINT)


def table(b: Builder, length: float = 1.5, depth: float = 0.8) -> None:
    b.box((0, 0, 0.71), (length, depth, 0.04), WOOD)
    for x in (0.05 - length / 2, length / 2 - 0.05):
        for y in (0.05 - depth / 2, depth / 2 - 0.05):
            b.box((x, y, 0), (0.05, 0.05, 0.71), STEEL)


def chair(b: Builder) -> None:
    b.cylinder((0, 0, 0), 0.04, 0.42, STEEL)
    b.box((0, 0, 0.42), (0.46, 0.46, 0.07), BLUE)
    b.box((0, -0.22, 0.55), (0.44, 0.06, 0.5), BLUE)


def desk(b: Builder) -> None:
    table(b)
    b.box((b.between(-0.4, 0.4), -0.2, 0.82), (b.between(0.5, 0.75), 0.05, 0.38), ASPHALT)
    with b.at(b.between(-0.4, 0.4), b.between(0.55, 0.9), b.between(120, 240)):
        chair(b)


def cabinet(b: Builder) -> None:
    b.box((0, 0, 0), (b.between(0.6, 1.3), 0.45, b.between(1.1, 2.1)), WOOD)


def bookcase(b: Builder) -> None:
    b.box((0, -0.16, 0), (1.0, 0.03, 1.95), WOOD)
    for shelf in range(5):
        b.box((0, 0, 0.05 + 0.4 * shelf), (1.0, 0.32, 0.03), WOOD)
        b.box((b.between(-0.2, 0.2), 0, 0.08 + 0.4 * shelf), (b.between(0.2, 0.6), 0.22, 0.26), b.any_colour())


def sofa(b: Builder) -> None:
    colour = b.any_colour()
    b.box((0, 0.1, 0), (1.9, 0.7, 0.45), colour)
    b.box((0, -0.35, 0), (1.9, 0.2, 0.9), colour)


def bed(b: Builder) -> None:
    b.box((0, 0, 0), (1.5, 2.0, 0.55), WHITE)
    b.box((0, -1.03, 0), (1.6, 0.06, 1.1), WOOD)


def plant(b: Builder) -> None:
    b.cylinder((0, 0, 0), 0.18, 0.5, EARTH)
    b.ball((0, 0, 0.45), b.between(0.25, 0.4), b.between(0.8, 1.4), LEAF)


def drum(b: Builder) -> None:
    b.cylinder((0, 0, 0), 0.3, 0.9, BLUE)


def pallet(b: Builder) -> None:
    b.box((0, 0, 0.02), (1.2, 1.0, 0.13), WOOD)
    b.box((0, 0, 0.15), (b.between(0.8, 1.15), b.between(0.8, 0.98), b.between(0.5, 1.4)), CARDBOARD)


def person(b: Builder) -> None:
    shoulders = b.between(1.3, 1.6)
    b.lathe((0, 0, 0), [(0.14, 0), (0.19, 0.9), (0.24, shoulders - 0.1), (0, shoulders)], b.any_colour(), sides=8)
    b.ball((0, 0, shoulders), 0.1, 0.25, CARDBOARD)


def car(b: Builder) -> None:
    """Its length lies along x. One in five is a van."""
    length, colour = b.between(3.9, 4.9), b.any_colour()
    cabin, roof = (0.8, 2.0) if b.chance(0.2) else (0.55, b.between(1.4, 1.65))
    b.box((0, 0, 0.25), (length, 1.8, 0.65), colour)
    b.box((-0.3, 0, 0.9), (length * cabin, 1.6, roof - 0.9), colour)
    for x in (-0.32 * length, 0.32 * length):
        b.box((x, 0, 0), (0.6, 1.84, 0.55), ASPHALT)


def container(b: Builder) -> None:
    for tier in range(b.rng.integers(1, 4)):
        b.box((0, 0, 2.6 * tier), (6.06, 2.44, 2.59), b.any_colour())


def tree(b: Builder) -> None:
    trunk = b.between(2.4, 4.0)
    b.cylinder((0, 0, -0.5), b.between(0.12, 0.3), trunk + 1, EARTH)
    b.ball((0, 0, trunk), b.between(1.3, 2.8), b.between(3, 6), LEAF)


def lamp_post(b: Builder) -> None:
    b.cylinder((0, 0, 0), 0.09, 7.5, STEEL)
    b.box((0, 0.8, 7.4), (0.25, 1.8, 0.14), STEEL)
