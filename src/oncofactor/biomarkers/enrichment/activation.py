"""Whether genes moved the way that a regulator or pathway would move them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from oncofactor.arrays import Floats

STATE_Z = 2.0
STATE_GENES = 4


class Activation(NamedTuple):
    """For each set: z with and without bias correction, NaN with no signed gene, and the number of those genes."""

    z: Floats
    z_raw: Floats
    signed: Floats


def bias(up_minus_down: Floats | float, total: Floats | float) -> Floats:
    """(up - down) / (up + down), and 0 where there is neither."""
    return np.asarray(up_minus_down / np.maximum(total, 1))


def activation(net: Floats, signed: Floats, chance: Floats, weights: tuple[Floats, Floats] | None = None) -> Activation:
    """Kramer's activation z, from the consistent less the inconsistent of `signed` genes, and its mean by `chance`.

    With weighted genes, `net` is weighted too, and `weights` holds the sums of their sizes and of their squares.
    """
    with np.errstate(invalid="ignore"):
        norm = np.sqrt(signed if weights is None else weights[1])
        z_raw = net / norm
        return Activation(z_raw - (chance * norm if weights is None else chance * weights[0] / norm), z_raw, signed)


def states(z: Floats, signed: Floats) -> pa.Array:
    """The state, activated or inhibited, where |z| is at least 2 on at least 4 genes, else empty."""
    called = (np.abs(z) >= STATE_Z) & (signed >= STATE_GENES)
    return pa.array(["", "activated", "inhibited"]).take(called * (1 + (z < 0)))
