import copy

import pytest
import torch

from bench_plugins.model_parts.quantised import quantise_layer

pytestmark = pytest.mark.usefixtures("without_gradients")


@pytest.fixture
def without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def rounded(rows):
    scales = rows.abs().amax(dim=-1, keepdim=True) / 127
    return (rows / scales).round() * scales


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("shape", [(70,), (1, 70), (3, 11, 70), (40, 1)])
def test_it_is_the_product_of_the_rounded_rows(shape, bias):
    layer, inputs = torch.nn.Linear(shape[-1], 37, bias), torch.randn(*shape, 2)[..., 0]
    expected = torch.nn.functional.linear(rounded(inputs), rounded(layer.weight), layer.bias)
    quantise_layer(layer)
    for each in (layer, copy.deepcopy(layer)):
        torch.testing.assert_close(each(inputs), expected)


def test_no_row_depends_on_the_others_and_nan_is_kept():
    layer, inputs = torch.nn.Linear(70, 5), torch.randn(4, 70)
    inputs[1], inputs[2, 3], inputs[3, 3] = 0, -1e6, torch.nan
    quantise_layer(layer)
    outputs = layer(inputs)
    assert torch.equal(outputs[0], layer(inputs[0]))
    assert torch.equal(outputs[1], layer.bias)
    assert outputs[3].isnan().all()
