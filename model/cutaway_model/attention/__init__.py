"""The blocks that can sit at the bottom of an RSU, by name. Each keeps its input's shape."""

from collections.abc import Callable

from torch import nn

from cutaway_model.attention.coordinate import SCCA, CoordinateAttention

ATTENTION: dict[str, Callable[[int], nn.Module]] = {"scca": SCCA, "ca": CoordinateAttention}
