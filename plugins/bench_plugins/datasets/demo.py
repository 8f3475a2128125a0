from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import Field

from bench.api import Corpus, Dataset, Examples

# Per class: question frames, and the words that fill their {cue}. Frames recur across classes,
# so the opening word does not give the class away.
_QUESTIONS = {
    "description": (
        [
            "What {cue} lies behind {name}",
            "How is the {cue} of {name} explained",
            "Why has {name} that {cue}",
        ],
        "meaning purpose origin reason theory story cause principle",
    ),
    "person": (
        [
            "What {cue} worked with {name}",
            "How is the {cue} of {name} known",
            "Who was the {cue} of {name}",
        ],
        "author painter captain founder mayor singer inventor teacher",
    ),
    "place": (
        [
            "What {cue} lies behind {name}",
            "What {cue} is home to {name}",
            "Where is the {cue} of {name}",
        ],
        "city river island valley harbour country desert province",
    ),
    "quantity": (
        ["What {cue} has {name}", "How large is the {cue} of {name}", "Give the {cue} of {name}"],
        "height price weight length speed population depth temperature",
    ),
    "thing": (
        ["What {cue} has {name}", "What {cue} is linked with {name}", "Name the {cue} of {name}"],
        "animal instrument dish colour vehicle plant tool sport",
    ),
    "time": (
        [
            "What {cue} is linked with {name}",
            "How is the {cue} of {name} known",
            "When was the {cue} of {name}",
        ],
        "year century season birthday decade anniversary month deadline",
    ),
}
_LINKS = ["near", "after", "beside", "before", "according to", "without"]
_SYLLABLES = [start + vowel for start in "bdfgklmnprstvz" for vowel in "aeiou"]
_NAMES = 1200
_HELD_OUT = 300


class Demo(Dataset):
    """Synthetic questions in 6 classes, generated from a seed. No download."""

    name = "demo"
    train_defaults = {"epochs": 20}
    rows: int = Field(1200, ge=10)
    seed: int = Field(0, ge=0)

    def load(self, files: Mapping[str, Path]) -> Corpus:
        rng = np.random.default_rng(self.seed)
        # Invented names make every question unique, so a model can memorise a wrong label.
        names = ["".join(rng.choice(_SYLLABLES, 3)).title() for _ in range(_NAMES)]
        test = _questions(_HELD_OUT, names, rng)
        pool = _questions(self.rows + _HELD_OUT, names, rng)
        return Corpus(pool, _HELD_OUT, test, note="synthetic questions")


def _questions(count: int, names: list[str], rng: np.random.Generator) -> Examples:
    def pick(options: list[str]) -> str:
        return options[rng.integers(len(options))]

    classes = tuple(_QUESTIONS)
    labels = rng.integers(len(classes), size=count)
    texts = []
    for label in labels:
        frames, cues = _QUESTIONS[classes[label]]
        words = [pick(frames).format(cue=pick(cues.split()), name=f"{pick(names)} {pick(names)}")]
        words += [f"{pick(_LINKS)} {pick(names)}" for _ in range(rng.integers(4))]
        texts.append(" ".join(words) + "?")
    return Examples(texts, labels, classes)
