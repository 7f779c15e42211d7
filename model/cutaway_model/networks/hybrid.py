"""The SCCA-U2Net decoder on a pretrained encoder: the `best` and `fast` networks.

It departs from U2-Net's decoder to save work: skips are projected and added, not concatenated, and
the stride-2 level is one convolution, not an RSU.
"""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from cutaway_model.layers import ConvBlock, resize_like
from cutaway_model.networks.encoders import Encoder
from cutaway_model.networks.rsu import RSU, Stage

# Coarsest first.
DINO_STAGES = (Stage(4, 128, 64, 128), Stage(4, 48, 32, 48), Stage(4, 32, 16, 32))
MOBILENET_V3_STAGES = (
    Stage(3, 128, 64, 128),
    Stage(4, 64, 48, 64),
    Stage(4, 48, 32, 48),
    Stage(3, 16, 16, 16),
)
MOBILENET_V4_STAGES = (
    Stage(3, 128, 64, 128),
    Stage(4, 96, 48, 96),
    Stage(4, 48, 32, 48),
    Stage(4, 32, 16, 32),
)
DETAIL_CHANNELS = 16


class HybridNet(nn.Module):
    def __init__(self, encoder: Encoder, stages: Sequence[Stage], attention: str) -> None:
        super().__init__()
        self.encoder = encoder
        widths = [stage.outputs for stage in stages] + [DETAIL_CHANNELS]
        self.skips = nn.ModuleList(
            ConvBlock(channels, width, kernel=1)
            for channels, width in zip(reversed(encoder.channels), widths, strict=True)
        )
        self.lifts = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in pairwise(widths))
        self.stages = nn.ModuleList(RSU(stage, attention) for stage in stages)
        self.stages.append(ConvBlock(DETAIL_CHANNELS, DETAIL_CHANNELS))
        self.sides = nn.ModuleList(nn.Conv2d(width, 1, 1) for width in widths)

    def forward(self, photos: Tensor) -> list[Tensor]:
        maps = self.encoder(photos)[::-1]
        features = self.stages[0](self.skips[0](maps[0]))
        sides = [self.sides[0](features)]
        for level in range(1, len(maps)):
            skip = self.skips[level](maps[level])
            features = self.stages[level](skip + resize_like(self.lifts[level - 1](features), skip))
            sides.append(self.sides[level](features))
        # The finest level only corrects the one above it.
        detail = sides.pop()
        return [resize_like(detail + resize_like(sides[-1], detail), photos), *sides]
