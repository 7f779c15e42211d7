"""The two small pieces that every network here is made of."""

from torch import Tensor, nn
from torch.nn import functional


class ConvBlock(nn.Module):
    """Convolution, batch norm and ReLU. Attribute names match published U2-Net checkpoints."""

    def __init__(
        self, inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.conv_s1 = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation)
        self.bn_s1 = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.bn_s1(self.conv_s1(features)), inplace=True)


def resize_like(features: Tensor, other: Tensor) -> Tensor:
    """Stretch `features` (N, C, h, w) to the height and width of `other`."""
    if features.shape[2:] == other.shape[2:]:
        return features
    return functional.interpolate(features, other.shape[2:], mode="bilinear")
