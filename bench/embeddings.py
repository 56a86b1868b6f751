"""Real sentence embeddings: all-MiniLM-L6-v2 on the docstrings of SciPy and scikit-learn."""

import ast
import re
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import scipy
import sklearn
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from harness import ROOT

_ENCODER = "Xenova/all-MiniLM-L6-v2"
_CACHE = ROOT / "build" / "embeddings.npy"


def sentences() -> list[str]:
    found = set()
    for package in (scipy, sklearn):
        for path in Path(package.__path__[0]).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    text = " ".join((ast.get_docstring(node) or "").split())
                    found.update(re.findall(r"[A-Z][a-z]+ [\w ,'`()-]{20,160}\.", text))
    return sorted(found, key=lambda text: (len(text), text))


def encode(texts: list[str]) -> np.ndarray:
    tokenizer = Tokenizer.from_file(hf_hub_download(_ENCODER, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(_ENCODER, "onnx/model.onnx"))
    sums = []
    for first in range(0, len(texts), 64):
        batch = tokenizer.encode_batch(texts[first : first + 64])
        ids, mask = np.array([(each.ids, each.attention_mask) for each in batch]).swapaxes(0, 1)
        longest = mask.sum(axis=1).max()
        ids, mask = ids[:, :longest], mask[:, :longest]
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums.append((session.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    rows = np.vstack(sums)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@cache
def embeddings() -> np.ndarray:
    if not _CACHE.exists():
        _CACHE.parent.mkdir(exist_ok=True)
        np.save(_CACHE, encode(sentences()))
    return np.load(_CACHE)
