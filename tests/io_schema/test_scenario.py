"""A scenario's folder becomes a `Scan`."""

import json
import struct
import zlib
from functools import partial

import numpy as np
import pytest
from PIL import Image
from scripted import write_scenario

from io_schema.clouds import write_cloud
from io_schema.errors import InputError
from io_schema.layout import find_scenarios
from solver.runner.loading import load_scan
from solver.scan import BeamPattern

UPSIDE_DOWN = [[1, 0, 0, 0.3], [0, -1, 0, 0], [0, 0, -1, 1.2], [0, 0, 0, 1]]
LIDAR = {
    "beams": 32,
    "horizontal_samples": 1800,
    "vertical_min_deg": -15,
    "vertical_max_deg": 45,
    "range_min_m": 0.5,
    "range_max_m": 70,
}
CAMERA_INFO = {"width": 8, "height": 6, "K": [4, 0, 4, 0, 4, 3, 0, 0, 1], "distortion": [0.1, 0, 0, 0, 0]}


@pytest.fixture
def folder(tmp_path):
    write_scenario(tmp_path, T_base_lidar=UPSIDE_DOWN, T_base_camera=np.eye(4).tolist(), lidar=LIDAR, unknown=1)
    (tmp_path / "camera_info.json").write_text(json.dumps(CAMERA_INFO))
    Image.new("L", (8, 6), 77).save(tmp_path / "camera.png")
    return tmp_path


def change(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_field_arrives(folder, encoding):
    for path in folder.glob("*.json"):
        path.write_text(path.read_text(), encoding)
    scan = load_scan(folder)
    assert scan.T_base_lidar.tolist() == UPSIDE_DOWN
    assert scan.gravity_in_base.tolist() == [0, 0, -9.81]
    assert scan.pattern == BeamPattern(32, 1800, -15, 45, 0.5, 70)
    assert (scan.camera.K[1, 2], scan.camera.distortion[0]) == (3, 0.1)
    assert np.array_equal(scan.camera.load_image(), np.full((6, 8, 3), 77))


@pytest.mark.parametrize("gravity", [None, [0, 0, 0]])
def test_gravity_and_the_beam_pattern_may_be_unknown(folder, gravity):
    change(folder / "calib.json", gravity_in_base=gravity, lidar={"range_max_m": 40})
    scan = load_scan(folder)
    assert scan.gravity_in_base is None
    assert scan.pattern is None


def test_the_frame_is_decoded_only_when_asked_for(folder):
    scan = load_scan(folder)
    Image.new("L", (8, 6), 200).save(folder / "camera.png")
    assert scan.camera.load_image().min() == 200


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "camera.png").rename(f / "camera.heic"), "camera.heic: expected one of the suffixes"),
        (lambda f: (f / "camera.png").write_bytes((f / "camera.png").read_bytes()[:45]), "not a readable image"),
        (lambda f: Image.new("RGB", (4, 3)).save(f / "camera.png"), "expected 8 x 6 pixels"),
        (lambda f: (f / "camera_info.json").write_text("{"), "not valid JSON"),
        (lambda f: (f / "camera_info.json").rename(f / "camera_info.yaml"), "only camera_info.json is read"),
        (lambda f: change(f / "camera_info.json", K=[0] * 9), "positive focal lengths"),
        (lambda f: change(f / "camera_info.json", distortion_model="omni"), "not 'omni'"),
        (lambda f: change(f / "camera_info.json", distortion=[0.1] * 12), "12 coefficients"),
        (lambda f: change(f / "calib.json", T_base_camera="none"), "T_base_camera"),
        (lambda f: change(f / "calib.json", T_base_camera=None), "no T_base_camera"),
    ],
)
def test_a_bad_camera_costs_only_the_camera_and_is_named(folder, damage, cause):
    damage(folder)
    camera = load_scan(folder, warn=(warnings := []).append).camera
    assert camera is None or camera.load_image() is None
    (warning,) = warnings
    assert cause in warning


RAMP = np.linspace(0, 1, 48).reshape(6, 8)


