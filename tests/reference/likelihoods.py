"""Prints lm-evaluation-harness's log-likelihoods for the first items of LAMBADA and PIQA, and the strided
perplexity of Hugging Face's guide. tests/tasks/test_published.c holds them.

    python likelihoods.py HuggingFaceTB/SmolLM2-135M-Instruct DATA_DIR
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from tokenizers import Tokenizer

ITEMS = 4
WINDOW, STRIDE, WINDOWS = 96, 32, 3


def first_items(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text().split("\n")[:ITEMS]]


def likelihoods(model: Any, pairs: list[tuple[str, str]]) -> list[tuple[float, bool]]:
    requests = [Instance("loglikelihood", {}, pair, i) for i, pair in enumerate(pairs)]
    return [(round(value, 4), greedy) for value, greedy in model.loglikelihood(requests, disable_tqdm=True)]


def strided(model: Any, path: Path) -> tuple[int, float]:
    rows = [line if line.strip() else "" for line in path.open(newline="\n")]
    tokenizer = Tokenizer.from_pretrained(sys.argv[1])  # Transformers rebuilds SmolLM2's, with other results
    ids = torch.tensor([tokenizer.encode("\n\n".join(rows), add_special_tokens=False).ids])
    loss, count, covered = 0.0, 0, 0
    for begin in range(0, WINDOWS * STRIDE, STRIDE):
        window = ids[:, begin : begin + WINDOW]
        labels = window.clone()
        labels[:, : covered - begin] = -100
        scored = int((labels[:, 1:] != -100).sum())
        with torch.no_grad():
            loss += float(model.model(window, labels=labels).loss) * scored
        count += scored
        covered = begin + WINDOW
    return ids.shape[1], math.exp(loss / count)


def main() -> None:
    model = HFLM(sys.argv[1], dtype="float32", device="cpu")
    data = Path(sys.argv[2])
    passages = [item["text"].rsplit(" ", 1) for item in first_items(data / "lambada/lambada_test.jsonl")]
    print("lambada", likelihoods(model, [(context, " " + word) for context, word in passages]))
    questions = first_items(data / "piqa/valid.jsonl")
    pairs = [(f"Question: {q['goal']}\nAnswer:", " " + q[key]) for q in questions for key in ("sol1", "sol2")]
    print("piqa", likelihoods(model, pairs))
    print("tokens, strided perplexity", strided(model, data / "wikitext-2-raw/wiki.test.raw"))


if __name__ == "__main__":
    main()
