"""Makes converted.json: the keys and tensors that llama.cpp's converter writes for the tiny decoders.

Usage: converted.py PATH/TO/llama.cpp [FOLDER]. The checkpoints and GGUF files are kept in FOLDER, if given.
"""

import hashlib
import importlib
import json
import sys
import tempfile
from pathlib import Path

from outputs import save
from tiny import LINEAR, LLAMA3, build

FALCON = {"new_decoder_architecture": True, "hidden_size": 192, "num_attention_heads": 6, "num_kv_heads": 2}
CASES = [
    ("llama", "LlamaForCausalLM", {}),
    ("llama 3", "LlamaForCausalLM", {"rope_scaling": LLAMA3, "tie_word_embeddings": True, "head_dim": 64}),
    ("llama with biases", "LlamaForCausalLM", {"attention_bias": True, "mlp_bias": True}),
    ("mistral", "MistralForCausalLM", {"rope_scaling": LINEAR}),
    ("qwen2", "Qwen2ForCausalLM", {"rope_theta": 1e6}),
    ("qwen3", "Qwen3ForCausalLM", {"max_position_embeddings": 2048}),
    ("falcon 7B", "FalconForCausalLM", {}),
    ("falcon 40B", "FalconForCausalLM", FALCON),
    ("gpt2", "GPT2LMHeadModel", {"n_ctx": 512}),
]


def convert(gguf, folder, architecture, changes):
    build(architecture, changes, "f32").save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    if config.get("multi_query") and not config["new_decoder_architecture"]:
        config["num_kv_heads"] = 1  # the converter reads this, and not multi_query
        (folder / "config.json").write_text(json.dumps(config))
    path = folder.with_suffix(".gguf")
    model = importlib.import_module("conversion").get_model_class(architecture)(
        folder, gguf.LlamaFileType.ALL_F32, path
    )
    model.set_vocab = lambda: model.gguf_writer.add_tokenizer_model("none")
    model.write()
    return gguf.GGUFReader(path)


def describe(file):
    """RoPE's factors are computed, so they are kept as numbers. Of any other tensor: its sizes and digest."""
    family = file.fields["general.architecture"].contents()
    keys = {key: field.contents() for key, field in file.fields.items() if key.startswith(family + ".")}
    keys.pop("falcon.tensor_data_layout", None)  # which nothing reads
    out = {"family": family, "keys": keys, "tensors": {}}
    for tensor in file.tensors:
        if tensor.name == "rope_freqs.weight":
            out["rope_factors"] = tensor.data.tolist()
        else:
            digest = hashlib.sha256(tensor.data.tobytes()).hexdigest()[:12]
            out["tensors"][tensor.name] = f"{'x'.join(map(str, tensor.data.shape))} {digest}"
    return out


def main(llama_cpp, folder):
    sys.path[:0] = [llama_cpp, f"{llama_cpp}/gguf-py"]
    gguf = importlib.import_module("gguf")
    cases = []
    for name, architecture, changes in CASES:
        file = convert(gguf, Path(folder, name.replace(" ", "-")), architecture, changes)
        cases.append({"name": name, "architecture": architecture, "config": changes} | describe(file))
    save("converted.json", cases)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else scratch)
