import pytest
import safetensors.torch
import torch
from torch import nn

from bench_plugins.networks.linear import Linear


@pytest.mark.parametrize("rows", [1, 32])
def test_it_is_torchs_layer_from_the_same_seed(rows):
    inputs = torch.randn(rows, 5, requires_grad=True)
    torch.manual_seed(0)
    layer = Linear(5, 20)
    torch.manual_seed(0)
    reference = nn.Linear(5, 20)
    actual, expected = layer(inputs), reference(inputs)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        *(
            torch.autograd.grad(y.square().sum(), inputs, retain_graph=True)
            for y in (actual, expected)
        )
    )
    (actual.square() + expected.square()).sum().backward()
    torch.testing.assert_close(layer.weight.grad.T, reference.weight.grad)
    torch.testing.assert_close(layer.bias.grad, reference.bias.grad)


def test_safetensors_restores_it():
    saved, restored, inputs = Linear(5, 20), Linear(5, 20), torch.randn(3, 5)
    restored.load_state_dict(safetensors.torch.load(safetensors.torch.save(saved.state_dict())))
    assert torch.equal(restored(inputs), saved(inputs))
