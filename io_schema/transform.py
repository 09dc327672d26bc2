"""The field type of a rigid transform."""

from typing import Annotated

from pydantic import AfterValidator

RIGID_TOLERANCE = 0.02  # lets a rotation typed with two decimals pass, and no scaled or reordered matrix

Vector3 = tuple[float, float, float]
Row4 = tuple[float, float, float, float]
Matrix4 = tuple[Row4, Row4, Row4, Row4]


def check_rigid(matrix: Matrix4) -> Matrix4:
    # Plain floats: this runs for every scan, and NumPy's call overhead is ten times the arithmetic.
    (a, b, c, _), (d, e, f, _), (g, h, i, _), (x, y, z, w) = matrix
    if max(abs(x), abs(y), abs(z), abs(w - 1)) > RIGID_TOLERANCE:
        raise ValueError("expected a last row of 0 0 0 1; is the matrix transposed?")
    lengths = (a * a + b * b + c * c - 1, d * d + e * e + f * f - 1, g * g + h * h + i * i - 1)
    angles = (a * d + b * e + c * f, a * g + b * h + c * i, d * g + e * h + f * i)
    if max(map(abs, lengths + angles)) > RIGID_TOLERANCE:
        raise ValueError("expected a rotation in the top left 3 x 3, but its rows are not orthonormal")
    if a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0:
        raise ValueError("expected a rotation in the top left 3 x 3, but it is a mirror image")
    return matrix


Transform = Annotated[Matrix4, AfterValidator(check_rigid)]
