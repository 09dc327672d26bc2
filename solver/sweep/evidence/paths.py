"""What each beam's path says of a pose: did it get to its end without crossing a surface?"""

from solver.arrays import Floats
from solver.sweep.alignment.matching import Noise
from solver.sweep.evidence.beams import PLANE, THROUGH, UNSURE, Beams, Verdicts, fit_at
from solver.sweep.kernels.cells import CellTable, find, key_of
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Vector, cell_of, dot, length, minus, plus, position, rotated, row, times, unit
from solver.sweep.maps.patches import FLAT_VOXELS, Surface, height_over, patch_near
from solver.sweep.maps.rays import first_block
from solver.sweep.maps.voxels import nearest_corner

_SPARED_VOXELS = 1.5  # at either end of a beam, where it may touch the surface that it starts or ends on


@inline
def seen_near(seen: CellTable, at: Vector, skipped: int = 0) -> bool:
    """Whether a beam ended within a voxel of this place, which is in voxels in the level frame."""
    x, y, z = cell_of(at)
    for place in range(13 + skipped, 40):  # the middle one first, unless that is skipped
        if find(seen, key_of((x + place % 3 - 1, y + place // 3 % 3 - 1, z + place // 9 % 3 - 1))) >= 0:
            return True
    return False


@inline
def _is_reflection(surface: Surface, crossing: Vector, end: Vector, beam: Vector, noise: Noise) -> bool:
    """Whether the return lies on the map once it is mirrored in the surface that the beam crossed."""
    mirror = patch_near(surface, crossing)
    behind = height_over(mirror, nearest_corner(crossing), end)
    image = times(minus(end, times(mirror.normal, 2 * behind)), surface.voxels.voxel_m)
    blur = Noise(
        noise.range_m, noise.model_m + 2 * mirror.tilt_rad * length(minus(end, crossing)) * surface.voxels.voxel_m, 0.0
    )
    return mirror.solid and mirror.thickness < FLAT_VOXELS and fit_at(surface, surface, image, beam, blur)[0] <= UNSURE


@kernel
def judge_paths(surface: Surface, beams: Beams, poses: Floats, noise: Noise, verdicts: Verdicts, count: int) -> None:
    """Marks which of the first `count` beams pass THROUGH a surface. This costs far more than judging its end."""
    per_m = 1 / surface.voxels.voxel_m
    spared = _SPARED_VOXELS + 3 * noise.range_m * per_m
    margin = (0.03 + surface.noise_m * per_m, 0.0005, spared)
    for k in range(len(poses)):
        for i in range(count):
            start, in_level = row(beams.starts, i), minus(row(beams.ends, i), row(beams.starts, i))
            origin, beam = times(plus(position(poses[k]), rotated(poses[k], start)), per_m), rotated(poses[k], in_level)
            along, target = unit(beam), plus(origin, times(beam, per_m))
            landing = patch_near(surface, target)
            grazing = verdicts.kind[k, i] == PLANE and landing.thickness < FLAT_VOXELS
            # A beam that grazes a plane runs through that plane's own voxels for a long way.
            end = length(beam) * per_m - max(spared, 0.8 / max(abs(dot(landing.normal, along)), 0.02) * grazing)
            distance = spared
            while distance < end:
                distance = first_block(surface, origin, along, distance, end, margin)
                # Where other beams ended, the surface is there, and this one slipped past it or through a gap.
                if distance < end and not seen_near(
                    beams.seen, plus(times(start, per_m), times(unit(in_level), distance + 0.5))
                ):
                    mirrored = _is_reflection(surface, plus(origin, times(along, distance + 0.5)), target, beam, noise)
                    verdicts.kind[k, i] = UNSURE if mirrored and verdicts.kind[k, i] >= UNSURE else THROUGH
                    verdicts.reached[k, i] = distance / (length(beam) * per_m)
                    break
                distance += 1.0
