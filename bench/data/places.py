"""Where data is looked for, and where downloads go."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The harness's cache. It may not exist yet."""
    moved = os.environ.get("BENCH_CACHE_DIR")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("label-noise-bench")


def data_folder() -> Path | None:
    """The user's read-only folder of data."""
    folder = os.environ.get("BENCH_DATA_DIR")
    return Path(folder).expanduser() if folder else None


def offline() -> bool:
    return os.environ.get("BENCH_OFFLINE", "") not in ("", "0")
