"""Changes that make training faster on a CPU and leave the mathematics alone."""

from functools import partial

import torch
from timm.layers.attention import Attention
from timm.optim import muon
from torch import nn

from cutaway_model.allocator import tune_allocator
from cutaway_model.training.bfloat16_layers import DepthwiseConv, SideConv


def tune_for_cpu() -> None:
    # Keep freed activations in the heap, or every step pays to fault their pages in again.
    tune_allocator(keep_blocks_under=2**31 - 1, keep_free=2**31 - 1)
    if not has_fast_bfloat16(torch.device("cpu")):
        # timm's Muon has no setting for its BF16 products, which take ten times as long emulated.
        muon.zeropower_via_newtonschulz = partial(
            muon.zeropower_via_newtonschulz, dtype=torch.float32
        )


def tune_for_cpu_bfloat16(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, Attention):
            # PyTorch's fused CPU attention is slower in BF16 than three plain operations.
            module.fused_attn = False  # type: ignore[misc]
        elif (
            type(module) is nn.Conv2d
            and module.groups > 1
            and (module.stride != (1, 1) or module.kernel_size != (3, 3))
        ):
            module.__class__ = DepthwiseConv
        elif type(module) is nn.Conv2d and (module.out_channels, *module.kernel_size) == (1, 1, 1):
            module.__class__ = SideConv


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in BF16. Emulating it is slower than staying in FP32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
