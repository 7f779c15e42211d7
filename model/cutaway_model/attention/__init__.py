"""The blocks that can sit at the bottom of an RSU, by name, with the paper's section 4.2 settings.

Each takes a channel count and keeps its input's shape. The tenth, "plain", is the RSU's own dilated
convolution.
"""

from collections.abc import Callable
from functools import partial

from timm.layers.cbam import CbamModule
from timm.layers.global_context import GlobalContext
from timm.layers.non_local_attn import NonLocalAttn
from timm.layers.selective_kernel import SelectiveKernel
from timm.layers.squeeze_excite import SEModule
from torch import nn

from cutaway_model.attention.coordinate import SCCA, CoordinateAttention
from cutaway_model.attention.pyramid import PyramidNonLocal
from cutaway_model.attention.triplet import TripletAttention

ATTENTION: dict[str, Callable[[int], nn.Module]] = {
    "ca": CoordinateAttention,
    "scca": SCCA,
    "cbam": partial(CbamModule, rd_ratio=1 / 16, spatial_kernel_size=7),
    "senet": partial(SEModule, rd_ratio=1 / 2),
    "triplet": TripletAttention,
    "gcb": partial(GlobalContext, fuse_add=True, fuse_scale=False, rd_ratio=1 / 4),
    "sknet": partial(SelectiveKernel, split_input=False),
    "nlb": partial(NonLocalAttn, rd_ratio=1 / 2),
    "apnb": PyramidNonLocal,
}
