"""The text of a file whose encoding nobody stated."""

import codecs
import logging
import re
from itertools import islice
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.files import marked_encoding

log = logging.getLogger(__name__)

_SAVE_AGAIN = "Save it as CSV UTF-8, JSON Lines, Parquet or xlsx."
_SAMPLE = 20_000
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")


def decode(path: Path, raw: bytes) -> str:
    """With `\\n` for every line ending."""
    encoding = _unicode_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8-sig" or b"\0" in raw[:_SAMPLE]:
            raise BenchError(f"{path} is damaged, or not a table. {_SAVE_AGAIN}") from error
        text = _decode_legacy(path, raw.removeprefix(codecs.BOM_UTF8))
    # Files joined end to end have marks in the middle; DOS programs end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    if text.count("\0", 0, _SAMPLE) > text.count("\n", 0, _SAMPLE):
        raise BenchError(f"{path} is damaged, or not a table. {_SAVE_AGAIN}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unicode_encoding(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if (marked := marked_encoding(raw)) == "utf-16":
        return marked
    # UTF-16 without a mark: every ASCII character has a zero byte, always on the same side.
    even, odd = raw[:_SAMPLE:2].count(0), raw[1:_SAMPLE:2].count(0)
    if max(even, odd) > 4 * min(even, odd) + min(len(raw), _SAMPLE) / 100:
        return "utf-16-be" if even > odd else "utf-16-le"
    return marked


def _decode_legacy(path: Path, raw: bytes) -> str:
    runs = [match[0] for match in islice(_NOT_ASCII.finditer(raw), _SAMPLE)]
    sampled = sum(map(len, runs))
    if sum(len(run.decode(errors="ignore").encode()) for run in runs) > 0.75 * sampled:
        log.warning("%s is UTF-8 with stray bytes; read those as Windows-1252.", path)
        return _STRAY_BYTES.sub(
            lambda stray: stray[0].encode(errors="surrogateescape").decode("cp1252", "replace"),
            raw.decode(errors="surrogateescape"),
        )
    # Detectors confuse the Latin code pages, whose accents stand alone among ASCII letters, so
    # one is asked only about scripts that are written in runs of other bytes.
    in_long_runs = sum(len(run) for run in runs if len(run) > 3)
    encoding = _detected(path, raw) if in_long_runs > sampled / 2 else "windows-1252"
    log.warning(
        "%s is not UTF-8; read it as %s. If letters look wrong, save it as UTF-8.", path, encoding
    )
    return raw.decode(encoding, errors="replace")


def _detected(path: Path, raw: bytes) -> str:
    from charset_normalizer import from_bytes

    lines = (line for line in raw.splitlines() if not line.isascii())
    if (best := from_bytes(b"\n".join(islice(lines, 200))).best()) is None:
        raise BenchError(f"Cannot tell the encoding of {path}. {_SAVE_AGAIN}")
    return best.encoding
