"""Convolutions that give the same results as PyTorch's, and learn faster in BF16 on a CPU."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class _Depthwise(torch.autograd.Function):
    """A BF16 depthwise convolution whose backward pass keeps to the shapes oneDNN is quick at."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.stride = stride
        channels, size = len(weight), weight.shape[3]
        return functional.conv2d(features, weight, None, stride, size // 2, groups=channels)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        features, weight = ctx.saved_tensors
        channels, size = len(weight), weight.shape[3]
        # The input's gradient is quick in BF16 only at stride 1.
        kind = torch.bfloat16 if ctx.stride == 1 else torch.float32
        for_features, _, _ = torch.ops.aten.convolution_backward(
            gradient.to(kind),
            torch.empty_like(features, dtype=kind),
            weight.to(kind),
            bias_sizes=None,
            stride=[ctx.stride] * 2,
            padding=[size // 2] * 2,
            dilation=[1, 1],
            transposed=False,
            output_padding=[0, 0],
            groups=channels,
            output_mask=[True, False, False],
        )
        # The kernel's is quick only up to three columns, so it is found in strips.
        padded = functional.pad(features, (size // 2,) * 4)
        strips = []
        for left in range(0, size, 3):
            width = min(3, size - left)
            columns = padded.narrow(3, left, features.shape[3] + width - 1)
            shape = (channels, 1, size, width)
            strip = conv2d_weight(columns, shape, gradient, ctx.stride, groups=channels)  # type: ignore[no-untyped-call]
            strips.append(strip)
        return for_features.bfloat16(), torch.cat(strips, 3), None


class DepthwiseConv(nn.Conv2d):
    """For a square kernel without bias, padded by half its size, as in the MobileNets."""

    def forward(self, input: Tensor) -> Tensor:
        return cast(
            Tensor, _Depthwise.apply(input.bfloat16(), self.weight.bfloat16(), self.stride[0])
        )


class SideConv(nn.Conv2d):
    """As a convolution, one output channel sends back a gradient that is not channels-last."""

    def forward(self, input: Tensor) -> Tensor:
        pixels = functional.linear(input.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias)
        return pixels.view(len(input), 1, *input.shape[2:])
