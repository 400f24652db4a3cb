"""Writes pipelines.json and real.json: what the `tokenizers` library makes of the tests' texts.

    RIDGE_DATA_DIR=... python tests/tokenizer/make_expected.py

Needs tokenizers, transformers and huggingface_hub. A token is written id:begin-end, in bytes.
"""

import hashlib
import json
import os
from itertools import accumulate
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

Json = dict[str, Any]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

TEXTS = [
    "",
    " It's 12345, we'LL  see...\r\n\n\tok ",
    "Caf\xe9 cafe\u0301 \u0130\u03a3 \ufb01 x\xb2\xbd \u212b",
    "a\0b\x7f\xa0\u180e c\u200d\u3000$_\u2014d",
    "\u4e2d\u6587 \ud55c\u1100\u1161\u11a8\u1100\u1161\u11a7 \U0001f600\u0663\u0664",
    "<s> a <m> b<m>c see seed CAF\xc9  <s>x",
    "\u09c7\u09be q\u0307\u0323 \u0958\u166d\u1885",
]
AWKWARD = [
    *TEXTS,
    " ",
    "\n\n\n",
    "\ufeffbyte order mark, soft\xadhyphen, \ufffd and private \ue000 use",
    "don't DON'T don\u2019t 'tis ''s O'Neil's",
    "3.14159 1,000,000 \uff11\uff12 \u2167 1e-9 0x1F",
    "\U0001f469\u200d\U0001f469\u200d\U0001f467 \U0001f1f3\U0001f1ec \u2764\ufe0f \U0001f44d\U0001f3ff",
    "\u202e\u05e9\u05c1\u05b8\u05dc\u05d5\u05b9\u05dd\u202c \u0645\u064e\u0631\u062d\u0628\u0627 \ufdfa",
    "\u0928\u092e\u0938\u094d\u0924\u0947 \u0e2a\u0e27\u0e31\u0e2a\u0e14\u0e35 \u304c\u30ac\uff76\uff9e",
    "\u039f\u0394\u039f\u03a3 Stra\xdfe \u1e9e \u01c5 \u017f \u0131I Vi\u1ec7t",
    "a\x85b\x0bc\x0cd\u2028e\u2029f\u2003g\u200bh",
    "\U00020000\U0002b820\U0002b920\uf900 \U0001d400",
    "[CLS][cls] [MASK]s [UNK] ##ing <|im_start|>user\n<|im_end|> <|im_end|<|endoftext|>",
    "    if (x != y) {\n\t\treturn a->b[0];   \n    }",
    "a" * 100 + " " + "a" * 101 + " " + "\xe9" * 100,
    "thequickbrownfoxjumpsoverthelazydog" * 5,
]
# SmolLM2 has no token for some of these bytes, after which the library's spans are shifted.
IDS_ONLY = ["a\x04b \x06\x13 \x14\x16\x1dthe", "\U00040000 \U00080000x \U0010ffff"]

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BEHAVIORS = [
    "Removed",
    "Isolated",
    "MergedWithPrevious",
    "MergedWithNext",
    "Contiguous",
]


def part(kind: str, **options: Any) -> Json:
    return {"type": kind, **options}


def byte_level(prefix: bool = False, trim: bool = False, regex: bool = False) -> Json:
    return part("ByteLevel", add_prefix_space=prefix, trim_offsets=trim, use_regex=regex)


def cut(*stages: Json) -> Json:
    return {"pre_tokenizer": part("Sequence", pretokenizers=[*stages, byte_level()])}


def split(pattern: Json, behavior: str = "Isolated", invert: bool = False) -> Json:
    return part("Split", pattern=pattern, behavior=behavior, invert=invert)


def added(token_id: int, content: str, *flags: str) -> Json:
    names = ["special", "lstrip", "rstrip", "single_word", "normalized"]
    return {"id": token_id, "content": content} | {name: name in flags for name in names}


