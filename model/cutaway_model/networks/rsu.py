"""The residual U-block of U2-Net (Qin et al., 2020), at any depth."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cutaway_model.attention import ATTENTION
from cutaway_model.layers import ConvBlock, resize_like


class Stage(NamedTuple):
    """The shape of one RSU. A `flat` one dilates instead of pooling (RSU-4F)."""

    depth: int
    inputs: int
    middle: int
    outputs: int
    flat: bool = False


def halve(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 2, ceil_mode=True)


class RSU(nn.Module):
    """A small U-Net with a residual connection. Child names match published checkpoints.

    `attention` replaces the dilated convolution at the bottom; "plain" keeps it.
    """

    def __init__(self, stage: Stage, attention: str) -> None:
        super().__init__()
        depth, inputs, middle, outputs, self.flat = stage
        self.levels = range(1, depth)
        self.rebnconvin = ConvBlock(inputs, outputs)
        for level in self.levels:
            dilation = 2 ** (level - 1) if self.flat else 1
            outer = outputs if level == 1 else middle
            self.add_module(f"rebnconv{level}", ConvBlock(outer, middle, dilation=dilation))
            self.add_module(f"rebnconv{level}d", ConvBlock(2 * middle, outer, dilation=dilation))
        self.bottom = f"rebnconv{depth}"
        self.add_module(
            self.bottom,
            ConvBlock(middle, middle, dilation=2 ** (depth - 1) if self.flat else 2)
            if attention == "plain"
            else ATTENTION[attention](middle),
        )

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.rebnconvin(features)
        features = residual
        skips = []
        for level in self.levels:
            if level > 1 and not self.flat:
                features = halve(features)
            features = getattr(self, f"rebnconv{level}")(features)
            skips.append(features)
        features = getattr(self, self.bottom)(features)
        for level in reversed(self.levels):
            skip = skips.pop()
            joined = torch.cat([resize_like(features, skip), skip], 1)
            features = getattr(self, f"rebnconv{level}d")(joined)
        return torch.add(features, residual)