def deep_colour_png(values):
    """Pillow cannot write one."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + np.repeat(row, 3).astype(">u2").tobytes() for row in values)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 6, 16, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("camera.png", Image.fromarray((RAMP * 65535).astype(np.uint16)).save),
        ("camera.png", Image.fromarray((RAMP * 4095).astype(np.uint16)).save),
        ("camera.png", lambda path: path.write_bytes(deep_colour_png(RAMP * 65535))),
        ("camera.png", lambda path: path.write_bytes(deep_colour_png(RAMP * 1023))),
        ("camera.png", Image.fromarray((RAMP * 255).astype(np.uint8)).convert("RGBA").save),
        ("Camera.JPG", partial(Image.fromarray((RAMP * 255).astype(np.uint8)).save, quality=100)),
        ("camera.pgm", Image.fromarray((RAMP * 65535).astype(np.uint16)).save),
        ("camera.tiff", Image.fromarray(RAMP.astype(np.float32)).save),
    ],
)
def test_a_frame_of_any_depth_or_format_keeps_its_ramp(folder, name, save):
    (folder / "camera.png").unlink()
    save(folder / name)
    pixels = load_scan(folder).camera.load_image()
    assert pixels.dtype == np.uint8
    np.testing.assert_allclose(pixels, np.dstack([255 * RAMP] * 3), atol=2)


@pytest.mark.parametrize(
    ("fields", "model", "distortion"),
    [
        (
            {"D": [1, 2, 3, 4, 5, 6, 7, 8], "distortion_model": "rational_polynomial"},
            "rational_polynomial",
            range(1, 9),
        ),
        ({"d": [1, 2, 3, 4], "distortion_model": "equidistant"}, "equidistant", range(1, 5)),
        ({"dist_coeffs": [[1, 2, 3, 4, 5]]}, "plumb_bob", range(1, 6)),
        ({"D": [], "distortion_model": ""}, "plumb_bob", []),
    ],
)
def test_the_lens_arrives_under_the_names_of_ros_and_opencv(folder, fields, model, distortion):
    info = {"width": 8, "height": 6, "k": [[4, 0, 4], [0, 4, 3], [0, 0, 1]]}
    (folder / "camera_info.json").write_text(json.dumps(info | fields))
    camera = load_scan(folder).camera
    assert (camera.K[1, 2], camera.distortion_model, camera.distortion.tolist()) == (3, model, list(distortion))


OPTICAL = [[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]
FORWARD = [[1, 0, 0, 0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("fields", "expected", "warned"),
    [
        ({"T_base_camera": FORWARD}, FORWARD, False),
        ({"T_base_camera": OPTICAL}, FORWARD, True),
        ({"T_base_camera": OPTICAL, "camera_axes": "optical"}, FORWARD, False),
        ({"T_base_camera": OPTICAL, "camera_axes": "body"}, OPTICAL, False),
        ({"T_base_camera": OPTICAL, "gravity_in_base": [0, 0, 9.81]}, OPTICAL, True),
    ],
)
def test_an_optical_transform_is_recognised_and_a_guess_is_named(folder, fields, expected, warned):
    change(folder / "calib.json", **fields)
    assert load_scan(folder, warn=(warnings := []).append).camera.T_base_camera.tolist() == expected
    assert len(warnings) == warned


def test_the_beam_pattern_needs_no_least_range(folder):
    change(folder / "calib.json", lidar=LIDAR | {"range_min_m": None})
    assert load_scan(folder).pattern == BeamPattern(32, 1800, -15, 45, 0, 70)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"T_base_lidar": np.transpose(UPSIDE_DOWN).tolist()}, "T_base_lidar: .*transposed"),
        ({"T_base_lidar": np.diag([1, 1, -1, 1]).tolist()}, "T_base_lidar: .*mirror"),
        ({"T_base_lidar": np.diag([2, 2, 2, 1]).tolist()}, "T_base_lidar: .*orthonormal"),
        ({"gravity_in_base": [0, "down", 1]}, r"gravity_in_base\[1\]: .*number.*'down'"),
        ({"lidar": LIDAR | {"beams": 0}}, "lidar.beams: .*greater than 0"),
        ({"lidar": LIDAR | {"range_min_m": 80}}, "lidar: expected range_min_m to be at most range_max_m"),
    ],
)
def test_an_error_names_the_file_the_field_and_what_was_expected(folder, fields, message):
    change(folder / "calib.json", **fields)
    with pytest.raises(InputError, match=f"calib.json: {message}"):
        load_scan(folder)


def test_the_sweep_may_have_another_format_but_not_two(folder):
    (folder / "lidar.pcd").unlink()
    write_cloud(folder / "lidar.ply", np.ones((5, 3)))
    assert load_scan(folder).points.shape == (5, 3)
    np.save(folder / "lidar.npy", np.ones((6, 3)))
    with pytest.raises(InputError, match="keep one"):
        load_scan(folder)


def test_scenarios_are_found_among_clutter(tmp_path):
    for name in ("B", "A"):
        write_scenario(tmp_path / name)
    for name in (".ipynb_checkpoints", "__MACOSX"):
        (tmp_path / name).mkdir()
    (tmp_path / "meta.json").write_text("{}")
    assert [scenario.id for scenario in find_scenarios(tmp_path)] == ["A", "B"]
    assert [scenario.id for scenario in find_scenarios(tmp_path / "B")] == ["B"]
