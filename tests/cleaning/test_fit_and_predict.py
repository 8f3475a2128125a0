import json
import shutil
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from bench.api import Classifier
from bench.data.corpora import load_corpus
from bench_plugins.datasets.mr_llm import MrLlm

RELEASED = Path(__file__).parents[1] / "promises" / "80549cc" / "models"


def test_a_fresh_process_predicts_in_input_order(desk, workspace):
    desk.fit(desk.table(desk.rows(), ("Body", "Team")))
    new = desk.rows(6, seed=1)
    new[2][0] = ""
    desk.table([[text, "other prose here"] for text, _ in new], ("Body", "Subject"), "new.csv")
    process = workspace.start("predict", "model", "new.csv", "--out", "p.csv")
    assert "row 3" in process.communicate()[1]
    lines = desk.read("p.csv")
    assert list(lines[0]) == ["row", "text", "predicted", "confidence", "Subject"]
    assert [(line["row"], line["text"], line["predicted"]) for line in lines] == [
        (str(number), text, text and label) for number, (text, label) in enumerate(new, 1)
    ]
    assert all(0.5 < float(line["confidence"]) <= 1 for line in lines if line["text"])


def test_the_test_score_counts_a_class_that_training_lacks(desk):
    test = [*desk.rows(9, seed=1), ["a lawyer will write", "legal"]]
    result = desk.fit(desk.table(desk.rows()), "--test", desk.table(test, name="test.csv"))
    predicted = [line["predicted"] for line in desk.predict("test.csv", "--label", "label")]
    f1 = f1_score([label for _, label in test], predicted, average="macro")
    assert result.stdout.startswith(f"Accuracy 90.0%, macro-F1 {f1:.1%}, on 10 rows")
    assert desk.result.stdout.startswith(f"Accuracy 90.0%, macro-F1 {f1:.1%}, on 10 rows")
    assert "never saw 'legal'" in result.stderr


def test_labels_to_score_against_are_read_as_the_models_classes_and_kept(desk):
    desk.fit(desk.table(desk.rows()))
    test = [[text, f"**{label}**"] for text, label in desk.rows(9, seed=1)]
    test.append(["a lawyer will write", "I'm sorry, but I can't help."])
    lines = desk.predict(desk.table(test, name="test.csv"), "--label", "label")
    assert desk.result.stdout.startswith("Accuracy 100.0%, macro-F1 100.0%, on 9 rows")
    assert [line["label"] for line in lines] == [label for _, label in test]


def test_a_text_in_the_test_file_is_not_trained_on(desk):
    rows = desk.rows()
    desk.fit(desk.table(rows), "--test", desk.table(rows[:7], name="test.csv"))
    assert json.loads((desk.folder / "model/model.json").read_text())["training"]["rows"] == 53


@pytest.mark.parametrize("name", ["hybrid", "frozen-encoder", "transformer"])
def test_a_saved_model_needs_neither_its_encoder_nor_the_cache(desk, bert, monkeypatch, name):
    shutil.copytree(bert, "encoder")
    rows = [[f"{colour} sky {n}", colour] for n in range(12) for colour in ("red", "green")]
    flags = ["--model", f"{name}:encoder=encoder", "--set", "train.learning_rate=0.01"]
    desk.fit(desk.table(rows), *flags, "--method", "baseline")
    shutil.rmtree("encoder")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(desk.folder / "empty"))
    Path("model").rename("moved")
    assert [line["predicted"] for line in desk.predict("in.csv", model="moved")] == [
        label for _, label in rows
    ]
    assert {path.suffix for path in Path("moved").rglob("*.*")} <= {".json", ".safetensors", ".txt"}


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mappings")
@pytest.mark.parametrize("name", ["hybrid", "frozen-encoder", "transformer", "word-cnn"])
def test_a_model_in_use_maps_no_file_since_windows_could_not_delete_it(desk, bert, name):
    Path("v.txt").write_text("red 1 0\ngreen 0 1\n")
    own = {"vectors": "v.txt"} if name == "word-cnn" else {"settings": [f"model.encoder={bert}"]}
    classifier = Classifier(model=name, method="baseline", threads=1, device="cpu", **own)
    classifier.settings = [*classifier.settings, "train.epochs=1"]
    classifier.fit([f"red {n}" for n in range(20)], ["red", "green"] * 10).predict(["red"])
    assert str(classifier._saved.folder) not in Path("/proc/self/maps").read_text()


