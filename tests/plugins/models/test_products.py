import copy

import pytest
import torch

from bench_plugins.model_parts import products

LAYOUTS = {
    "by rows": lambda matrix: matrix,
    "by columns": lambda matrix: matrix.T.contiguous().T,
    "with gaps": lambda matrix: torch.stack([matrix, matrix], 1)[:, 0],
}


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("rows", [0, 1, 33])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_onednn_gives_torchs_product(monkeypatch, layout, rows):
    monkeypatch.setattr(products, "MKL_IS_SLOW", True)
    left, right, bias = torch.randn(rows, 7), torch.randn(7, 5), torch.randn(5)
    laid_out = [LAYOUTS[layout](matrix) for matrix in (left, right)]
    torch.testing.assert_close(products.product(*laid_out), left @ right)
    torch.testing.assert_close(products.product(*laid_out, bias), left @ right + bias)


def test_spare_rows_leave_few_shapes_and_waste_little(monkeypatch):
    padded = {rows: rows + products.spare_rows(rows, torch.bfloat16) for rows in range(256, 16384)}
    assert len(set(padded.values())) < 100
    assert all(rows <= full < 1.07 * rows for rows, full in padded.items())
    monkeypatch.setattr(products, "MKL_IS_SLOW", False)
    assert products.spare_rows(257, torch.float32) == 0


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(7,), (1, 7), (16, 7), (3, 11, 7)])
@torch.no_grad()
def test_a_layer_with_a_frozen_layout_computes_the_same(monkeypatch, shape, dtype, bias):
    monkeypatch.setattr(products, "MKL_IS_SLOW", torch.backends.mkldnn.is_available())
    layer, inputs = torch.nn.Linear(7, 5, bias).to(dtype), torch.randn(*shape, 2)[..., 0].to(dtype)
    expected = layer(inputs)
    products.freeze_layout(layer, 32)
    for each in (layer, copy.deepcopy(layer)):
        torch.testing.assert_close(each(inputs), expected)
