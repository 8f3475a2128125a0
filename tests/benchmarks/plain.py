"""The baseline of every speed ratio: the same models in the ordinary PyTorch loop.

Random batches of 32 are padded to their longest text, the vectors are frozen, and Adam keeps its
defaults. Nothing here comes from the package, so no change to it can move the baseline.
"""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

BATCH = 32
DROPOUT = 0.3


class CnnEncoder(nn.Module):
    width = 900

    def __init__(self, input_width):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv1d(input_width, 300, width) for width in (3, 4, 5))

    def forward(self, batch):
        channels = batch.transpose(1, 2)
        if channels.shape[2] < 5:
            channels = functional.pad(channels, (0, 5 - channels.shape[2]))
        return torch.cat([layer(channels).relu().max(2).values for layer in self.layers], 1)


class LstmEncoder(nn.Module):
    width = 300

    def __init__(self, input_width):
        super().__init__()
        self.lstm = nn.LSTM(
            input_width, 150, 2, batch_first=True, dropout=DROPOUT, bidirectional=True
        )

    def forward(self, batch):
        return self.lstm(batch)[0].max(1).values


ENCODERS = {"cnn": CnnEncoder, "lstm": LstmEncoder}


class Classifier(nn.Module):
    def __init__(self, model, table, classes):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(table)
        self.dropout = nn.Dropout(DROPOUT)
        self.encoder = ENCODERS[model](table.shape[1])
        self.output = nn.Linear(self.encoder.width, classes)

    def forward(self, ids):
        features = self.dropout(self.encoder(self.dropout(self.embedding(ids))))
        return features, self.output(features)


def baseline_epoch(model, table, texts, labels):
    """A function that trains `model` ("cnn" or "lstm") for one more epoch and gives its mean loss.

    `texts` holds one tensor of ids into `table` for each of `labels`.
    """
    network = Classifier(model, table, int(labels.max()) + 1)

    def loss(ids, rows):
        return functional.cross_entropy(network(ids)[1], labels[rows])

    return _epoch(network.parameters(), loss, texts)


def joint_epoch(model, table, texts, labels, clean, beta=4.0):
    """As `baseline_epoch`, trained jointly with a noise model. `clean` weighs each row, 0 to 1."""
    classes = int(labels.max()) + 1
    network = Classifier(model, table, classes)
    width = network.encoder.width + classes
    head = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, classes))

    def loss(ids, rows):
        features, logits = network(ids)
        noisy = functional.cross_entropy(head(torch.cat([features, logits], 1)), labels[rows])
        direct = functional.cross_entropy(logits, labels[rows], reduction="none")
        return noisy + beta * (clean[rows] * direct).mean()

    return _epoch([*network.parameters(), *head.parameters()], loss, texts)


def _epoch(parameters, loss, texts):
    optimiser = torch.optim.Adam(parameter for parameter in parameters if parameter.requires_grad)

    def epoch():
        total = 0.0
        for rows in torch.randperm(len(texts)).split(BATCH):
            value = loss(
                pad_sequence([texts[row] for row in rows.tolist()], batch_first=True), rows
            )
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            total += value.item() * len(rows)
        return total / len(texts)

    return epoch
