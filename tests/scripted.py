"""A method that does what each sweep tells it, and data folders for it, to test the runner apart from any localizer.

Run as a script, this is the `solver` command with `--method scripted` added.
"""

import json
import subprocess
import sys
import threading
from dataclasses import replace
from enum import IntEnum

import numpy as np

from io_schema.clouds import write_cloud
from solver.errors import BudgetError, ScanError
from solver.result import Evidence, Hypothesis, Measured, Result, Status
from solver.runner.methods import METHODS, Listing

UTM_M = np.array([512_345.6789, 5_432_109.8765, 123.4567])
MAP_POINTS = np.arange(30, dtype=np.float32).reshape(10, 3)
TIES = 700
CALIBRATION = {"T_base_lidar": np.eye(4).tolist(), "gravity_in_base": [0, 0, -9.81]}


class Order(IntEnum):
    ANSWER = 0
    HANG = 1
    REFUSE = 2
    CRASH = 3
    TIE = 4
    GO_ON = 5


def true_pose(number):
    c, s = np.cos(0.7 * number), np.sin(0.7 * number)
    pose = np.eye(4)
    pose[:2, :2] = np.float32([[c, -s], [s, c]])
    pose[:3, 3] = UTM_M + number
    return pose


class Scripted:
    bytes_per_worker = 100_000_000

    def __init__(self, points, up, memory_budget_bytes):
        if up is not None and up[2] == -1:  # the order to hang while preparing the map
            print("preparing", flush=True)
            threading.Event().wait()
        if memory_budget_bytes < self.bytes_per_worker:
            raise BudgetError("too little", self.bytes_per_worker)
        self.constants = {
            "points": Measured(sum(map(len, points)), "", "in the map"),
            "up": Measured((0.0, 0.0, 1.0) if up is None else tuple(up), "", "the map's up"),
            "budget": Measured(memory_budget_bytes, "bytes", "for the map"),
            "origin": Measured(tuple(UTM_M), "m", "of the map"),
        }

    def locate(self, scan, *, time_limit_s=None, trace=None):
        number, order, _ = scan.points[0]
        if order == Order.HANG:
            threading.Event().wait()
        if order == Order.REFUSE:
            raise ScanError("too few returns")
        if order == Order.CRASH:
            raise ZeroDivisionError("a fault of the method")
        guesses = tuple(Hypothesis(true_pose(int(number) + 50 * k), p) for k, p in enumerate((0.5, 0.2, 0.1, 0.05)))
        reason = "with a camera" if scan.camera else "without a camera"
        if order == Order.TIE:
            guesses = tuple(Hypothesis(true_pose(k), 1 / TIES) for k in range(TIES))
        evidence = Evidence(*np.float32([0.5, 0.25, 0.125, 0.125, 12, 0.0625]), np.bool_(order == Order.TIE))
        return Result(Status.AMBIGUOUS, guesses, reason, np.eye(6) * 1e-6, False, {"search": 0.25}, evidence)


def locate_start(method, steps, time_limit_s=None):
    """Draws steps until one gives an order other than GO_ON, and tells in its reason all that it was given."""
    seen = []
    for scan in steps:
        odometry = None if scan.T_odom_base is None else scan.T_odom_base[0, 3]
        seen.append([len(scan.points), odometry, scan.gravity_in_base is not None, scan.camera is not None])
        if len(scan.points) and scan.points[0, 1] != Order.GO_ON:
            return replace(method.locate(scan), reason=json.dumps(seen)), len(seen) - 1
    raise ScanError("no step tells")


def write_drive(folder, number=0, steps=5, telling=2, **calibration):
    """Half a metre a step. Step `telling` is the first to give an answer."""
    for step in range(steps):
        (folder / f"steps/{step:03}").mkdir(parents=True)
        order = Order.GO_ON if step < telling else Order.ANSWER
        write_cloud(folder / f"steps/{step:03}/lidar.pcd", np.float32([[number, order, 1]] * 20))
    (folder / "odometry.txt").write_text("".join(f"1 0 0 {step / 2} 0 1 0 0 0 0 1 0\n" for step in range(steps)))
    (folder / "imu.csv").write_text("t_rel,ax,ay,az,gx,gy,gz\n0.000,0,0,9.81,0,0,0\n0.005,0.1,0,9.8,0,0,0.01\n")
    (folder / "calib.json").write_text(json.dumps(CALIBRATION | calibration))
    (folder / "meta.json").write_text(json.dumps({"scenario_id": folder.name, "track": "B", "world_id": "w"}))
    return folder


def write_scenario(folder, number=0, order=Order.ANSWER, **calibration):
    folder.mkdir(parents=True, exist_ok=True)
    write_cloud(folder / "lidar.pcd", np.float32([[number, order, 1]] * 20))
    (folder / "calib.json").write_text(json.dumps(CALIBRATION | calibration))
    (folder / "meta.json").write_text(json.dumps({"scenario_id": folder.name, "track": "A", "world_id": "w"}))
    return folder


def write_data(folder, count=4, scenarios="scenarios", truth="gt.txt", write=write_scenario):
    (folder / "map").mkdir(parents=True, exist_ok=True)
    write_cloud(folder / "map/prior_map.pcd", MAP_POINTS)
    for number in range(count):
        write(folder / scenarios / f"{number:06}", number)
    (folder / truth).parent.mkdir(parents=True, exist_ok=True)
    rows = (" ".join([f"{n:06}", *map(repr, true_pose(n)[:3].ravel().tolist())]) + "\n" for n in range(count))
    (folder / truth).write_text("".join(rows))
    return folder


def command_line(*arguments):
    return [sys.executable, __file__, *map(str, arguments), "--method", "scripted"]


def start_process(*arguments):
    return subprocess.Popen(command_line(*arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


LISTING = Listing("scripted", "Scripted", drive_module="scripted")

if __name__ == "__main__":
    from solver.cli import main

    METHODS["scripted"] = LISTING
    main()
