import json

SLEEPY = """
class Sleepy(Method):
    name = "sleepy"

    def loss(self, logits, labels):
        time.sleep(0.1)
        return super().loss(logits, labels)
"""
SMALL = ["speed", "--rows=32", "--repeats=1", "--model=word-cnn:filters=4"]


def test_the_rate_is_what_a_step_of_known_length_allows(workspace):
    args = [*workspace.plugin(SLEEPY), "--method=sleepy", "--method=dn-soft", "--format=json"]
    report = json.loads(workspace.bench(*SMALL, *args).stdout)
    sleepy, denoising = report["timings"]
    assert 10 < sleepy["examples_per_second"] <= 32 / 0.1
    assert sleepy["mixture_seconds"] is None
    assert denoising["mixture_seconds"] > 0
    assert report["peak_memory_bytes"] > 50e6


def test_the_table_has_a_row_per_model_and_method(workspace):
    output = workspace.bench(*SMALL).stdout
    assert output.count("word-cnn(filters=4)") == 2
    assert "Peak memory" in output
