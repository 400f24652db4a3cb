"""Writes pipelines.json and real.json: what the `tokenizers` library makes of the tests' texts.

    RIDGE_DATA_DIR=... python tests/tokenizer/make_expected.py

Needs tokenizers, transformers and huggingface_hub. A token is written id:begin-end, in bytes.
"""

import base64
import hashlib
import json
import os
import struct
from itertools import accumulate
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer

Json = dict[str, Any]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ENCODERS = ["FacebookAI/xlm-roberta-base", "FacebookAI/roberta-base", "answerdotai/ModernBERT-base"]
MULTILINGUAL = [
    "umsab/val_text.txt",
    *(f"afrisenti/{name}/test.tsv" for name in ["amh", "arq"]),
    *(f"sib200/{name}/test.tsv" for name in ["hin_Deva", "jpn_Jpan", "kor_Hang", "tha_Thai", "zho_Hans"]),
]
MARK = "\u2581"
STREAMED = "we see  Zo\xeb\n"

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
TEKKEN_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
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


def normalizers(*stages: Json) -> Json:
    return part("Sequence", normalizers=list(stages))


def decoders(*stages: Json) -> Json:
    return part("Sequence", decoders=list(stages))


def replace(pattern: Json, content: str) -> Json:
    return part("Replace", pattern=pattern, content=content)


def metaspace(scheme: str, by_word: bool) -> Json:
    return part("Metaspace", replacement=MARK, prepend_scheme=scheme, split=by_word)


def template(single: str, pair: str, ids: dict[str, int]) -> Json:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.post_processor = processors.TemplateProcessing(single, pair, list(ids.items()))
    described: Json = json.loads(tokenizer.to_str())["post_processor"]
    return described


def charsmap(table: dict[str, str]) -> str:
    """A Darts double array in which each node's children have 256 units to themselves."""
    keys = {key.encode(): value.encode() + b"\0" for key, value in table.items()}
    starts = dict(zip(keys, accumulate(map(len, keys.values()), initial=0), strict=False))
    prefixes = sorted({key[:n] for key in keys for n in range(len(key) + 1)})
    base = {prefix: 256 * (i + 1) for i, prefix in enumerate(prefixes)}
    units = [base[b""] << 10] + [0] * (256 * len(prefixes) + 255)
    for prefix in prefixes[1:]:
        at = base[prefix[:-1]] ^ prefix[-1]
        units[at] = (at ^ base[prefix]) << 10 | (prefix in keys) << 8 | prefix[-1]
        if prefix in keys:
            units[base[prefix]] = 1 << 31 | starts[prefix]
    trie = struct.pack(f"<I{len(units)}I", 4 * len(units), *units)
    return base64.b64encode(trie + b"".join(keys.values())).decode()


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
    opening = template("<s> $A", "<s> $A <s>:1 $B:1", {"<s>": size})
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
            "post_processor": part("Sequence", processors=[byte_level(prefix=True), opening]),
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
        "qwen": cut(split({"Regex": LLAMA3_PATTERN.replace("{1,3}", "")})) | {"normalizer": part("NFC")},
        "tekken": cut(split({"Regex": TEKKEN_PATTERN})) | {"model": {"ignore_merges": True}},
        "falcon": {
            "pre_tokenizer": part(
                "Sequence",
                pretokenizers=[
                    part("Punctuation", behavior="Contiguous"),
                    byte_level(regex=True),
                    part("Digits", individual_digits=False),
                    split({"Regex": "[0-9][0-9][0-9]"}),
                ],
            )
        },
        "nmt": {"normalizer": normalizers(part("Nmt"), part("Strip", strip_left=True, strip_right=True))},
        "replace": {
            "normalizer": normalizers(replace({"Regex": " {2,}|e+"}, "_"), replace({"String": "."}, ""))
        },
        "empty replacements": {"normalizer": replace({"Regex": "(?<=.)e*"}, "-+")},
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
        "no accents": {"normalizer": normalizers(part("NFD"), part("StripAccents"))},
        "digits": cut(part("Digits", individual_digits=True)),
        "numbers": cut(part("Digits", individual_digits=False)),
        "whitespace": cut(part("Whitespace")),
        "literal": cut(split({"String": "."}, "Removed")),
        "inverted": cut(split({"Regex": r"\p{Han}|\u0061|\d+"}, "Removed", invert=True)),
        "empty matches": cut(split({"Regex": r"\s*"}, "MergedWithNext")),
        **{form: {"normalizer": part(form)} for form in ["NFC", "NFD", "NFKC", "NFKD"]},
        **{name: cut(part("Punctuation", behavior=name)) for name in BEHAVIORS},
    }


