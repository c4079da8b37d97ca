"""Finding the same image saved twice: rescaled, recompressed, turned or mirrored.

A fingerprint is the signs of an image's lowest spatial frequencies, in hex.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

FREQUENCIES = 16  # a side, so a fingerprint has 256 bits
MAX_DIFFERING_BITS = 24

Words = NDArray[np.uint16]


def group_duplicates(fingerprints: Sequence[str], content_hashes: Sequence[str]) -> list[list[int]]:
    """Groups of two or more indices, in order, whose images are the same or nearly so.

    An image without a fingerprint is grouped with those that have its hash.
    """
    alike = _components({text for text in fingerprints if text})
    groups: dict[int | str, list[int]] = {}
    for index, (text, content) in enumerate(zip(fingerprints, content_hashes, strict=True)):
        groups.setdefault(alike.get(text, content), []).append(index)
    return [group for group in groups.values() if len(group) > 1]


def _components(fingerprints: set[str]) -> dict[str, int]:
    """A number for each fingerprint, shared by those that a chain of close pairs links."""
    if not fingerprints:
        return {}
    packed = np.frombuffer(bytes.fromhex("".join(fingerprints)), dtype=np.uint8)
    bits = np.unpackbits(packed).reshape(-1, FREQUENCIES, FREQUENCIES)
    first, second = np.concatenate(list(_close_pairs(bits)), axis=1)
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(bits), len(bits)))
    _, component = connected_components(links, directed=False)
    return dict(zip(fingerprints, component.tolist(), strict=True))


def _close_pairs(bits: NDArray[np.uint8]) -> Iterator[NDArray[np.intp]]:
    """Arrays of [2, pairs]. Only fingerprints that agree in one whole 16-bit word are compared."""
    words = _words(bits)
    orientations = [_words(turned) for turned in _orientations(bits)]
    for column in range(words.shape[1]):
        order = np.argsort(words[:, column], kind="stable")
        bucket_sizes = np.bincount(words[:, column], minlength=2**16)
        bucket_starts = bucket_sizes.cumsum() - bucket_sizes
        for turned in orientations:
            starts, sizes = bucket_starts[turned[:, column]], bucket_sizes[turned[:, column]]
            queries = np.arange(len(words))
            for offset in range(sizes.max()):
                queries = queries[sizes[queries] > offset]
                matches = order[starts[queries] + offset]
                differing = turned.view(np.uint64)[queries] ^ words.view(np.uint64)[matches]
                close = np.bitwise_count(differing).sum(axis=1) <= MAX_DIFFERING_BITS
                close &= queries != matches
                yield np.stack([queries[close], matches[close]])


def _orientations(bits: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    """Mirroring an image negates its odd frequencies, and transposing it transposes them."""
    odd = np.arange(FREQUENCIES, dtype=np.uint8) % 2
    for square in (bits, bits.swapaxes(1, 2)):
        yield from (square, square ^ odd, square ^ odd[:, None], square ^ odd ^ odd[:, None])


def _words(bits: NDArray[np.uint8]) -> Words:
    # Diagonals mix low frequencies with high, so that similar outlines do not crowd one bucket.
    rows = np.arange(FREQUENCIES)
    diagonals = bits[:, rows, (rows + rows[:, None]) % FREQUENCIES]
    return np.ascontiguousarray(np.packbits(diagonals.reshape(len(bits), -1), axis=1)).view(
        np.uint16
    )
