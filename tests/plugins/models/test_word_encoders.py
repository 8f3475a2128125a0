"""Both encoders, on each of their paths, against torch's layers run on one text at a time."""

import copy
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from bench.api import Tokens
from bench_plugins.model_parts import products
from bench_plugins.models.word_cnn.convolution import MaxConvolution
from bench_plugins.models.word_lstm.recurrence import MaxBiLstm

WIDTH = 7
MIXED = [4, 1, 9, 2, 5, 3, 9, 6]


def convolve_alone(module, text):
    peaks = []
    for weight, bias in zip(module.weights, module.bias.chunk(len(module.weights)), strict=True):
        filters, width, _ = weight.shape
        filled = functional.pad(text, (0, 0, 0, max(width - len(text), 0)))
        weights = {"weight": weight.transpose(1, 2), "bias": bias}
        responses = torch.func.functional_call(nn.Conv1d(WIDTH, filters, width), weights, filled.T)
        peaks.append(responses.relu().max(1).values)
    return torch.cat(peaks)


def recur_alone(module, text):
    return module.lstm(text)[0].max(0).values


def reference(module, vectors, tokens):
    alone = convolve_alone if isinstance(module, MaxConvolution) else recur_alone
    return torch.stack([alone(module, text) for text in vectors.split(tokens.lengths.tolist())])


def batch(lengths, dtype=torch.float32):
    tokens = Tokens.pack([0] * length for length in lengths)
    return torch.randn(sum(lengths), WIDTH, dtype=dtype), tokens


def gradients(output, module, vectors):
    """Of a fixed random projection with zeros in it, as dropout would leave."""
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).relu()
    inputs = [*module.parameters(), *([vectors] if vectors.requires_grad else [])]
    return torch.autograd.grad((output * weights.to(output)).sum(), inputs, retain_graph=True)


@pytest.fixture(params=["cnn", "lstm"])
def module(request):
    torch.manual_seed(0)
    if request.param == "cnn":
        return MaxConvolution(WIDTH, filters=11)
    return MaxBiLstm(WIDTH, hidden=5, dropout=0)


@pytest.fixture(params=["mkl", "onednn", "accelerator"])
def encode(request, module, monkeypatch):
    if request.param == "onednn" and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    if request.param != "accelerator":
        monkeypatch.setattr(products, "MKL_IS_SLOW", request.param == "onednn")
        return module
    return module.padded if isinstance(module, MaxConvolution) else module.packed


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("lengths", [MIXED, [6, 6, 6], [8], [1], [1, 1], [2, 40, 1]], ids=str)
def test_outputs_and_gradients_match_torch(module, encode, lengths, dtype, trainable):
    module.to(dtype)
    vectors, tokens = batch(lengths, dtype)
    vectors.requires_grad_(trainable)
    actual, expected = encode(vectors, tokens), reference(module, vectors, tokens)
    assert actual.shape == (len(lengths), module.width)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        gradients(actual, module, vectors), gradients(expected, module, vectors)
    )


@pytest.mark.parametrize("hidden", [1, 16, 37, 150])
def test_any_width_of_state_matches_torch_in_float64(hidden):
    torch.manual_seed(0)
    module = MaxBiLstm(WIDTH, hidden, dropout=0)
    vectors, tokens = batch(MIXED * 2 + [3])
    exact = copy.deepcopy(module).double()
    actual, expected = module(vectors, tokens), reference(exact, vectors.double(), tokens)
    torch.testing.assert_close(
        (actual, gradients(actual, module, vectors)),
        (expected, gradients(expected, exact, vectors)),
        check_dtype=False,
        rtol=1e-5,
        atol=1e-5,
    )


def test_gates_are_as_exact_as_float32_from_zero_to_saturation():
    module = MaxBiLstm(1, hidden=1, layers=1)
    for name, parameter in module.named_parameters():
        nn.init.constant_(parameter, "weight_ih" in name)
    inputs = torch.cat([torch.linspace(-25, 25, 20_001), torch.tensor([-1e30, 1e30])])[:, None]
    x = inputs.double()
    expected = x.sigmoid() * (x.sigmoid() * x.tanh()).tanh()
    actual = module(inputs, Tokens.pack([[0]] * len(inputs)))
    assert (actual - expected).abs().max() < 5e-7


@pytest.mark.parametrize("place", [0, 3])
def test_a_nan_reaches_the_output_of_its_own_text(module, place):
    vectors, tokens = batch([7, 6])
    vectors[place] = torch.nan
    assert module(vectors, tokens).isnan().all(1).tolist() == [True, False]


def test_vectors_that_do_not_fit_are_refused(module):
    vectors, tokens = batch(MIXED)
    for wrong in (vectors[:-3], vectors[:, :-1], vectors.repeat(1, 2)):
        with pytest.raises((IndexError, RuntimeError)):
            module(wrong, tokens)


def test_filters_in_another_layout_get_the_same_gradients():
    module, (vectors, tokens) = MaxConvolution(WIDTH, filters=11), batch(MIXED)
    expected = gradients(module(vectors.requires_grad_(), tokens), module, vectors)
    for weight in module.weights:
        weight.data = weight.data.mT.contiguous().mT
    torch.testing.assert_close(gradients(module(vectors, tokens), module, vectors), expected)