def tiny_sentencepiece() -> Json:
    """Trained on two of the texts, so that the others fall back to bytes."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    special = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(
        vocab_size=330, special_tokens=special, max_token_length=5, show_progress=False
    )
    tokenizer.train_from_iterator(TEXTS[1:3], trainer)
    return {
        "model": json.loads(tokenizer.to_str())["model"],
        "added_tokens": [added(i, token, "special") for i, token in enumerate(special[:3])],
        "post_processor": template("<s> $A", "<s> $A <s>:1 $B:1", {"<s>": 1}),
    }


def tiny_unigram(sentencepiece: Json) -> Json:
    """The same tokens, with scores that often tie."""
    vocab = [[token, -1 - i % 5 / 2] for token, i in sentencepiece["model"]["vocab"].items()]
    return sentencepiece | {"model": part("Unigram", vocab=vocab, unk_id=0)}


UNMARK = [replace({"String": MARK}, " "), part("ByteFallback"), part("Fuse")]
STRIP = part("Strip", content=" ", start=1, stop=0)


def sentencepiece_pipelines(base: Json) -> dict[str, Json]:
    newline = added(base["model"]["vocab"]["\n"], "\n")
    return {
        "llama 2": {
            "normalizer": normalizers(part("Prepend", prepend=MARK), replace({"String": " "}, MARK)),
            "decoder": decoders(*UNMARK, STRIP),
        },
        "mistral": {"pre_tokenizer": metaspace("first", False), "decoder": decoders(*UNMARK, STRIP)},
        "mmbert": {
            "added_tokens": [*base["added_tokens"], newline],
            "normalizer": replace({"String": " "}, MARK),
            "pre_tokenizer": metaspace("always", True),
            "decoder": decoders(*UNMARK),
        },
        "no prefix": {
            "pre_tokenizer": metaspace("never", True),
            "decoder": decoders(part("Strip", content="e", start=1, stop=0), metaspace("never", True)),
        },
    }


def unigram_pipelines() -> dict[str, Json]:
    table = {"\ufb01": "fi", "e\u0301": "\xe9", "\x7f": "", "\n": " ", "\r": " ", "\t": " ", "\xa0": " "}
    older = part("Metaspace", replacement=MARK, add_prefix_space=True)
    return {
        "xlm-r": {
            "normalizer": part("Precompiled", precompiled_charsmap=charsmap(table)),
            "pre_tokenizer": part("Sequence", pretokenizers=[part("WhitespaceSplit"), older]),
            "post_processor": template("<s> $A </s>", "<s> $A </s> </s> $B </s>", {"<s>": 1, "</s>": 2}),
            "decoder": older,
        },
        "unigram, bytes": {"model": {"byte_fallback": True}, "pre_tokenizer": metaspace("first", False)},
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


def expect_pipeline(base: Json, changes: Json) -> Json:
    whole = base | changes | {"model": base["model"] | changes.get("model", {})}
    tokenizer = Tokenizer.from_str(json.dumps(whole))
    streamed = tokenizer.encode(STREAMED, add_special_tokens=False).ids
    pair = tokenizer.encode("see", "ok")
    return {
        "changes": json.dumps(changes),
        "tokens": [spell(tokenizer, text) for text in TEXTS],
        "streamed": tokenizer.decode(streamed, skip_special_tokens=False),
        "pair": " ".join(f"{i}:{kind}" for i, kind in zip(pair.ids, pair.type_ids, strict=True)),
    }


def expect_tiny() -> Json:
    bpe, sentencepiece = tiny_bpe(), tiny_sentencepiece()
    expected: Json = {"texts": TEXTS, "streamed": STREAMED, "bases": {}, "pipelines": {}}
    for kind, base, variants in [
        ("bpe", bpe, pipelines(bpe["model"]["vocab"])),
        ("sentencepiece", sentencepiece, sentencepiece_pipelines(sentencepiece)),
        ("unigram", tiny_unigram(sentencepiece), unigram_pipelines()),
    ]:
        expected["bases"][kind] = json.dumps(base)
        for name, changes in variants.items():
            expected["pipelines"][name] = {"base": kind} | expect_pipeline(base, changes)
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
    expected["multilingual"] = MULTILINGUAL
    for name in ENCODERS:
        tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
        expected[name] = {
            "tokens": [spell(tokenizer, text) for text in AWKWARD],
            "multilingual": digest(tokenizer, [(data / file).read_bytes().decode() for file in MULTILINGUAL]),
        }
    return expected


if __name__ == "__main__":
    real = expect_real(Path(os.environ["RIDGE_DATA_DIR"]))
    for file, value in {"pipelines.json": expect_tiny(), "real.json": real}.items():
        Path(__file__).with_name(file).write_text(json.dumps(value, indent=1) + "\n")
