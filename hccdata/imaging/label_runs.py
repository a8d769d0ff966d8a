"""A label picture in few bytes, as runs of equal pixels."""

import zlib

import numpy as np


def packed(labels: np.ndarray) -> bytes:
    pixels = labels.ravel()
    starts = np.flatnonzero(np.concatenate([[True], pixels[1:] != pixels[:-1]]))
    runs = [np.array(labels.shape), np.diff(starts, append=pixels.size), pixels[starts]]
    return zlib.compress(np.concatenate(runs).astype("<i4").tobytes(), 1)


def unpacked(content: bytes) -> np.ndarray:
    shape, runs = np.split(np.frombuffer(zlib.decompress(content), "<i4"), [2])
    lengths, labels = runs.reshape(2, -1)
    return labels.repeat(lengths).reshape(shape)