def test_a_kept_kernel_is_compiled_again_once_a_helper_changes(workspace):
    imports = "from bench_plugins.model_parts.kernels import helper, kernel\n"
    caller = "from part import f\n@kernel('i8,')\ndef g(x): return f(x)\n"
    workspace.write("own/whole.py", imports + caller)
    code = "from whole import g; print(g(1), len(g.stats.cache_hits))"
    answers = []
    for factor in (2, 2, 30):
        workspace.write("own/part.py", f"{imports}@helper\ndef f(x): return {factor} * x\n")
        process = workspace.start(code, program=[sys.executable, "-c"], cwd="own")
        answers.append(process.communicate()[0].strip())
    assert answers == ["2 0", "2 1", "30 0"]


def test_kernels_run_where_nothing_can_be_cached(workspace):
    code = (
        "import numpy; from bench_plugins.model_parts.pooling import max_by_text as pool;"
        "print(pool(numpy.eye(2, dtype='f'), numpy.array([2]))[1], pool.stats.cache_path)"
    )
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    process = workspace.start(code, program=[sys.executable, "-c"], **nowhere)
    assert process.communicate()[0].strip() == "[[0 1]] None"


def test_a_text_does_not_depend_on_its_batch_mates(encode):
    vectors, tokens = batch(MIXED)
    alone = [
        encode(text, tokens.take(np.array([row]))) for row, text in enumerate(vectors.split(MIXED))
    ]
    torch.testing.assert_close(encode(vectors, tokens), torch.cat(alone))


def test_equal_windows_are_counted_once(module, encode):
    vectors, tokens = batch([9, 7])
    vectors[:9] = vectors[0]
    torch.testing.assert_close(
        gradients(encode(vectors, tokens), module, vectors),
        gradients(reference(module, vectors, tokens), module, vectors),
    )


def test_two_calls_share_a_backward_pass_that_can_be_repeated(module):
    first, second = batch(MIXED), batch(MIXED[::-1])
    actual = module(*first) * module(*second)
    expected = gradients(reference(module, *first) * reference(module, *second), module, first[0])
    for _ in range(2):
        torch.testing.assert_close(gradients(actual, module, first[0]), expected)


def test_a_gradient_of_zero_gives_zeros(module):
    (module(*batch(MIXED)) * 0).sum().backward()
    assert not any(parameter.grad.any() for parameter in module.parameters())


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_scoring_a_large_batch_matches_training(module, mode):
    vectors, tokens = batch(MIXED * 32)
    expected = module(vectors, tokens)
    with mode():
        torch.testing.assert_close(module.eval()(vectors, tokens), expected)


def test_a_copy_is_independent_and_restored_by_safetensors(module):
    inputs = batch(MIXED)
    expected = module(*inputs)
    twin = copy.deepcopy(module)
    for parameter in twin.parameters():
        nn.init.normal_(parameter)
    assert not torch.allclose(twin(*inputs), expected)
    twin.load_state_dict(safetensors.torch.load(safetensors.torch.save(module.state_dict())))
    assert torch.equal(twin(*inputs), expected)


def test_nothing_is_read_back_from_the_device(module):
    # A meta tensor has no values, so reading one raises.
    vectors, tokens = batch(MIXED)
    output = module.to("meta")(vectors.to("meta").requires_grad_(), tokens.to("meta"))
    output.sum().backward()
    assert output.is_meta
    assert output.shape == (len(MIXED), module.width)
    assert all(parameter.grad.is_meta for parameter in module.parameters())


@pytest.mark.gpu
def test_a_gpu_matches_the_cpu(module):
    vectors, tokens = batch(MIXED)
    expected = module(vectors, tokens)
    twin = copy.deepcopy(module).cuda()
    actual = twin(vectors.cuda(), tokens.to("cuda"))
    torch.testing.assert_close(
        (actual, gradients(actual, twin, vectors)),
        (expected, gradients(expected, module, vectors)),
        check_device=False,
    )


def test_filters_start_as_those_of_conv1d():
    torch.manual_seed(0)
    module = MaxConvolution(WIDTH, filters=4, widths=(2, 3))
    torch.manual_seed(0)
    layers = [nn.Conv1d(WIDTH, 4, width) for width in (2, 3)]
    for weight, layer in zip(module.weights, layers, strict=True):
        assert torch.equal(weight.transpose(1, 2), layer.weight)
    assert torch.equal(module.bias, torch.cat([layer.bias for layer in layers]))


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("training", [False, True])
def test_lstm_dropout_falls_between_layers_in_training_only(layers, training):
    # At rate 1 dropout is not random, so the two can be compared exactly.
    module = MaxBiLstm(WIDTH, hidden=5, layers=layers, dropout=1).train(training)
    inputs = batch(MIXED)
    torch.testing.assert_close(module(*inputs), reference(module, *inputs))


def test_under_autocast_both_stay_near_float32(module):
    module.float()
    vectors, tokens = batch(MIXED, torch.float32)
    expected = module(vectors.requires_grad_(), tokens)
    with torch.autocast("cpu", torch.bfloat16):
        actual = module(vectors, tokens)
    assert not torch.equal(actual, expected)
    torch.testing.assert_close(actual, expected, atol=0.02, rtol=0)
    # Rounding can hand a near tie to another window, which changes that filter's whole gradient.
    ours, exact = (gradients(output, module, vectors)[:-1] for output in (actual, expected))
    rows = [row for pair in zip(ours, exact, strict=True) for row in zip(*pair, strict=True)]
    assert np.mean([(a - b).norm() <= 0.1 * b.norm() + 0.01 for a, b in rows]) > 0.9
