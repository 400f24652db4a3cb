"""Times `ridge bench shape:llama-3.2-1b` and llama.cpp's llama-bench in turns, and writes a result file.

llama.cpp gets a GGUF file of the same shape, with every matrix in the same format and random weights, and
in each round the better of its figures with flash attention on and off. Needs the `gguf` package.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np

MODEL = "shape:llama-3.2-1b"
LAYERS, WIDTH, FFN, HEADS, KV_HEADS, VOCAB = 16, 2048, 8192, 32, 8, 128256
METRICS = ("prefill_tok_s", "decode_tok_s")


def write_gguf(path: Path, quant: str) -> int:
    """Returns the bytes of its tensors. The head is tied to the embeddings, as in the real model."""
    kind = gguf.GGMLQuantizationType[quant.upper()]
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(131072)
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FFN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(500000)
    writer.add_vocab_size(VOCAB)
    writer.add_tokenizer_model("none")

    kv = WIDTH // HEADS * KV_HEADS
    layer = {
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (kv, WIDTH),
        "attn_v": (kv, WIDTH),
        "attn_output": (WIDTH, WIDTH),
    }
    layer |= {"ffn_gate": (FFN, WIDTH), "ffn_up": (FFN, WIDTH), "ffn_down": (WIDTH, FFN)}
    matrices = {f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}
    norms = [f"blk.{i}.{name}" for i in range(LAYERS) for name in ("attn_norm", "ffn_norm")]
    total = 0
    for name, (rows, cols) in ({"token_embd": (VOCAB, WIDTH)} | matrices).items():
        some_rows = gguf.quantize(0.02 * random.standard_normal((256, cols), np.float32), kind)
        data = np.tile(some_rows, (rows // 256, 1))
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
        total += data.nbytes
    for name in [*norms, "output_norm"]:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
        total += 4 * WIDTH
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return total


def run_json(*command: object) -> Any:
    return json.loads(
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout
    )


def best_of(runs: list[dict[str, Any]], metric: str) -> float:
    length = "n_prompt" if metric == "prefill_tok_s" else "n_gen"
    return max(float(run["avg_ts"]) for run in runs if run[length])


def summary(metric: str, unit: str, samples: list[float], about: dict[str, Any]) -> dict[str, Any]:
    """The median. From six samples on, the least and the greatest bound it with at least 95% confidence."""
    low, high = (min(samples), max(samples)) if len(samples) >= 6 else (None, None)
    figure = {"value": statistics.median(samples), "low": low, "high": high, "samples": samples}
    return {"metric": metric, "unit": unit} | figure | about


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_bench", type=Path, help="a native build of llama-bench")
    parser.add_argument("--ridge", type=Path, default=Path("build/ridge"))
    parser.add_argument("-q", "--quant", choices=["q4_0", "q8_0"], default="q4_0")
    parser.add_argument("-r", "--rounds", type=int, choices=range(1, 100), default=6, metavar="N")
    parser.add_argument("--json", type=Path, required=True, help="where to write the result")
    args = parser.parse_args()

    ours: list[dict[str, float]] = []
    theirs: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "shape.gguf"
        weight_bytes = write_gguf(path, args.quant)
        for _ in range(args.rounds):
            result = run_json(args.ridge, "bench", MODEL, "-q", args.quant, "-r", 1, "--json", "-")
            ours.append({row["metric"]: row["value"] for row in result["rows"]})
            if ours[-1]["weight_bytes"] != weight_bytes:
                raise SystemExit(
                    f"the two models differ: {ours[-1]['weight_bytes']} and {weight_bytes} bytes"
                )
            first = result["rows"][0]
            runs = run_json(
                args.llama_bench, "-m", path, "-t", first["threads"], "-fa", "0,1", "-r", 1, "-o", "json"
            )
            theirs.append({metric: best_of(runs, metric) for metric in METRICS})

    about = {key: first[key] for key in ("model", "quant", "isa", "threads", "n_prompt", "n_gen", "n_depth")}
    rows = []
    for metric in METRICS:
        for engine, rounds in (("ridge", ours), ("llama.cpp", theirs)):
            rows.append(summary(metric, "tok/s", [one[metric] for one in rounds], about | {"engine": engine}))
        ratios = [a[metric] / b[metric] for a, b in zip(ours, theirs, strict=True)]
        rows.append(summary(f"{metric}_ratio", "", ratios, about))
    for metric in ("prefill_of_peak", "decode_of_ceiling"):
        rows.append(summary(metric, "", [one[metric] for one in ours], about | {"engine": "ridge"}))
    for row in rows:
        print(f"{row['metric']:20} {row.get('engine', ''):10} {row['value']:8.2f}")

    command = ["harness/peers/llama_cpp.py", "-q", args.quant, "-r", str(args.rounds)]
    peer = {key: runs[0][key] for key in ("build_commit", "build_number", "backends", "type_k", "type_v")}
    kept = {key: result[key] for key in ("schema", "build", "machine", "warnings")}
    args.json.write_text(json.dumps(kept | {"command": command, "peer": peer, "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
