from bench.grid.expand import expand
from bench.grid.request import Request

RELABELLED = """
from bench_plugins.datasets.demo import Demo

class Relabelled(Demo):
    name = "relabelled"
    shift: int = 0

    def load(self, files):
        corpus = super().load(files)
        shifted = (corpus.test.labels + self.shift) % 6
        test = Examples(corpus.test.texts, shifted, corpus.test.classes)
        truth = (corpus.pool.labels + self.shift) % 6
        return Corpus(corpus.pool, corpus.validation_size, test, truth)

class Signed(Method):
    name = "signed"
    search_space = {"sign": (-1, 1, 0)}
    sign: int = -1

    def loss(self, logits, labels):
        return self.sign * super().loss(logits, labels)
"""


def test_the_choice_is_made_on_noisy_validation_whatever_the_test_and_clean_labels(workspace):
    args = [*workspace.plugin(RELABELLED), "--dataset=relabelled:rows=300:shift=0,1", "--tune"]
    args += ["--method=signed", "--set=train.epochs=6"]
    true, shifted = workspace.runs(*args)
    assert true["options"]["method"] == shifted["options"]["method"] == {"sign": 1}
    assert true["tuning"] == {"chosen": {"sign": 1}, "tried": 3, "skipped": 0}
    on_shifted = [r for key, r in workspace.numbers().items() if "shift=1" in key]
    assert max(r["best"]["accuracy"] for r in on_shifted) > shifted["best"] + 1
    assert "sign=1" in workspace.run(*args).stdout


def test_the_papers_search_space_is_15_settings_per_method():
    assert len(expand(Request("table2", tune=True)).candidates) == 620


def test_warm_ups_as_long_as_the_run_are_skipped_and_said_to_be(workspace):
    args = ["--method=dn-hard:beta=4", "--set=train.epochs=10", "--tune"]
    (run,) = workspace.runs(*args)
    assert run["tuning"] == {"chosen": {"warmup": 6}, "tried": 1, "skipped": 2}
    assert "skipped" in workspace.run(*args).stdout


def test_tuning_with_no_usable_setting_is_refused(workspace):
    assert "leaves none" in workspace.refusal("--method=dn-hard", "--tune")
