"""The JSON files in a scenario's folder."""

from typing import Annotated, Literal, Self

from pydantic import AliasChoices, Field, field_validator, model_validator

from io_schema.files import Model
from io_schema.transform import Transform, Vector3

LIDAR_FILE = "lidar.pcd"
CALIBRATION_FILE = "calib.json"
META_FILE = "meta.json"
CAMERA_INFO_FILE = "camera_info.json"
IMAGE_FILE = "camera.png"
STEPS_FOLDER = "steps"
ODOMETRY_FILE = "odometry.txt"
IMU_FILE = "imu.csv"
DRIVE_FILES = (STEPS_FOLDER, ODOMETRY_FILE, IMU_FILE)
SCENARIO_FILES = (LIDAR_FILE, CALIBRATION_FILE, META_FILE, CAMERA_INFO_FILE, IMAGE_FILE, *DRIVE_FILES)

Track = Literal["A", "B"]  # one sweep, or a drive
TRACKS: tuple[Track, ...] = ("A", "B")
DISTORTION_NAMES = ("distortion", "D", "d", "distortion_coefficients", "dist_coeffs", "distCoeffs")
Elevation = Annotated[float, Field(ge=-90, le=90)]


class LidarSpec(Model):
    """A sensor with no regular grid of beams leaves out what does not apply."""

    beams: Annotated[int, Field(gt=0, le=4096)] | None = None
    horizontal_samples: Annotated[int, Field(gt=0, le=65536)] | None = None
    vertical_min_deg: Elevation | None = None
    vertical_max_deg: Elevation | None = None
    range_min_m: Annotated[float, Field(ge=0)] | None = None
    range_max_m: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for name, low, high in (
            ("vertical_{}_deg", self.vertical_min_deg, self.vertical_max_deg),
            ("range_{}_m", self.range_min_m, self.range_max_m),
        ):
            if low is not None and high is not None and low > high:
                raise ValueError(f"expected {name.format('min')} to be at most {name.format('max')}")
        return self


class CameraSpec(Model):
    width_px: int = Field(gt=0)
    height_px: int = Field(gt=0)
    hfov_deg: float = Field(gt=0, lt=180)


class LidarCalibration(Model):
    """What `calib.json` says of the LiDAR."""

    T_base_lidar: Transform
    gravity_in_base: Vector3 | None = None
    lidar: LidarSpec | None = None


class CameraCalibration(Model):
    """What `calib.json` says of the camera."""

    T_base_camera: Transform | None = None
    camera_axes: Literal["body", "optical"] | None = None  # of that transform; if absent, told by which axis is upright
    camera: CameraSpec | None = None


class Calibration(LidarCalibration, CameraCalibration):
    """`calib.json`. Its halves are read apart, so that a fault in the camera's fields costs only the camera."""


class CameraInfo(Model):
    """`camera_info.json`, with the organizers' names or those of ROS's `CameraInfo`."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    K: tuple[float, ...] = Field(min_length=9, max_length=9, validation_alias=AliasChoices("K", "k"))  # row by row
    distortion: tuple[float, ...] = Field(default=(), validation_alias=AliasChoices(*DISTORTION_NAMES))
    distortion_model: str = "plumb_bob"

    @field_validator("K", "distortion", mode="before")
    @classmethod
    def _flatten(cls, value: object) -> object:
        """OpenCV's arrays have rows, and ROS's calibration files keep the numbers under `data`."""
        value = value.get("data", value) if isinstance(value, dict) else value
        if isinstance(value, list) and all(isinstance(row, list) for row in value):
            return [number for row in value for number in row]
        return value

    @field_validator("K")
    @classmethod
    def _check_pinhole(cls, K: tuple[float, ...]) -> tuple[float, ...]:
        if min(K[0], K[4]) <= 0 or K[6:] != (0, 0, 1):
            raise ValueError("expected fx 0 cx 0 fy cy 0 0 1, with positive focal lengths")
        return K


class ScenarioMeta(Model):
    """`meta.json`. A scenario's id is its folder's name, whatever this file says."""

    scenario_id: str | None = None
    track: str | None = "A"
    world_id: str | None = None
