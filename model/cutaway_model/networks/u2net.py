"""U2-Net (Qin et al., 2020) in both sizes. With SCCA in its RSUs it is SCCA-U2Net."""

import torch
from torch import Tensor, nn

from cutaway_model.layers import resize_like
from cutaway_model.networks.rsu import RSU, Stage, halve

FULL = {
    "stage1": Stage(7, 3, 32, 64),
    "stage2": Stage(6, 64, 32, 128),
    "stage3": Stage(5, 128, 64, 256),
    "stage4": Stage(4, 256, 128, 512),
    "stage5": Stage(4, 512, 256, 512, flat=True),
    "stage6": Stage(4, 512, 256, 512, flat=True),
    "stage5d": Stage(4, 1024, 256, 512, flat=True),
    "stage4d": Stage(4, 1024, 128, 256),
    "stage3d": Stage(5, 512, 64, 128),
    "stage2d": Stage(6, 256, 32, 64),
    "stage1d": Stage(7, 128, 16, 64),
}
SMALL = {
    name: stage._replace(
        inputs=128 if name.endswith("d") else min(stage.inputs, 64), middle=16, outputs=64
    )
    for name, stage in FULL.items()
}


class U2Net(nn.Module):
    """A U of RSUs whose six side outputs are fused. Child names match published checkpoints."""

    def __init__(self, stages: dict[str, Stage], attention: str) -> None:
        super().__init__()
        for name, stage in stages.items():
            self.add_module(name, RSU(stage, attention))
        for level in range(1, 7):
            source = stages[f"stage{level}d" if level < 6 else "stage6"]
            self.add_module(f"side{level}", nn.Conv2d(source.outputs, 1, 3, padding=1))
        self.outconv = nn.Conv2d(6, 1, 1)

    def forward(self, photos: Tensor) -> list[Tensor]:
        skips = [self.get_submodule("stage1")(photos)]
        for level in range(2, 7):
            skips.append(self.get_submodule(f"stage{level}")(halve(skips[-1])))
        features, sides = skips.pop(), list[Tensor]()
        for level in range(6, 0, -1):
            if level < 6:
                skip = skips.pop()
                joined = torch.cat([resize_like(features, skip), skip], 1)
                features = self.get_submodule(f"stage{level}d")(joined)
            sides.insert(0, resize_like(self.get_submodule(f"side{level}")(features), photos))
        return [self.outconv(torch.cat(sides, 1)), *sides]
