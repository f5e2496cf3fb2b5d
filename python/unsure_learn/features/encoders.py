"""Pretrained encoders of texts and images (extra `embed`), with a cache of their embeddings."""

import hashlib
import os
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from unsure_learn._typing import Array, Progress
from unsure_learn.features.networks import PROBE, load_encoder

_BATCH = 32


def embed(
    encoder: str, inputs: list[str], images: bool, edition: int, progress: Progress | None = None
) -> tuple[Array, Array]:
    """Unit-length embeddings of texts or image files, and the embedding of a fixed input."""
    if not all(map(find_spec, ("torch", "transformers", "sentence_transformers", "PIL"))):
        raise ValueError("An encoder needs: pip install 'unsure-learn[embed]'")
    contents = (
        Path(name).read_bytes() if images else name.encode(errors="replace") for name in inputs
    )
    keys = [hashlib.blake2b(content, digest_size=16).digest() for content in contents]
    wanted = {b"probe": PROBE, **dict(zip(keys, inputs, strict=True))}
    with closing(_open_cache()) as cache:
        found = _look_up(cache, _version(encoder, images, edition), wanted)
        if len(found) < len(wanted):
            if progress:
                progress("Loading the encoder", 0)
            encode = load_encoder(encoder, images, edition)
            version = _version(encoder, images, edition)  # loading may have fetched a newer one
            found = _look_up(cache, version, wanted)
            # Texts of like length share a batch, which then needs little padding.
            missing = sorted(wanted.keys() - found.keys(), key=lambda key: (len(wanted[key]), key))
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                vectors = encode([wanted[key] for key in batch])
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
                found.update(zip(batch, vectors, strict=True))
                with cache:
                    rows = [(version + key, found[key].tobytes()) for key in batch]
                    cache.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", rows)
                if progress:
                    progress("Encoding", (start + len(batch)) / len(missing))
    return np.array([found[key] for key in keys]), found[b"probe"]


def _open_cache() -> sqlite3.Connection:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("UNSURE_LEARN_CACHE") or home / "unsure-learn") / "embeddings.sqlite"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        cache = sqlite3.connect(path, timeout=60)
        cache.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
    except sqlite3.Error as error:
        raise ValueError(
            f"The cache {path} cannot be used ({error}). Delete it, or set UNSURE_LEARN_CACHE."
        ) from None
    return cache


def _look_up(cache: sqlite3.Connection, version: bytes, keys: Any) -> dict[bytes, Array]:
    query = "SELECT vector FROM embeddings WHERE key = ?"
    rows = ((key, cache.execute(query, [version + key]).fetchone()) for key in keys)
    return {key: np.frombuffer(row[0], np.float32) for key, row in rows if row}


def _version(encoder: str, images: bool, edition: int) -> bytes:
    """Changes with the encoder's files, and costs no import of PyTorch."""
    if Path(encoder).is_dir():
        files = [(str(file), file.stat()) for file in sorted(Path(encoder).rglob("*"))]
        state: Any = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]
    else:
        from huggingface_hub import try_to_load_from_cache

        state = try_to_load_from_cache(encoder, "config.json")  # its path names the revision
    return hashlib.blake2b(repr((encoder, images, edition, state)).encode(), digest_size=8).digest()