def test_bfloat16_is_chosen_where_it_is_fast_and_the_model_moves_elsewhere(desk, bert, monkeypatch):
    def fitted(*flags):
        desk.fit(table, "--model", f"hybrid:encoder={bert}", "--method=baseline", "--force", *flags)
        return json.loads(Path("model/model.json").read_text())["model"]["options"]

    def chances():
        return Classifier.load("model", device="cpu").predict_proba([text for text, _ in rows])

    rows = [[f"{colour} sky {n}", colour] for n in range(10) for colour in ("red", "green")]
    table, has_bfloat16 = desk.table(rows), "torch.cpu._is_avx512_bf16_supported"
    monkeypatch.setattr(has_bfloat16, lambda: False)
    assert fitted()["encoder_precision"] == "float32"
    monkeypatch.setattr(has_bfloat16, lambda: True)
    assert fitted("--set=model.encoder_precision=float32")["encoder_precision"] == "float32"
    assert fitted()["encoder_precision"] == "bfloat16"
    here = chances()
    monkeypatch.setattr(has_bfloat16, lambda: False)
    assert 0 < abs(chances() - here).max() < 0.01
    assert fitted("--set=model.encoder_precision=int8")["encoder_precision"] == "int8"
    monkeypatch.setattr("torch.cpu._is_vnni_supported", lambda: True)
    here = chances()
    monkeypatch.setattr("torch.cpu._is_vnni_supported", lambda: False)
    assert 0 < abs(chances() - here).max() < 0.01


@pytest.mark.parametrize("name", ["word-cnn:filters=8", "word-lstm:hidden=8"])
def test_a_saved_model_knows_the_vectors_of_words_unseen_in_training(desk, name):
    Path("v.txt").write_text("red 1 0 0\ncrimson 1 0 0\ngreen 0 1 0\nlime 0 1 0\nsky 0 0 1\n")
    rows = [[f"{colour} sky {n}", colour] for n in range(20) for colour in ("red", "green")]
    flags = ["--vectors", "v.txt", "--method", "baseline", "--set", "train.epochs=4"]
    desk.fit(desk.table(rows), "--model", name, *flags, "--set", "train.learning_rate=0.02")
    Path("v.txt").unlink()
    Path("new.txt").write_text("text\ncrimson sky 1\nlime sky 1\nred sky 1\ngreen sky 1\n")
    answers = [(line["predicted"], line["confidence"]) for line in desk.predict("new.txt")]
    assert answers[:2] == answers[2:]
    assert [label for label, _ in answers[:2]] == ["red", "green"]


def test_only_a_model_is_replaced_and_only_when_asked(desk):
    file = desk.table(desk.rows())
    desk.fit(file)
    weights = (desk.folder / "model/weights.safetensors").read_bytes()
    assert "--force" in desk.refusal("fit", file, "--out", "model")
    notes = desk.folder / "model/notes.txt"
    notes.write_text("mine")
    assert "notes.txt" in desk.refusal("fit", file, "--out", "model", "--force")
    assert "is a file" in desk.refusal("fit", file, "--out", file, "--force")
    assert (desk.folder / "model/weights.safetensors").read_bytes() == weights
    notes.unlink()
    desk.fit(file, "--force", "--seed", 1)
    assert (desk.folder / "model/weights.safetensors").read_bytes() != weights


