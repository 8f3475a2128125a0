"""Reading text files as people save them, and writing files whole or not at all."""

import codecs
import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError


def marked_encoding(start: bytes) -> str:
    """The encoding that a file's first bytes announce; UTF-8 if they announce none."""
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_utf16 else "utf-8-sig"


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with `\\n` for every line ending."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        text = raw.decode(marked_encoding(raw))
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, content: str | bytes) -> None:
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error


def json_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]
