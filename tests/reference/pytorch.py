"""Makes pytorch.json: files that torch.save() wrote, with their values cut out for the tests to generate.

A case has the rest of the file, in hex between the holes, and the SHA-256 of the whole.
"""

import hashlib
import io
import json
from importlib.metadata import version
from pathlib import Path

import torch
from tiny import build


def raw(tensor):
    return tensor.detach().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()


def case(name, state, holes=(), **options):
    """holes are pairs of a storage's bytes and of what a test makes them from."""
    file = io.BytesIO()
    torch.save(state, file, **options)
    data = file.getvalue()
    parts, done = [], 0
    for start, size, source in sorted((data.index(values), len(values), source) for values, source in holes):
        parts += [data[done:start].hex(), source | {"bytes": size}]
        done = start + size
    return {"name": name, "sha256": hashlib.sha256(data).hexdigest(), "parts": [*parts, data[done:].hex()]}


def views_case(name, **options):
    holes = []

    def storage(dtype, count):
        step = 7 + len(holes)
        values = bytes(step * i % 251 for i in range(count * dtype.itemsize))
        holes.append((values, {"step": step}))
        return torch.frombuffer(bytearray(values), dtype=torch.uint8).view(dtype).clone()

    flat = storage(torch.float32, 24)
    state = torch.nn.Identity().state_dict()
    state |= {
        "whole": flat.view(4, 6),
        "slice": flat[6:18].view(2, 6),
        "columns": flat[3:23].view(5, 4).t(),
        "scattered": flat[::2],
        "half": torch.nn.Parameter(storage(torch.float16, 6).view(2, 3)),
        "brain": storage(torch.bfloat16, 15).view(5, 3).t(),
        "ids": storage(torch.int64, 3).expand(1, -1),
        "steps": 70000,
        "loss": 0.5,
    }
    tensors = {key: value for key, value in state.items() if torch.is_tensor(value) and key != "scattered"}
    expected = {key: {"shape": [*value.shape], "hex": raw(value).hex()} for key, value in tensors.items()}
    return case(name, state, holes, **options) | {"tensors": expected}


def model_case():
    """Tied, and with transposed views both of a matrix that GPT-2 holds transposed and of a table."""
    model = build("GPT2LMHeadModel", {"n_layer": 1}, "f32")
    holes = []
    for name, parameter in model.named_parameters():
        by_columns = name.endswith(("c_attn.weight", "wte.weight"))
        if by_columns:
            parameter.data = parameter.data.t().contiguous().t()
        holes.append((raw(parameter.t() if by_columns else parameter), {"tensor": name, "t": by_columns}))
    return case("gpt2", model.state_dict(), holes, _use_new_zipfile_serialization=False)


def main():
    cases = [
        views_case("zip"),
        views_case("zip, protocol 4", pickle_protocol=4),
        views_case("legacy", _use_new_zipfile_serialization=False),
        model_case(),
        case("module", torch.nn.Identity()),
        case("nested", {"state_dict": {"empty": torch.zeros(0)}}),
    ]
    lines = ",\n".join(json.dumps(item) for item in cases)
    text = f'{{"made_with": {{"torch": "{version("torch")}"}}, "cases": [\n{lines}]}}\n'
    Path(__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
