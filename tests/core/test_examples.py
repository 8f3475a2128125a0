import pandas as pd

from bench.api import Corpus, Examples


def test_the_columns_of_a_shuffled_frame_stay_paired():
    frame = pd.DataFrame({"text": list("0120120120"), "label": [0, 1, 2] * 3 + [0]})
    frame = frame.sample(frac=1, random_state=0)
    examples = Examples(frame["text"], frame["label"], ["a", "b", "c"])
    corpus = Corpus.split(examples, examples, 2, true_labels=frame["label"])
    assert [*map(int, corpus.pool.texts)] == corpus.pool.labels.tolist() == corpus.truth.tolist()
