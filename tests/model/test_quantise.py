import numpy as np
import openvino
import pytest
from openvino import opset13 as ops
from skimage import data

from cutaway_model.preprocess import stretch
from cutaway_model.runtimes.quantise import CONVOLUTION, MATMUL, quantise_linear_layers


def one_layer(weights):
    """A linear layer on each row of a 16x16 photo."""
    photo = ops.parameter([1, 16, 16, 3], np.uint8)
    tokens = ops.reshape(ops.convert(photo, np.float32), [1, 16, 48], False)
    return openvino.Model([ops.matmul(tokens, ops.constant(weights), False, True)], [photo])


# MATMUL's own limit is exact only on the processors that it is chosen for.
@pytest.mark.parametrize(
    "kernel", [MATMUL._replace(largest_weight=63), CONVOLUTION], ids=["matmul", "convolution"]
)
def test_an_int8_layer_stays_near_the_original_even_at_its_largest_sums(kernel):
    weights = np.random.default_rng(0).uniform(-1, 1, (32, 48)).astype(np.float32)
    weights[0] = 1
    model = one_layer(weights)
    quantise_linear_layers(model, kernel)
    assert "FakeQuantize" in {node.get_type_name() for node in model.get_ops()}

    run = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    for photo in stretch(data.astronaut(), 16), np.full((16, 16, 3), 255, np.uint8):
        expected = photo.reshape(16, 48) @ weights.T
        np.testing.assert_allclose(run(photo[None])[0][0], expected, atol=0.01 * expected.max())
