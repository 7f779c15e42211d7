from copy import deepcopy

import pytest
import torch
from torch import nn

from cutaway_model.training.tuning import tune_for_cpu_bfloat16

LAYERS = {
    "wide": lambda: nn.Conv2d(16, 16, 5, 1, 2, groups=16, bias=False),
    "strided": lambda: nn.Conv2d(16, 16, 3, 2, 1, groups=16, bias=False),
    "wide and strided": lambda: nn.Conv2d(16, 16, 5, 2, 2, groups=16, bias=False),
    "side": lambda: nn.Conv2d(16, 1, 1),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_tuned_layer_keeps_its_output_and_gradients(name):
    torch.manual_seed(0)
    plain = LAYERS[name]().to(memory_format=torch.channels_last)
    tuned = deepcopy(plain)
    tune_for_cpu_bfloat16(tuned)
    assert type(tuned) is not nn.Conv2d

    features = torch.randn(2, 16, 9, 12).to(memory_format=torch.channels_last).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = tuned(features).float(), plain(features).float()
    pull = torch.randn_like(outputs[0])
    got, expected = (
        (output, *torch.autograd.grad(output, [features, *layer.parameters()], pull))
        for output, layer in zip(outputs, (tuned, plain), strict=True)
    )
    torch.testing.assert_close(got, expected, rtol=0.02, atol=0.02)