def tiny_bpe() -> Json:
    """Its merges cross words, so that a cut in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        initial_alphabet=alphabet,
        max_token_length=8,
        show_progress=False,
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    model: Json = json.loads(tokenizer.to_str())["model"]
    model["vocab"]["\u0120seed"] = len(model["vocab"])  # only ignore_merges reaches it
    return {"model": model, "decoder": byte_level()} | cut()


def pipelines(vocab: dict[str, int]) -> dict[str, Json]:
    """What each changes in the tiny tokenizer. Options under "model" are added to the model's."""
    size = len(vocab)
    start, mask = (
        added(size, "<s>", "special"),
        added(size + 1, "<m>", "special", "lstrip"),
    )
    template = part(
        "TemplateProcessing",
        single=[
            {"SpecialToken": {"id": "<s>", "type_id": 0}},
            {"Sequence": {"id": "A", "type_id": 0}},
        ],
        pair=[{"Sequence": {"id": name, "type_id": 0}} for name in "AB"],
        special_tokens={"<s>": {"id": "<s>", "ids": [size], "tokens": ["<s>"]}},
    )
    ends = {"cls": ["<s>", size], "sep": ["<m>", size + 1]}
    bert = part(
        "BertNormalizer",
        clean_text=True,
        handle_chinese_chars=True,
        strip_accents=None,
        lowercase=True,
    )
    plain = {"pre_tokenizer": part("WhitespaceSplit"), "decoder": None}
    return {
        "llama 3": cut(split({"Regex": LLAMA3_PATTERN}))
        | {
            "model": {"ignore_merges": True},
            "added_tokens": [start],
            "post_processor": part("Sequence", processors=[byte_level(prefix=True), template]),
        },
        "roberta": {
            "pre_tokenizer": byte_level(prefix=True, regex=True),
            "added_tokens": [start, mask],
            "post_processor": part("RobertaProcessing", trim_offsets=True, add_prefix_space=True, **ends),
        },
        "gpt-2": {
            "pre_tokenizer": byte_level(regex=True),
            "post_processor": byte_level(trim=True),
        },
        "bert": cut(part("BertPreTokenizer"))
        | {
            "normalizer": bert,
            "added_tokens": [start, mask],
            "post_processor": part("BertProcessing", **ends),
        },
        "bert, accents kept": {"normalizer": bert | {"strip_accents": False, "clean_text": False}},
        "added tokens": {
            "normalizer": part("Lowercase"),
            "added_tokens": [
                added(size, "<s>", "rstrip"),
                added(size + 1, "<m>", "single_word", "lstrip"),
                added(vocab["<s>x"], "<s>x"),
                added(size + 2, "SEE", "normalized", "single_word"),
            ],
        },
        "unknown": plain | {"model": {"unk_token": "?"}},
        "fused unknown": plain | {"model": {"unk_token": "?", "fuse_unk": True}},
        "no accents": {"normalizer": part("Sequence", normalizers=[part("NFD"), part("StripAccents")])},
        "digits": cut(part("Digits", individual_digits=True)),
        "numbers": cut(part("Digits", individual_digits=False)),
        "whitespace": cut(part("Whitespace")),
        "literal": cut(split({"String": "."}, "Removed")),
        "inverted": cut(split({"Regex": r"\p{Han}|\u0061|\d+"}, "Removed", invert=True)),
        "empty matches": cut(split({"Regex": r"\s*"}, "MergedWithNext")),
        **{form: {"normalizer": part(form)} for form in ["NFC", "NFD", "NFKC", "NFKD"]},
        **{name: cut(part("Punctuation", behavior=name)) for name in BEHAVIORS},
    }


def spell(tokenizer: Tokenizer, text: str) -> str:
    encoding = tokenizer.encode(text)
    at = [0, *accumulate(len(c.encode()) for c in text)]
    return " ".join(f"{i}:{at[a]}-{at[b]}" for i, (a, b) in zip(encoding.ids, encoding.offsets, strict=True))


def digest(tokenizer: Tokenizer, texts: list[str]) -> Json:
    """Of all the ids, as 32-bit little-endian numbers."""
    ids = [i for text in texts for i in tokenizer.encode(text).ids]
    data = b"".join(i.to_bytes(4, "little") for i in ids)
    return {"count": len(ids), "sha256": hashlib.sha256(data).hexdigest()}


def expect_tiny() -> Json:
    base = tiny_bpe()
    expected: Json = {"texts": TEXTS, "base": json.dumps(base), "pipelines": {}}
    for name, changes in pipelines(base["model"]["vocab"]).items():
        whole = base | changes | {"model": base["model"] | changes.get("model", {})}
        tokenizer = Tokenizer.from_str(json.dumps(whole))
        tokens = [spell(tokenizer, text) for text in TEXTS]
        expected["pipelines"][name] = {"changes": json.dumps(changes), "tokens": tokens}
    return expected


def expect_real(data: Path) -> Json:
    wikitext = (data / "wikitext-2-raw/wiki.test.raw").read_bytes().decode()
    rows = (data / "sst2/dev.tsv").read_text(encoding="utf-8").splitlines()[1:]
    letters = "".join(c for c in wikitext if "a" <= c <= "z")
    expected: Json = {"texts": AWKWARD, "ids_only": IDS_ONLY}
    for name, tokenizer in {
        # From the file itself: Transformers rebuilds SmolLM2's pipeline, and gets other ids.
        SMOLLM: Tokenizer.from_file(hf_hub_download(SMOLLM, "tokenizer.json")),
        DISTILBERT: AutoTokenizer.from_pretrained(DISTILBERT).backend_tokenizer,
    }.items():
        expected[name] = {
            "tokens": [spell(tokenizer, text) for text in AWKWARD],
            "ids_only": digest(tokenizer, IDS_ONLY),
            "wikitext2": digest(tokenizer, [wikitext]),
            "one_word": digest(tokenizer, [letters]),
            "sst2": digest(tokenizer, [row.split("\t")[0] for row in rows]),
        }
    return expected


if __name__ == "__main__":
    real = expect_real(Path(os.environ["RIDGE_DATA_DIR"]))
    for file, value in {"pipelines.json": expect_tiny(), "real.json": real}.items():
        Path(__file__).with_name(file).write_text(json.dumps(value, indent=1) + "\n")