def test_a_full_disk_keeps_the_old_model(desk, monkeypatch):
    file = desk.table(desk.rows())
    desk.fit(file)
    before = desk.predict(file)

    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.write_bytes", full)
        message = desk.refusal("fit", file, "--out", "model", "--force", "--seed", 1)
    assert "Cannot write model: No space" in message
    assert desk.predict(file) == before
    assert list(desk.folder.glob(".model*")) == []


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda old: old.replace(b'_version": 1', b'_version": 99'), "Upgrade"),
        ("model.json", lambda old: old.replace(b"n-grams", b"mine"), "--plugin"),
        ("model.json", lambda old: old[:40], "damaged"),
        ("weights.safetensors", lambda old: old[:-1] + b"!", "damaged"),
        ("tokeniser/grams.json", lambda old: b"", "Cannot load"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(desk, name, change, message):
    path = Path(shutil.copytree(RELEASED / "n-grams", "model"), name)
    path.write_bytes(change(path.read_bytes()))
    assert message in desk.refusal("predict", "model", desk.table(desk.rows(3)), "--out", "p.csv")


def test_prediction_holds_only_a_part_of_the_file(desk, monkeypatch):
    monkeypatch.setattr("bench.cleaning.predict.PART_ROWS", 100)

    def peak(rows):
        file = desk.table([["invoice refund", "x" * 2000]] * rows, ("text", "notes"))
        tracemalloc.start()
        try:
            desk.call("predict", RELEASED / "n-grams", file, "--out", "p.csv", "--force")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(8000) < peak(2000) + 3_000_000, "the extra rows are 12 MB"


def test_an_audit_can_be_trained_on_though_its_cells_were_escaped(desk):
    rows = [[f"@shop {text}", label] for text, label in desk.rows(names=("+ve", "-ve"))]
    desk.audit(desk.table(rows))
    result = desk.fit("suspects.csv", "--label=suggested", "--test", desk.table(rows[:6]))
    assert "left out 6 rows" in result.stderr
    assert "Accuracy 100.0%" in result.stdout


def test_a_guessed_header_is_reported_and_can_be_overruled(desk):
    Path("new.txt").write_text("Refund\nmy parcel is late again\nsent a message, text, and mail\n")
    model = RELEASED / "n-grams"
    assert len(desk.predict("new.txt", model=model)) == 3
    assert "If 'Refund' is one, add --header yes" in desk.result.stderr
    assert len(desk.predict("new.txt", "--header", "yes", model=model)) == 2
    Path("one.csv").write_text("T-1,my parcel is late again\n")
    assert desk.predict("one.csv", model=model)[0]["text"] == "my parcel is late again"


def test_a_broken_last_line_leaves_no_partial_output(desk):
    Path("in.jsonl").write_text('{"text": "invoice"}\n' * 3000 + '{"text": ')
    assert "3001" in desk.refusal("predict", RELEASED / "n-grams", "in.jsonl", "--out", "p.csv")
    assert not Path("p.csv").exists()


def test_the_next_fit_tidies_up_after_one_that_was_killed_while_saving(desk, workspace):
    file = desk.table(desk.rows())
    kill = "import os, bench.saved_model.manifest as m; m.list_files = lambda _: os._exit(9)"
    program = [sys.executable, "-c", f"{kill}; from bench.cli.main import main; main()"]
    killed = workspace.start("fit", file, "--out=model", "--model=n-grams", program=program)
    assert (killed.wait(), len(list(desk.folder.glob(".model*")))) == (9, 1)
    desk.fit(file)
    assert list(desk.folder.glob(".model*")) == []


def test_predict_can_abstain_and_give_every_probability(desk):
    desk.fit(desk.table(desk.rows()))
    file = desk.table([["invoice refund charge"], ["zzz"]], ["text"], "new.csv")
    sure, unsure = desk.predict(file, "--min-confidence=0.5", "--probabilities")
    assert (sure["predicted"], unsure["predicted"]) == ("billing", "")
    assert sure["p_billing"] == sure["confidence"]
    chances = [float(unsure[f"p_{name}"]) for name in ("account", "billing", "delivery")]
    assert sum(chances) == pytest.approx(1, abs=1e-3)
    assert "No class for 1 row" in desk.result.stderr


@pytest.mark.parametrize("test_is_noisy", [True, False])
def test_a_test_score_has_an_interval_and_classes_and_doubts_noisy_labels(desk, test_is_noisy):
    rows, test = desk.rows(240), desk.rows(120, seed=1)
    for part in [rows, test][: 1 + test_is_noisy]:
        for index in range(0, len(part), 4):
            part[index][1] = part[index + 1 + index % 8 // 4][1]
    result = desk.fit(desk.table(rows), "--test", desk.table(test, name="test.csv"))
    assert ("look as doubtful" in result.stderr) == test_is_noisy
    if not test_is_noisy:
        assert "95% interval is 96.9% to 100.0%" in result.stdout
        assert "billing 40 100.0% 100.0% 100.0%" in " ".join(result.stdout.split())


def test_a_rare_class_is_not_flagged_and_is_recalled_with_balance(desk):
    topics = ("invoice refund charge card tax receipt", "lawyer court sue claim judge card")
    names = ("billing", "legal")
    rows = desk.rows(600, names, topics)
    file = desk.table([*rows[::2], *rows[1:12:2]])
    assert max(float(line["p_noisy"]) for line in desk.audit(file)) < 0.5
    test = desk.table(desk.rows(60, names, topics, seed=1), name="test.csv")
    plain = desk.fit(file, "--test", test)
    assert "--balance" in plain.stderr
    balanced = desk.fit(file, "--test", test, "--balance", "--force")
    assert "--balance" not in balanced.stderr
    accuracies = [float(result.stdout.split()[1].strip("%,")) for result in (plain, balanced)]
    assert accuracies[0] < 90 < accuracies[1]
    assert Classifier.load("model").class_weight == "balanced"


def test_denoising_costs_a_weak_model_little_where_labels_are_good(needs_data):
    needs_data("mr-llm")
    corpus = load_corpus(MrLlm())
    assert (len(corpus.pool), len(corpus.test)) == (8278, 2000)
    assert (corpus.pool.labels != corpus.truth).mean() == pytest.approx(0.063, abs=0.001)
    train, held = corpus.pool.take(np.arange(1000)), np.arange(1000, 5000)
    ours, plain = (
        Classifier(model="n-grams", method=method, threads=1, device="cpu")
        .fit(train.texts, train.labels)
        .score(corpus.pool.take(held).texts, corpus.truth[held])
        for method in (None, "fine-tune")  # With no verdicts, that is plain training on every row.
    )
    assert ours > plain - 0.01
