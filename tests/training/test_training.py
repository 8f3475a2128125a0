import copy
import gc
from types import FunctionType, ModuleType

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bench.api import Corpus, Examples, Method, Objective, Tokens
from bench.core.spec import TrainSettings
from bench.data.corpora import load_corpus
from bench.data.labels import corrupt_labels
from bench.training.cell import EncodedCell, EncodedCorpus
from bench.training.judge import Judge
from bench.training.loop import predict, train_batches
from bench.training.machine import Stopwatch, tuned_for_training
from bench.training.optimiser import Optimiser
from bench.training.training import Training
from bench_plugins.datasets.demo import Demo
from bench_plugins.methods.baseline import Baseline
from bench_plugins.methods.denoising import HardDenoising, SoftDenoising
from bench_plugins.methods.denoising.objective import DenoisingLoss
from bench_plugins.models.n_grams import NGrams
from bench_plugins.models.word_cnn import WordCnn
from bench_plugins.models.word_lstm import WordLstm
from bench_plugins.noises.uniform import Uniform

CNN, LSTM = WordCnn(filters=4, scratch_width=8), WordLstm(hidden=4, scratch_width=8)
# 65 rows leave a last batch of one.
CORPUS = load_corpus(Demo(rows=65))
NOISY = corrupt_labels(Uniform(rate=0.4), CORPUS.pool, 0)
both_models = pytest.mark.parametrize("model", [CNN, LSTM], ids=["cnn", "lstm"])


@pytest.fixture(autouse=True)
def _one_thread():
    with tuned_for_training(1):
        yield


def make_cell(model=CNN, device="cpu", corpus=CORPUS):
    return EncodedCell(EncodedCorpus(corpus, model, None, torch.device(device)), NOISY)


def training(model=CNN, device="cpu", corpus=CORPUS, seed=0, **settings):
    settings = TrainSettings(**{"epochs": 5, "learning_rate": 0.02} | settings)
    return Training(make_cell(model, device, corpus), settings, seed, model.warmup)


def numbers(outcome):
    return outcome.model_dump(exclude={"seconds"})


@both_models
@pytest.mark.parametrize("schedule", ["constant", "linear"])
def test_a_forked_warm_up_gives_exactly_the_unforked_run(model, schedule):
    trunk = training(model, schedule=schedule)
    trunk.train_until(2)
    checkpoint = trunk.checkpoint()
    for method in (HardDenoising(warmup=2), SoftDenoising(warmup=3), Baseline()):
        fork = training(model, schedule=schedule)
        fork.resume(checkpoint)
        unforked = training(model, schedule=schedule).finish(method)
        assert numbers(fork.finish(method)) == numbers(unforked)


@pytest.mark.parametrize(("model", "threads"), [(NGrams(), 1), (CNN, 2)], ids=["light", "heavy"])
def test_only_a_heavy_network_trains_and_predicts_on_several_threads(model, threads):
    run, seen = training(model), set()
    network = run.objective.network
    network.output.register_forward_hook(
        lambda layer, *_: seen.add((layer.training, torch.get_num_threads()))
    )
    with tuned_for_training(2):
        run.finish(Baseline())
        assert torch.get_num_threads() == 2
    assert seen == {(True, threads), (False, threads)}


def test_the_seed_decides_the_run_and_global_state_does_not():
    first = numbers(training().finish(Baseline()))
    state = torch.manual_seed(123).get_state()
    assert numbers(training().finish(Baseline())) == first
    assert torch.equal(torch.get_rng_state(), state)
    assert numbers(training(seed=1).finish(Baseline())) != first


def test_best_is_the_latest_top_validation_epoch_after_the_warm_up():
    class Scripted(Objective):
        def loss(self, batch):
            return Method().loss(self.network(batch.tokens), batch.labels).mean()

        def validation_logits(self, features, logits):
            # One fixed answer: every epoch ties, and the clean head plays no part.
            return torch.eye(6)[[np.bincount(NOISY[65:]).argmin()] * len(logits)]

    class Tied(Method):
        def warmup_epochs(self):
            return 3

        def objective(self, trainer):
            return Scripted(trainer.network)

    outcome = training().finish(Tied())
    assert max(e.validation for e in outcome.curves[:3]) > outcome.curves[-1].validation
    assert outcome.best_epoch == 5


def test_scoring_only_best_and_last_gives_the_figures_of_the_full_curve():
    full, brief = (training(epochs=12, curves=on).finish(Baseline()) for on in (True, False))
    assert full.best_epoch < 12
    assert full.best.accuracy == full.curves[full.best_epoch - 1].test
    assert full.last.accuracy == full.curves[-1].test
    assert (brief.best, brief.last) == (full.best, full.last)
    assert {epoch.test for epoch in brief.curves} == {None}


def reachable(root):
    """Every object that attributes, containers and closures lead to."""
    seen, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType):
            seen[id(item)] = item
            is_function = isinstance(item, FunctionType)
            waiting += (item.__closure__ or ()) if is_function else gc.get_referents(item)
            waiting += [item.base] if isinstance(item, np.ndarray) else []
    return list(seen.values())


def leaks(root):
    clean = CORPUS.pool.labels
    secrets = [part.tolist() for part in (clean, clean[:65], clean[65:], CORPUS.test.labels)]
    test_ids = make_cell().test.ids
    return [
        item
        for item in reachable(root)
        if isinstance(item, Corpus | Examples | Judge)
        or (isinstance(item, np.ndarray | torch.Tensor) and item.tolist() in secrets)
        or (isinstance(item, str) and item in CORPUS.test.texts)
        or (isinstance(item, Tokens) and torch.equal(item.ids, test_ids))
    ]


