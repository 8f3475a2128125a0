"""Frozen vectors from tiny random encoders, against transformers' own states."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from torch.nn.functional import layer_norm, normalize

from bench.api import BenchError, Corpus, Examples
from bench.cleaning.recipe import DEFAULTS
from bench.training.cell import EncodedCorpus
from bench.training.machine import tuned_for_training
from bench_plugins.model_parts.sentence_vectors import (
    AllLayerVectors,
    SentenceVectors,
    equal_lengths,
)
from bench_plugins.models.frozen_encoder import FrozenEncoder
from bench_plugins.models.hybrid import Hybrid

TEXTS = ["red sky", "green " * 20, "", "Blue", "what 猫", "red sky", "sky [SEP] red"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    with tuned_for_training(1):
        yield


@pytest.fixture(scope="module")
def encoder(bert, tmp_path_factory):
    """Three layers, with no weight left at 0 or 1."""
    folder = tmp_path_factory.mktemp("encoder")
    changes = {"num_hidden_layers": 3, "intermediate_size": 24}
    torch.manual_seed(0)
    model = transformers.BertModel(transformers.AutoConfig.from_pretrained(bert, **changes))
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(bert).save_pretrained(folder)
    return folder


@pytest.fixture
def folder(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "encoder")


@torch.no_grad()
def states(folder, texts=TEXTS, **options):
    """For each text: (layers, tokens, width)."""
    model = transformers.AutoModel.from_pretrained(folder, use_kernels=False)
    split = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = (split(text, return_tensors="pt", **options) for text in texts)
    return [torch.cat(model(**one, output_hidden_states=True).hidden_states) for one in inputs]


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def declare(folder, pooling, **later):
    """As sentence-transformers saves a model. `later` gives modules their config and weights."""
    modules = [{"name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}]
    pooling = {"word_embedding_dimension": 16} | pooling
    for index, (kind, (config, weights)) in enumerate({"Pooling": (pooling, {}), **later}.items()):
        place = folder / f"{index + 1}_{kind}"
        modules.append(
            {"name": place.name, "path": place.name, "type": f"sentence_transformers.models.{kind}"}
        )
        write(place / "config.json", config)
        if weights:
            safetensors.torch.save_file(weights, place / "model.safetensors")
    write(folder / "modules.json", modules)


def dense(matrix, bias):
    config = {"in_features": matrix.shape[1], "out_features": len(matrix)}
    return config, {"linear.weight": matrix, "linear.bias": bias}


def check(folder, expected, texts=TEXTS):
    found = FrozenEncoder(encoder=str(folder)).tokeniser([], None)(texts).vectors()
    torch.testing.assert_close(found, normalize(torch.stack(expected)))


@pytest.mark.parametrize("threads", [1, 2])
def test_all_layers_are_those_of_each_text_encoded_alone(encoder, threads):
    expected = [
        normalize(torch.stack([p for h in s.split(2) for p in (h.mean((0, 1)), h[:, 0].mean(0))]))
        for s in states(encoder)
    ]
    sentences = AllLayerVectors(encoder, 128)
    with tuned_for_training(threads):
        np.testing.assert_allclose(
            sentences(TEXTS), torch.stack(expected).flatten(1) / 2, atol=1e-5
        )
        assert torch.get_num_threads() == threads


def test_batches_hold_each_text_once_and_are_neither_padded_nor_huge():
    lengths = np.random.default_rng(0).choice([1, 7, 30, 900], 300)
    batches = equal_lengths(lengths, 100)
    assert sorted(np.concatenate(batches)) == [*range(300)]
    assert all(len({*lengths[rows]}) == 1 and lengths[rows[1:]].sum() < 100 for rows in batches)


@pytest.mark.parametrize("low", ["bfloat16", "int8"])
def test_a_low_precision_is_close_and_cached_apart(encoder, low):
    exact, rounded = (
        SentenceVectors(encoder, 128, precision=precision)(TEXTS) for precision in ("float32", low)
    )
    assert abs(exact - rounded).max() > 1e-5
    assert (exact * rounded).sum(axis=1).min() > 0.999


def test_int8_is_refused_on_a_gpu(bert):
    with pytest.raises(BenchError, match="int8 runs on a CPU alone"):
        SentenceVectors(bert, 128, device="cuda", precision="int8")


@pytest.mark.parametrize(
    ("options", "device", "has_bfloat16", "has_int8", "expected"),
    [
        ({}, "cpu", True, True, "bfloat16"),
        ({}, "cpu", False, True, "int8"),
        ({"encoder": DEFAULTS["model"]["other"].partition("=")[2]}, "cpu", False, True, "int8"),
        ({"encoder": "FacebookAI/roberta-base"}, "cpu", False, True, None),
        ({}, "cpu", False, False, None),
        ({}, "cuda", True, True, None),
    ],
)
def test_the_precision_that_is_chosen(
    monkeypatch, options, device, has_bfloat16, has_int8, expected
):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: has_bfloat16)
    monkeypatch.setattr("torch.cpu._is_vnni_supported", lambda: has_int8)
    model = Hybrid(**options).with_tokeniser_device(device)
    assert model.fastest_options().get("encoder_precision") == expected


def test_a_text_is_encoded_once_for_each_encoder_and_limit(folder, monkeypatch):
    asked, compute = [], SentenceVectors._compute
    monkeypatch.setattr(SentenceVectors, "_compute", lambda s, t: asked.append(t) or compute(s, t))
    Hybrid(encoder=str(folder)).tokeniser(["red", "sky", "red"], None)(["sky", "blue", "red"])
    Hybrid(encoder=str(folder), max_tokens=8).tokeniser(["red"], None)
    (folder / "config.json").write_text((folder / "config.json").read_text() + "\n")
    Hybrid(encoder=str(folder)).tokeniser(["red"], None)
    assert asked == [["red", "sky"], ["blue"], ["red"], ["red"]]


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode": "lasttoken"}, lambda t: t[-1]),
        ({"pooling_mode": "weightedmean"}, lambda t: sum(n * x for n, x in enumerate(t, 1))),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda t: torch.cat([t.amax(0), t.mean(0)]),
        ),
        (
            {"pooling_mode": ["mean_sqrt_len_tokens", "cls"]},
            lambda t: torch.cat([t.sum(0) / len(t) ** 0.5, t[0]]),
        ),
    ],
)
def test_tokens_are_pooled_as_declared(folder, config, pool):
    declare(folder, config)
    check(folder, [pool(layers[-1]) for layers in states(folder)])


def test_later_modules_run_in_their_order(folder):
    matrix, bias, gain = torch.randn(5, 16), torch.randn(5), torch.randn(5)
    declare(
        folder,
        {},
        Normalize=({}, {}),
        Dense=dense(matrix, bias),
        LayerNorm=({"dimension": 5}, {"norm.weight": gain, "norm.bias": bias}),
    )
    means = normalize(torch.stack([layers[-1].mean(0) for layers in states(folder)]))
    check(folder, [*layer_norm((means @ matrix.T + bias).tanh(), [5], gain, bias)])


@pytest.mark.parametrize(("include_prompt", "skipped"), [(True, 0), (False, 3)])
def test_the_default_prompt_and_the_length_limit_count(folder, include_prompt, skipped):
    declare(folder, {"pooling_mode": "mean", "include_prompt": include_prompt})
    prompts = {"prompts": {"query": "blue sky ", "other": "red "}, "default_prompt_name": "query"}
    write(folder / "config_sentence_transformers.json", prompts)
    write(folder / "sentence_bert_config.json", {"max_seq_length": 7})
    prompted = states(folder, [f"blue sky {t}" for t in TEXTS], truncation=True, max_length=7)
    check(folder, [layers[-1, skipped:].mean(0) for layers in prompted])


def test_the_declared_length_is_the_limit(folder):
    declare(folder, {})
    write(folder / "sentence_bert_config.json", {"max_seq_length": 7})
    with pytest.raises(BenchError, match="at most 7 tokens"):
        FrozenEncoder(encoder=str(folder), max_tokens=8).fetch()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("1_Pooling/config.json", "cls", "median", "median"),
        ("modules.json", "sentence_transformers.models.Dense", "their.Dense", "third-party code"),
        ("modules.json", "2_Dense", "dense", "not a numbered subfolder"),
    ],
)
def test_modules_that_cannot_be_followed_are_refused(folder, file, old, new, cause):
    declare(folder, {"pooling_mode": "cls"}, Dense=dense(torch.eye(16), torch.zeros(16)))
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    with pytest.raises(BenchError, match=cause):
        FrozenEncoder(encoder=str(folder)).tokeniser([], None)(TEXTS)


def test_a_modules_pickled_weights_are_not_read(folder):
    config, weights = dense(torch.eye(16), torch.zeros(16))
    declare(folder, {}, Dense=(config, {}))
    torch.save(weights, folder / "2_Dense/pytorch_model.bin")
    with pytest.raises(BenchError, match="2_Dense are a pickle"):
        FrozenEncoder(encoder=str(folder)).tokeniser([], None)(TEXTS)


def test_a_saved_model_keeps_the_pooling_that_it_was_trained_with(folder, tmp_path):
    model, saved = FrozenEncoder(encoder=str(folder)), tmp_path / "saved"
    mean = model.tokeniser([], None)(TEXTS).vectors()
    declare(folder, {"pooling_mode": "cls"}, Dense=dense(torch.randn(5, 16), torch.zeros(5)))
    model.save_tokeniser(tokeniser := model.tokeniser([], None), [], saved)
    torch.testing.assert_close(
        model.load_tokeniser(saved, None)(TEXTS).table, tokeniser(TEXTS).table
    )
    # Format 1 has the encoder's top folder, `modules.json` included, and nothing else.
    (saved / "pooling.txt").unlink()
    shutil.rmtree(saved / "encoder/1_Pooling")
    torch.testing.assert_close(model.load_tokeniser(saved, None)(TEXTS).vectors(), mean)


def encoded(model, device):
    examples = Examples(TEXTS, np.arange(len(TEXTS)) % 2, "ab")
    return EncodedCorpus(Corpus(examples, 0, examples), model, None, torch.device(device))


@pytest.mark.parametrize("kind", [FrozenEncoder, Hybrid])
def test_every_step_of_encoding_is_on_the_chosen_device(folder, kind):
    declare(folder, {"pooling_mode": "weightedmean"}, Dense=dense(torch.eye(16), torch.zeros(16)))
    # This device holds no values, so all goes well until the vectors are fetched from it.
    with pytest.raises(NotImplementedError, match="Cannot copy out of meta tensor"):
        encoded(kind(encoder=str(folder)), "meta")


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [FrozenEncoder, Hybrid])
def test_a_gpu_encodes_and_agrees_with_the_cpu(encoder, kind):
    sentences = encoded(kind(encoder=str(encoder)), "cuda").tokeniser.sentences
    assert next(sentences._encoder.parameters()).is_cuda
    on_cpu = type(sentences)(encoder, 128, cached=False)
    np.testing.assert_allclose(sentences(TEXTS), on_cpu(TEXTS), atol=1e-4)
