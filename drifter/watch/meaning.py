"""An answer's meaning as a few numbers, from a small local embedding model. Needs the `meaning` extra."""

import hashlib
from pathlib import Path
from typing import Any

from drifter.base.errors import UsageError

MOST_TOKENS = 256
DIMENSIONS = 48  # enough to tell topics apart, and far too few to get the text back from


class Embedder:
    """`model` is a folder, or a repository on huggingface.co, that holds tokenizer.json and onnx/model.onnx."""

    def __init__(self, model: str, root: Path) -> None:
        try:
            import onnxruntime
            from huggingface_hub import hf_hub_download
            from tokenizers import Tokenizer
        except ImportError:
            raise UsageError(
                "`watch.meaning` needs an extra. In Drifter's folder, run: pip install '.[meaning]'"
            ) from None
        try:
            words, weights = (
                root / model / name if (root / model).is_dir() else Path(hf_hub_download(model, name))
                for name in ("tokenizer.json", "onnx/model.onnx")
            )
            self._tokenizer = Tokenizer.from_file(str(words)).compile()
            self._session = onnxruntime.InferenceSession(str(weights), providers=["CPUExecutionProvider"])
        except Exception as error:
            raise UsageError(
                f"Cannot load the model `{model}` ({type(error).__name__}). Check `watch.meaning`."
            ) from None
        with weights.open("rb") as file:
            self.id = f"{model}@{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"

    def __call__(self, text: str) -> list[float]:
        import numpy

        found = self._tokenizer.encode(text[:5000])
        ids = [int(one) for one, real in zip(found.ids, found.attention_mask, strict=True) if real][:MOST_TOKENS]
        given = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": [0] * len(ids)}
        inputs = {one.name: numpy.array([given[one.name]], dtype="int64") for one in self._session.get_inputs()}
        vector: Any = self._session.run(None, inputs)[0][0].mean(axis=0)
        # Folding with fixed signs is a random projection that needs no stored matrix.
        signs = numpy.array([1 if byte % 2 else -1 for byte in hashlib.shake_128(b"drifter").digest(len(vector))])
        folded = numpy.bincount(numpy.arange(len(vector)) % DIMENSIONS, vector * signs)
        return [round(float(value), 3) for value in folded / numpy.linalg.norm(folded)]


def embedder_for(model: str, root: Path, used: set[str]) -> Embedder | None:
    """`used` holds the ids of the models that the stored cycles were embedded with."""
    if not model:
        return None
    embedder = Embedder(model, root)
    if others := used - {"", embedder.id}:
        raise UsageError(
            f"The stored cycles were embedded with {min(others)}, and {embedder.id} cannot be compared with it. "
            "Put `watch.meaning` back, or move .drifter/watch away to start anew."
        )
    return embedder
