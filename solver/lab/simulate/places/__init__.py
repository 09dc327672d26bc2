"""The catalogue of places. To add one, write a function that builds it and list it here."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from solver.lab.simulate.builder import Builder
from solver.lab.simulate.conditions import SimulationError
from solver.lab.simulate.places import corridors, halls, novel, outdoors, rooms, warehouses
from solver.lab.simulate.world import World, placement

MAP_SHIFT_M = (60.0, 60.0, 3.0)  # at most; a map's origin and axes say nothing about the place


class Place(NamedTuple):
    build: Callable[[Builder], None]
    group: str
    points_per_m2: float
    summary: str
    turned: bool = True  # the map's axes are at a random angle to the walls


WORLDS = {
    "room_tiny": Place(rooms.room_tiny, "standard", 900, "a box room of 3 x 3 m"),
    "room_small": Place(rooms.room_small, "standard", 600, "a furnished room of 6 x 4 m"),
    "room_l": Place(rooms.room_l, "standard", 400, "an L-shaped room"),
    "apartment": Place(rooms.apartment, "standard", 400, "five rooms and a hallway, with thin walls"),
    "office": Place(rooms.office, "standard", 200, "ten equal cells beside an open-plan floor"),
    "lab": Place(rooms.lab, "standard", 300, "rows of benches, with instruments"),
    "corridor_doors": Place(corridors.corridor_doors, "standard", 300, "56 m of closed doors"),
    "corridor_loop": Place(corridors.corridor_loop, "standard", 250, "a ring of four corridors"),
    "corridor_dashed": Place(corridors.corridor_dashed, "standard", 400, "48 m, bare but for dashed lines"),
    "tunnel": Place(corridors.tunnel, "standard", 100, "320 m of curved bore"),
    "street": Place(outdoors.street, "standard", 70, "170 m of terraces, trees and parked cars"),
    "yard": Place(outdoors.yard, "standard", 70, "92 x 68 m of nearly bare ground"),
    "garage": Place(halls.garage, "standard", 120, "a low deck of columns and cars"),
    "atrium": Place(halls.atrium, "standard", 120, "three galleries around a tall void"),
    "sloped_floor": Place(halls.sloped_floor, "standard", 120, "a hall whose floor climbs at 3 to 9%"),
    "warehouse_small": Place(warehouses.warehouse_small, "standard", 130, "34 x 22 m, four racks"),
    "warehouse_wide": Place(warehouses.warehouse_wide, "standard", 90, "96 x 38 m, low racks and block storage"),
    "warehouse_large": Place(warehouses.warehouse_large, "standard", 70, "104 x 66 m, tall racks"),
    "warehouse_dev": Place(warehouses.warehouse_dev, "large", 102, "161 x 98 x 12 m, 9 million points", turned=False),
    "road": Place(outdoors.road, "large", 35, "3 km of winding, rolling country road"),
    "forest": Place(novel.forest, "novel", 60, "conifers and undergrowth on hummocky hills"),
    "cave": Place(novel.cave, "novel", 150, "winding passages of rough rock"),
    "storeys": Place(novel.storeys, "novel", 120, "five equal decks joined by ramps"),
    "twin_rooms": Place(rooms.twin_rooms, "alike", 400, "two rooms that nothing tells apart"),
    "hotel": Place(rooms.hotel, "alike", 400, "six rooms that only a chair tells apart"),
}
GROUPS = {
    group: tuple(name for name, place in WORLDS.items() if place.group == group)
    for group in dict.fromkeys(place.group for place in WORLDS.values())
}


def build_world(name: str, seed: int = 1) -> World:
    """Another seed gives another place of the same kind."""
    if name not in WORLDS:
        raise SimulationError(f"unknown world {name!r}: choose from {', '.join(WORLDS)}")
    place = WORLDS[name]
    rng = np.random.default_rng([crc32(name.encode()), seed])
    x, y, z = rng.uniform(-1, 1, 3) * MAP_SHIFT_M
    T_map_world = placement(x, y, z, rng.uniform(0, 2 * np.pi) if place.turned else 0)
    builder = Builder(rng)
    place.build(builder)
    return replace(builder.world(place.points_per_m2), T_map_world=T_map_world, name=name)
