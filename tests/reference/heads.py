"""Writes heads.json: embeddings, pair scores and entities, from sentence-transformers and Transformers."""

from typing import Any

import outputs
import sentence_transformers
import torch
import transformers

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
TAGGER = "dslim/bert-base-NER"

# In the order of ridge_token_pooling.
MODES = ["mean", "cls", "lasttoken", "max", "mean_sqrt_len_tokens", "weightedmean"]
COLUMNS = 8

QUERY = "How long do tortoises live?"
PASSAGE = (
    "Giant tortoises graze on grass and cactus, and rest for most of the day. They often live for more than "
    "a hundred years, and a few have reached twice that. Their eggs are laid in sand, far from the highlands."
)
NEWS = (
    "Zoë Müller flew from São Paulo to New York City, where she met Johann Sebastian Bach's biographer "
    "at the United Nations. Later Angela Merkel took her to Frankfurt am Main."
)

Case = dict[str, Any]


def embeddings() -> list[Case]:
    """The model as it is published, and then unnormalized in each mode."""
    model = sentence_transformers.SentenceTransformer(EMBEDDER, device="cpu")
    cases = [{"text": text, "values": model.encode(text)[:COLUMNS].tolist()} for text in ["", QUERY, NEWS]]
    for index, mode in enumerate(MODES):
        modules = [model[0], type(model[1])(384, pooling_mode=mode)]
        row = sentence_transformers.SentenceTransformer(modules=modules, device="cpu").encode(QUERY)
        cases.append({"text": QUERY, "mode": index, "values": row[:COLUMNS].tolist()})
    return cases


def pairs() -> list[Case]:
    """Whole pairs, and then the tokenizer's own overflowing chunks, pooled by mean and by max."""
    model = sentence_transformers.CrossEncoder(RANKER, device="cpu", activation_fn=torch.nn.Identity())
    cases: list[Case] = [
        {"text": a, "pair": b, "values": model.predict([(a, b)]).tolist()}
        for a, b in [(QUERY, PASSAGE), (QUERY, NEWS), (PASSAGE, QUERY)]
    ]
    chunk, overlap = 32, 5
    cut = model.tokenizer(
        QUERY,
        PASSAGE,
        truncation="only_second",
        max_length=chunk,
        stride=overlap,
        return_overflowing_tokens=True,
        padding=True,
        return_tensors="pt",
    )
    del cut["overflow_to_sample_mapping"]
    logits = model.model(**cut).logits[:, 0]
    tokens = cut["token_type_ids"].sum(dim=1) - 1
    for index, value in enumerate([(logits * tokens).sum() / tokens.sum(), logits.max()]):
        settings = {"chunk": chunk, "overlap": overlap, "pool": index, "chunks": len(logits)}
        cases.append({"text": QUERY, "pair": PASSAGE, **settings, "values": [value.item()]})
    return cases


def entities() -> list[Case]:
    tagger = transformers.pipeline("token-classification", TAGGER, aggregation_strategy="first", device="cpu")
    in_bytes = [
        {
            "type": entity["entity_group"],
            "begin": len(NEWS[: entity["start"]].encode()),
            "end": len(NEWS[: entity["end"]].encode()),
            "score": float(entity["score"]),
        }
        for entity in tagger(NEWS)
    ]
    return [{"text": NEWS, "entities": in_bytes}]


def main() -> None:
    torch.set_grad_enabled(False)
    found = {EMBEDDER: embeddings(), RANKER: pairs(), TAGGER: entities()}
    cases = [{"name": name, **case} for name in found for case in found[name]]
    outputs.save("heads.json", cases, also=("sentence-transformers",))


if __name__ == "__main__":
    main()