def test_no_method_can_reach_clean_labels_or_test_rows():
    handed = []

    class Spy(Method):
        def objective(self, trainer):
            handed.append(trainer)
            return super().objective(trainer)

    run = training(epochs=1)
    run.finish(Spy())
    assert handed[0].train.labels.tolist() == NOISY[:65].tolist()
    assert leaks(handed[0]) == []
    assert leaks(run), "the search must find them where they are"


def test_other_clean_and_test_labels_change_nothing_that_is_trained():
    test = Examples(CORPUS.test.texts, CORPUS.test.labels[::-1], CORPUS.test.classes)
    other = Corpus(CORPUS.pool, CORPUS.validation_size, test, CORPUS.pool.labels[::-1])
    first, second = (training(corpus=c).finish(SoftDenoising(warmup=2)) for c in (CORPUS, other))
    assert [e.loss for e in first.curves] == [e.loss for e in second.curves]
    assert first.best.predictions == second.best.predictions
    assert first.best.accuracy != second.best.accuracy


def test_time_in_a_nested_activity_counts_once(monkeypatch):
    ticks = iter([0, 1, 11, 13])
    monkeypatch.setattr(
        "bench.training.machine.time", type("T", (), {"perf_counter": ticks.__next__})
    )
    watch = Stopwatch(torch.device("cpu"))
    with watch.timing("train"), watch.timing("bmm"):
        pass
    assert watch.seconds == {"train": 3, "bmm": 10, "eval": 0}


def joint_epoch(model, device):
    cell = make_cell(model, device)
    network, clean = cell.new_network(), torch.ones(len(cell.train))
    objective = DenoisingLoss(
        network, 6, clean, beta=4, hard=True, with_features=True, head_width=None
    ).to(device)
    optimiser = Optimiser(network, TrainSettings())
    optimiser.include(objective)
    batches = list(cell.train.batches(np.arange(len(cell.train)), 32))
    return lambda: train_batches(objective, optimiser, batches, 1)


@both_models
def test_steps_stay_on_the_device_and_never_read_from_it(model):
    # A meta tensor has no values, so any read by the host would raise.
    class Placement(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args, kwargs=None):
            tensors = [t for t in tree_leaves(args) if isinstance(t, torch.Tensor) and t.dim()]
            assert len({tensor.device for tensor in tensors}) <= 1, operation
            return operation(*args, **kwargs or {})

    epoch = joint_epoch(model, "meta")
    with Placement():
        assert epoch().device.type == "meta"


@pytest.mark.gpu
@both_models
def test_steps_on_a_gpu_never_wait_for_it(model):
    epoch = joint_epoch(model, "cuda")
    epoch()
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = epoch()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.gpu
@both_models
def test_a_forked_run_on_a_gpu_learns(model):
    trunk = training(model, "cuda:0", epochs=15)
    trunk.train_until(2)
    fork = training(model, "cuda:0", epochs=15)
    fork.resume(trunk.checkpoint())
    curves = fork.finish(SoftDenoising(warmup=2)).curves
    assert curves[-1].loss < curves[2].loss


def test_exactly_the_declared_clean_rows_decide_best_and_no_method_can_reach_them():
    class Spy(Method):
        def objective(self, trainer):
            assert leaks(trainer) == []
            assert trainer.validation.labels.tolist() == NOISY[65:].tolist()
            return super().objective(trainer)

    settings = TrainSettings(epochs=8, learning_rate=0.05)
    run = Training(make_cell(), settings, 0, 2, clean_rows=7)
    outcome = run.finish(Spy())
    scores = [epoch.deciding for epoch in outcome.curves]
    assert outcome.best_epoch == 8 - np.argmax(scores[::-1])
    plain = Training(make_cell(), settings, 0, 2).finish(Spy())
    assert [e.loss for e in outcome.curves] == [e.loss for e in plain.curves]

    # A row counts if giving it a class that does not exist, in place of the predicted, costs.
    cell, counted = make_cell(), []
    judge = Training(cell, settings, 0, 2, clean_rows=7)._judge
    predicted = predict(run.objective.network, cell.validation.tokens).argmax(-1).numpy()
    for row in range(len(predicted)):
        cell.true_validation = np.where(np.arange(len(predicted)) == row, -1, predicted)
        judge.score_epoch(run.objective, row + 1, 0)
        counted.append(judge.curves[-1].deciding)
    assert sorted(counted) == [100 * 6 / 7] * 7 + [100] * (len(predicted) - 7)


def test_weight_decay_is_decoupled_from_the_gradient():
    layer = torch.nn.Linear(3, 2)
    before = layer.weight.detach().clone()
    optimiser = Optimiser(layer, TrainSettings(learning_rate=0.1, weight_decay=0.5))
    optimiser.step(0 * layer.weight.sum(), 0.5)
    torch.testing.assert_close(layer.weight.detach(), 0.95 * before)


@pytest.mark.parametrize("decay", [0, 0.1])
def test_the_optimiser_is_torchs_and_skips_what_has_no_gradient(decay):
    layers = torch.nn.ModuleList(torch.nn.Linear(3, 2) for _ in range(2))
    twins = copy.deepcopy(layers)
    ours = Optimiser(layers, TrainSettings(learning_rate=0.1, weight_decay=decay))
    theirs = torch.optim.AdamW(twins.parameters(), 0.1, weight_decay=decay, foreach=False)
    for used, inputs in zip([0, 1, 0, 0, 1], torch.randn(5, 4, 3), strict=True):
        ours.step(layers[used](inputs).square().sum(), 0.5)
        twins[used](inputs).square().sum().backward()
        theirs.step()
        theirs.zero_grad()
    torch.testing.assert_close(layers.state_dict(), twins.state_dict())
