"""What every runtime offers."""

from collections.abc import Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from cutaway_model.preprocess import Pixels
from cutaway_model.spec import Strict

Probabilities = NDArray[np.float32]


class ModelInfo(Strict):
    """What is really running."""

    sha256: str
    input_size: int
    resampling: Literal["average", "lanczos"] = "average"
    device: str
    device_name: str
    runtime: str
    precision: str


class Runtime(Protocol):
    info: ModelInfo

    def predict(self, photos: Sequence[Pixels]) -> Sequence[Probabilities]:
        """Map RGB squares (size, size, 3) to (size, size) maps.

        One thread may call it at a time.
        """
