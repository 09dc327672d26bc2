"""Simulated places with ground truth. Scans are cast against triangles, and the map is sampled from them separately.

simulation = Simulation(build_world("garage", seed=1), seed=1, conditions=["blocked"])
points = simulation.map_points()
sample = simulation.sample(0)  # sample.scan, sample.T_map_base
for sample in simulation.drive(100): ...
write_folder(simulation, Path("garage"), count=20)
"""

from solver.lab.simulate.bag import write_drive
from solver.lab.simulate.conditions import CONDITIONS, SimulationError
from solver.lab.simulate.folder import write_folder, write_track_b
from solver.lab.simulate.mesh import load_world
from solver.lab.simulate.places import GROUPS, WORLDS, build_world
from solver.lab.simulate.simulation import Drive, Sample, Simulation
from solver.lab.simulate.world import World

__all__ = [
    "CONDITIONS",
    "GROUPS",
    "WORLDS",
    "Drive",
    "Sample",
    "Simulation",
    "SimulationError",
    "World",
    "build_world",
    "load_world",
    "write_drive",
    "write_folder",
    "write_track_b",
]
