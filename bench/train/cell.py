"""A corpus with its noisy labels, tokenised and on the training device."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from bench.core.examples import Corpus
from bench.core.model import Model, WordVectors
from bench.train.loop import Split


class EncodedCorpus:
    """The tokens of a corpus, which all its noises and seeds share."""

    def __init__(
        self, corpus: Corpus, model: Model, vectors: WordVectors | None, device: torch.device
    ) -> None:
        texts, size = corpus.pool.texts, corpus.train_size
        tokeniser = model.tokeniser(texts[:size], vectors)
        self.corpus = corpus
        self.tokeniser = tokeniser
        self.device = device
        self.new_network = partial(model.network, tokeniser, len(corpus.pool.classes))
        parts = [tokeniser(part) for part in (texts[:size], texts[size:], corpus.test.texts)]
        # The parts may share one table of vectors; the device should hold it once too.
        tables: dict[int, Tensor | None] = {id(part.table): part.table for part in parts}
        moved = {key: None if table is None else table.to(device) for key, table in tables.items()}
        self.train, self.validation, self.test = (
            replace(part, table=moved[id(part.table)]).to(device) for part in parts
        )


class EncodedCell:
    """`train` and `validation` are for the method; the arrays are the judge's own copies."""

    def __init__(self, encoded: EncodedCorpus, labels: np.ndarray) -> None:
        corpus, size = encoded.corpus, encoded.corpus.train_size
        self.classes = corpus.pool.classes
        self.device = encoded.device
        self.new_network = encoded.new_network
        self.given_train, self.given_validation = labels[:size], labels[size:]
        self.wrong = self.given_train != corpus.truth[:size]
        self.true_validation = corpus.truth[size:]
        self.test, self.test_labels = encoded.test, corpus.test.labels
        texts = tuple(corpus.pool.texts)
        on_device = partial(torch.tensor, dtype=torch.int64, device=self.device)
        self.train = Split(texts[:size], encoded.train, on_device(self.given_train))
        self.validation = Split(texts[size:], encoded.validation, on_device(self.given_validation))
