"""The encoder of the model that `fit` saves: the audit's small one, or a larger that does better.

Each is judged out of fold on the user's own rows, so the choice needs no clean label.
"""

import logging
import time
import timeit
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from bench.cleaning.checked import CheckedTable
from bench.cleaning.learning import Encoded, encode, review_labels
from bench.cleaning.recipe import DEFAULTS, Options, is_english
from bench.cleaning.working import working
from bench.core.errors import BenchError
from bench.core.wording import duration_in_words
from bench.data.hub import hub_folder, is_at_hand
from bench.labels.review import Review

CHARACTERS_PER_TOKEN = 4
SHARE_OF_PEAK = 0.5
"""An encoder reaches about this share of a bare matrix product's speed."""
REST_OF_A_FIT = 5
"""Judging, training and calibrating with a larger encoder, in times the small one's judging."""
STANDARD_ERRORS = 2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Larger:
    encoder: str
    megabytes: int
    operations_per_token: float
    options: str = ""

    @property
    def model(self) -> str:
        return f"{DEFAULTS['model']['english']}:encoder={self.encoder}{self.options}"


def with_best_encoder(
    table: CheckedTable, options: Options, other_texts: Sequence[str]
) -> tuple[Encoded, Review | None]:
    """The review is None if there was nothing to compare."""
    started = time.monotonic()
    small = encode(table, options, other_texts)
    is_fixed = options.model or any(".encoder=" in setting for setting in options.settings)
    if is_fixed or not options.minutes or not is_english(table.examples.texts):
        return small, None
    judging = time.monotonic()
    review, now = review_labels(small), time.monotonic()
    spent = now - started + REST_OF_A_FIT * (now - judging)
    if not (larger := _largest_within_reach(small, [*table.all_texts, *other_texts], spent)):
        return small, review
    large = encode(table, replace(options, model=larger.model), other_texts)
    large = replace(large, recipe=replace(large.recipe, options=options))
    rival = review_labels(large)
    names = *small.recipe.model.hub_models(), larger.encoder
    return (large, rival) if is_second_better(review, rival, names) else (small, review)


def _largest_within_reach(small: Encoded, texts: Sequence[str], spent: float) -> Larger | None:
    """`spent` is the seconds that the whole fit takes besides the larger encoder's own."""
    lengths = np.array([len(text) for text in texts]) / CHARACTERS_PER_TOKEN + 2
    tokens = lengths.clip(max=small.recipe.model.token_limit()).sum()
    speed = SHARE_OF_PEAK * _operations_per_second(small)
    for larger in (Larger(**entry) for entry in DEFAULTS["larger"]):
        seconds = spent + tokens * larger.operations_per_token / speed
        if seconds > 60 * small.recipe.options.minutes:
            log.info(
                "Not trying the encoder %s: the fit would take about %s. --minutes allows more.",
                *(larger.encoder, duration_in_words(seconds)),
            )
            continue
        if not is_at_hand(larger.encoder):
            log.info(
                "Trying the encoder %s needs a download of %d MB. --minutes 0 does without.",
                *(larger.encoder, larger.megabytes),
            )
        try:
            hub_folder(larger.encoder)
        except BenchError:
            log.info("Not trying the encoder %s: it cannot be downloaded.", larger.encoder)
        else:
            return larger
    return None


def _operations_per_second(encoded: Encoded, size: int = 768) -> float:
    # The larger encoders share the small one's bfloat16, but not its int8.
    is_low = getattr(encoded.recipe.model, "encoder_precision", None) == "bfloat16"
    dtype = torch.bfloat16 if is_low else torch.float32
    matrix = torch.ones(size, size, dtype=dtype, device=encoded.corpus.device)
    with working(encoded.recipe.options.threads):
        seconds = timeit.repeat(lambda: (matrix @ matrix)[0, 0].item(), number=1, repeat=10)
    return 2 * size**3 / min(seconds)


def is_second_better(first: Review, second: Review, names: Sequence[str]) -> bool:
    """Says what it compared, and why it chose.

    Verdicts come first: where labels follow rules, the better encoder need not agree with more.
    """
    verdicts, choices = first.verdicts, []
    evidence = {
        # The other verified rows were picked for being the first one's close calls.
        "verdicts drawn at random": (verdicts.sampled > 0, verdicts.labels),
        "labels": (~verdicts.checked, first.labels),
    }
    for kind, (rows, truth) in evidence.items():
        if not (rows := rows & verdicts.trainable).any():
            continue
        right = np.array([_held_out(review)[rows] == truth[rows] for review in (first, second)])
        log.info(
            "Of %s %s, each held out, %s agrees with %.1f%% and %s with %.1f%%.",
            *(f"{rows.sum():,}", kind, names[0], 100 * right[0].mean()),
            *(names[1], 100 * right[1].mean()),
        )
        # McNemar's test.
        lead, disputed = right[1].sum() - right[0].sum(), (right[0] != right[1]).sum()
        if abs(lead) > STANDARD_ERRORS * disputed**0.5:
            choices.append((bool(lead > 0), f"it agrees with more {kind}"))
    if verdicts.checked.any():
        choices.append((True, "neither is clearly ahead, and verdicts teach a larger one more"))
    chosen, reason = (*choices, (False, "neither is clearly ahead, and it is the faster"))[0]
    log.info("Chose %s: %s. --model fixes the choice.", names[chosen], reason)
    return chosen


def _held_out(review: Review) -> np.ndarray:
    """Each row's class by other rows' verdicts if it has one itself, and else by their labels."""
    by_labels = review.estimate.prior.argmax(axis=1)
    by_verdicts = review.held_out_probabilities.argmax(axis=1)
    return np.asarray(np.where(review.verified, by_verdicts, by_labels))
