"""The files of a dataset that is published in one place."""

from bench.api import Download


def published(folder: str, site: str, *files: tuple[str, int, str]) -> tuple[Download, ...]:
    """Each file is a name under `site`, a size and a SHA-256."""
    return tuple(
        Download(f"{folder}/{name}", size, {f"{site}/{name}": checksum})
        for name, size, checksum in files
    )
