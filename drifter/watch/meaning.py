"""An answer's meaning as a few numbers, which is all that a cycle keeps of it."""

import hashlib
from pathlib import Path

from drifter.base.errors import UsageError
from drifter.stats import embedding

DIMENSIONS = 48  # enough to tell topics apart, and far too few to get the text back from


class Embedder(embedding.Embedder):
    def __call__(self, text: str) -> list[float]:
        import numpy

        vector = self.vector(text)
        # Folding with fixed signs is a random projection that needs no stored matrix.
        signs = numpy.array([1 if byte % 2 else -1 for byte in hashlib.shake_128(b"drifter").digest(len(vector))])
        folded = numpy.bincount(numpy.arange(len(vector)) % DIMENSIONS, vector * signs)
        return [round(float(value), 3) for value in folded / numpy.linalg.norm(folded)]


def embedder_for(model: str, root: Path, used: set[str]) -> Embedder | None:
    """`used` holds the ids of the models that the stored cycles were embedded with."""
    if not model:
        return None
    embedder = Embedder(model, root, "watch.meaning")
    if others := used - {"", embedder.id}:
        raise UsageError(
            f"The stored cycles were embedded with {min(others)}, and {embedder.id} cannot be compared with it. "
            "Put `watch.meaning` back, or move .drifter/watch away to start anew."
        )
    return embedder
