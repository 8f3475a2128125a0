import re

import numpy as np
from pydantic import Field, field_validator

from bench.api import BenchError, Examples, Noise
from bench_plugins.noises.flipping import draw_share, flip, matching


class Keyword(Noise):
    """Flips the texts that match a regular expression: all, or `rate` of all the rows."""

    name = "keyword"
    example_options = {"pattern": "^what", "rate": 0.2}
    pattern: str = Field(min_length=1)
    rate: float | None = None

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        if "\b" in pattern:
            raise ValueError("has a backspace: in TOML, put a pattern with \\b in single quotes")
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}") from error
        return pattern

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        eligible = matching(examples, self.pattern)
        if not eligible.any():
            raise BenchError(f"no text matches '{self.pattern}', so no label would change.")
        if self.rate is None:
            return flip(examples, np.flatnonzero(eligible), rng)
        return flip(examples, draw_share(eligible, self.rate, f"match '{self.pattern}'", rng), rng)
