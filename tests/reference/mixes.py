"""Writes mixes.json: the type that llama-quantize gives each tensor of some small random models.

Usage: mixes.py PATH/TO/llama-quantize

Types depend on names, widths and counts alone, so every matrix here has only a few rows.
"""

import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

MIXES = {
    name: name for name in ["q2_k_s", "q3_k_s", "q3_k_m", "q3_k_l", "q4_k_s", "q4_k_m", "q5_k_s", "q5_k_m"]
}
MIXES |= {"q2_k_m": "q2_k", "iq4_nl_m": "iq4_nl", "iq4_xs_m": "iq4_xs"}
PLAIN = ["q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_xs", "iq4_nl", "q4_0", "q5_1"]

# One letter a layer, or one for all. test_mixes.c has the same letters.
LETTERS = {"2": "q2_k", "3": "q3_k", "4": "q4_k", "5": "q5_k", "6": "q6_k", "8": "q8_0", "a": "q4_0"}
LETTERS |= {"b": "q5_0", "c": "q5_1", "n": "iq4_nl", "x": "iq4_xs", "h": "f16"}

GATED = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
FUSED = ["attn_qkv", "attn_output", "ffn_up", "ffn_down"]
KINDS = {"gpt2": FUSED, "falcon": FUSED, "bert": [kind for kind in GATED if kind != "ffn_gate"]}

# model_type, layers, width, feed-forward width, heads, KV heads, tied
MODELS = [
    ("llama", 32, 256, 512, 8, 2, False),
    ("llama", 22, 256, 512, 4, 4, True),
    ("llama", 3, 256, 256, 4, 2, False),
    ("llama", 80, 256, 256, 8, 1, False),
    ("llama", 80, 256, 256, 2, 2, False),
    ("llama", 30, 576, 1536, 9, 3, True),
    ("llama", 9, 288, 80, 9, 1, False),
    ("mistral", 17, 256, 256, 4, 1, False),
    ("qwen2", 24, 896, 4864, 14, 2, True),
    ("qwen2", 80, 256, 256, 8, 1, False),
    ("qwen3", 28, 256, 768, 4, 2, True),
    ("gpt2", 12, 768, 3072, 12, 12, True),
    ("falcon", 32, 256, 1024, 4, 1, False),
    ("falcon", 18, 320, 1280, 5, 1, True),
    ("bert", 12, 256, 1024, 4, 4, True),
]


def config_of(family, layers, width, ffn, heads, kv_heads, tied):
    config = {"model_type": family, "vocab_size": 32, "tie_word_embeddings": tied}
    if family == "gpt2":
        return config | {"n_layer": layers, "n_embd": width, "n_head": heads, "n_positions": 64}
    config |= {"num_hidden_layers": layers, "hidden_size": width, "num_attention_heads": heads}
    config |= {"max_position_embeddings": 64}
    if family == "falcon":
        return config | {"multi_query": True}
    config |= {"intermediate_size": ffn}
    if family == "bert":
        return config
    return config | {"num_key_value_heads": kv_heads, "head_dim": width // heads}


def write_model(folder, family, layers, width, ffn, heads, kv_heads, tied):
    widths = {"token_embd.weight": width} | ({} if tied else {"output.weight": width})
    for layer in range(layers):
        for kind in KINDS.get(family, GATED):
            widths[f"blk.{layer}.{kind}.weight"] = ffn if kind == "ffn_down" else width

    writer = gguf.GGUFWriter(folder / "f32.gguf", "llama" if family == "mistral" else family)
    writer.add_block_count(layers)
    writer.add_context_length(64)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(ffn)
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_eps(1e-5)
    writer.add_layer_norm_rms_eps(1e-5)
    random = np.random.default_rng(0)
    for name, cols in widths.items():
        writer.add_tensor(name, random.standard_normal((2, cols), dtype=np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    # llama-quantize makes no Q2_K_S without an importance matrix.
    with open(folder / "even.dat", "wb") as file:
        file.write(struct.pack("<i", len(widths)))
        for name, cols in widths.items():
            file.write(struct.pack("<i", len(name)) + name.encode() + struct.pack("<ii", 1, cols))
            file.write(np.ones(cols, np.float32).tobytes())


def types_of(program, folder, name, *options):
    command = [program, *options, folder / "f32.gguf", folder / "out.gguf", name, "1"]
    subprocess.run(command, check=True, capture_output=True)
    letter_of = {name: letter for letter, name in LETTERS.items()}
    found = {}
    for tensor in gguf.GGUFReader(folder / "out.gguf").tensors:
        parts = tensor.name.split(".")
        layer = int(parts[1]) if parts[0] == "blk" else 0
        found.setdefault(parts[-2], {})[layer] = letter_of[tensor.tensor_type.name.lower()]
    spelled = {kind: "".join(layers[i] for i in sorted(layers)) for kind, layers in found.items()}
    return {kind: text if len(set(text)) > 1 else text[0] for kind, text in spelled.items()}


def case(program, folder, model):
    write_model(folder, *model)
    recipes = {}
    for ours, theirs in MIXES.items():
        options = ["--imatrix", folder / "even.dat"] if ours == "q2_k_s" else []
        recipes[ours] = types_of(program, folder, theirs, *options)
    if model[2] % 256:
        recipes |= {name: types_of(program, folder, name, "--pure") for name in PLAIN}
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(types)}" for name, types in recipes.items())
    return f' {{"config": {json.dumps(config_of(*model))}, "recipes": {{\n{lines}}}}}'


def main():
    with tempfile.TemporaryDirectory() as folder:
        cases = ",\n".join(case(sys.argv[1], Path(folder), model) for model in MODELS)
    text = f'{{"cases": [\n{cases}]}}\n'
    Path(__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
