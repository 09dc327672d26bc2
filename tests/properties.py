"""What the property tests share."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32)


def unpacked(words):
    """One more axis, with the 32 bits of each word, lowest first."""
    return (words[..., None] >> np.arange(32, dtype=np.uint32) & 1).astype(bool)


def packed(flags):
    return np.packbits(flags, axis=-1, bitorder="little").view(np.uint32)[..., 0]


def direction(rng, *shape):
    vectors = rng.normal(size=(*shape, 3))
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def plane_points(rng, normal, count, half_width_m, noise_m):
    """A square around the origin."""
    axes = np.linalg.svd(normal[None])[2][1:]
    return rng.uniform(-half_width_m, half_width_m, (count, 2)) @ axes + rng.normal(0, noise_m, (count, 1)) * normal
