"""What the models on a frozen Hugging Face encoder share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bench_plugins.model_parts.hub_model import HubModel

if TYPE_CHECKING:
    from bench_plugins.model_parts.sentence_vectors import SentenceVectors

_SOUND_IN_INT8 = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
"""Measured; see docs/performance.md. Rounding moves some others' vectors five times as far."""


class FrozenModel(HubModel):
    encoder_precision: Literal["float32", "bfloat16", "int8"] = "float32"

    def fastest_options(self) -> dict[str, Any]:
        from bench_plugins.model_parts.sentence_vectors import fast_precisions

        for precision in fast_precisions(self.tokeniser_device):
            if precision != "int8" or self.encoder in _SOUND_IN_INT8:
                return {"encoder_precision": precision}
        return {}

    def _sentences(
        self, kind: type[SentenceVectors], folder: Path, *, saved: bool = False
    ) -> SentenceVectors:
        from bench_plugins.model_parts.sentence_vectors import fast_precisions

        # A saved model may have moved to a machine that can only emulate its precision.
        is_exact = saved and self.encoder_precision not in fast_precisions(self.tokeniser_device)
        return kind(
            folder,
            self.max_tokens,
            prompt=self.prompt,
            device=self.tokeniser_device,
            precision="float32" if is_exact else self.encoder_precision,
            cached=not saved,
        )
