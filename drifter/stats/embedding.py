"""A text's meaning as a vector, from a small local model. Needs the `meaning` extra."""

import hashlib
from pathlib import Path
from typing import Any

from drifter.base.errors import UsageError

MOST_TOKENS = 256


class Embedder:
    """`model` is a folder, or a repository on huggingface.co, that holds tokenizer.json and onnx/model.onnx."""

    def __init__(self, model: str, root: Path, setting: str) -> None:
        """`setting` is what the user named the model with."""
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise UsageError(
                f"`{setting}` needs an extra. In Drifter's folder, run: pip install '.[meaning]'"
            ) from None
        try:
            words, weights = (_file(model, root, name) for name in ("tokenizer.json", "onnx/model.onnx"))
            self._tokenizer = Tokenizer.from_file(str(words)).compile()
            self._session = onnxruntime.InferenceSession(str(weights), providers=["CPUExecutionProvider"])
        except Exception as error:
            raise UsageError(f"Cannot load the model `{model}` ({type(error).__name__}). Check `{setting}`.") from None
        with weights.open("rb") as file:
            self.id = f"{model}@{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"

    def vector(self, text: str) -> Any:
        """Of length 1."""
        import numpy

        found = self._tokenizer.encode(text[:5000])
        ids = [int(one) for one, real in zip(found.ids, found.attention_mask, strict=True) if real][:MOST_TOKENS]
        given = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": [0] * len(ids)}
        inputs = {one.name: numpy.array([given[one.name]], dtype="int64") for one in self._session.get_inputs()}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).astype("float32")


def _file(model: str, root: Path, name: str) -> Path:
    if (root / model).is_dir():
        return root / model / name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)  # so that the hub is asked only once
    return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
