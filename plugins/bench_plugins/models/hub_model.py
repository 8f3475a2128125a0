"""What the models on a Hugging Face encoder share."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from bench.api import Model, hub_folder


class HubModel(Model):
    """`encoder` is a model's name on the Hugging Face Hub, or its folder."""

    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    max_tokens: int = Field(128, ge=4)

    def fetch(self) -> None:
        hub_folder(self.encoder)

    def input_files(self) -> Sequence[Path]:
        folder = Path(self.encoder).expanduser()
        return encoder_files(folder) if folder.is_dir() else ()


def encoder_files(folder: Path) -> list[Path]:
    """The files that an encoder and its tokeniser are read from."""
    suffixes = (".json", ".txt", ".model", ".safetensors")
    return sorted(path for path in folder.iterdir() if path.suffix in suffixes and path.is_file())
