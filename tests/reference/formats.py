"""Makes formats.json: GGUF's formats as the gguf package has them, f16 as NumPy and bf16 as PyTorch.

Awkward rows are kept whole, as the hex of their little-endian bytes. Long inputs, which
tests/models/test_formats.c makes in the same way, are kept as the SHA-256 of the results.

The argument is the path of llama.cpp's libggml-base.so, whose error is recorded for the formats that search.
"""

import ctypes
import hashlib
import sys

import gguf
import numpy as np
import torch
from outputs import save
from tiny import uniform


def round_trip(name, values):
    """The stored bytes, and the floats that they stand for."""
    with np.errstate(over="ignore", invalid="ignore"):
        if name == "f16":
            stored = values.astype(np.float16)
            return stored, stored.astype(np.float32)
        if name == "bf16":
            stored = torch.from_numpy(values).bfloat16()
            return stored.view(torch.int16).numpy(), stored.float().numpy()
        kind = gguf.GGMLQuantizationType[name.upper()]
        stored = gguf.quantize(values, kind)
        return stored, gguf.dequantize(stored, kind)


def block(*values):
    return np.array([*values, *[0] * (32 - len(values))], dtype=np.float32)


def awkward_blocks():
    noise, steps = uniform("noise", 32), np.arange(31)
    return {
        "noise": noise,
        "zeros": block(),
        "negative zeros": -block(),
        "one value": block(0, 0, 0, 0.3),
        "all equal": block(*[-1.7] * 32),
        "all positive": np.abs(noise),
        "largest twice, positive first": block(0.5, 2, -2, 1),
        "largest twice, negative first": block(0.5, -2, 2, 1),
        "ties at 8 bits": block(127, *(steps - 15.5)),
        "just under ties at 8 bits": block(127, *np.nextafter(np.float32(steps - 15.5), np.float32(0))),
        "ties at 4 bits": block(-8, *(steps / 2 - 7.5)),
        "just under ties at 4 bits": block(-8, *np.nextafter(np.float32(steps / 2 - 7.5), np.float32(-9))),
        "an outlier": block(*noise[:31], 3000),
        "a subnormal scale": noise * 1e-4,
        "a scale that rounds to zero": noise * 1e-30,
        "huge": noise * 5e5,
    }


def awkward_floats():
    ties = [1 + odd * 2.0**-bits for bits in (8, 11) for odd in (1, 3)]
    small = [2.0**-14, 2.0**-24, 2.0**-25, 3 * 2.0**-25, 1e-40]
    large = [65504, 65519.996, 65520, 3.4e38, np.inf]
    edges = [0.0, 0.1, *ties, *small, *large]
    return block(*edges, *[-value for value in edges])


def seeded_blocks():
    """4,096 blocks of 16-bit noise, so that ties occur, scaled by 2^-24 to 2^7."""
    scales = np.exp2(np.arange(4096) % 32 - 24).astype(np.float32)
    return (uniform("blocks", 4096 * 32).reshape(-1, 32) * scales[:, None]).ravel()


def rounding_edges():
    """Every float at or next to a multiple of 2^12 in its bits, which holds every tie. NaNs become 0."""
    bits = (np.arange(2**20, dtype=np.uint32)[:, None] << 12) + np.array([0, 1, 0xFFF], dtype=np.uint32)
    values = bits.ravel().view(np.float32)
    return np.where(np.isnan(values), np.float32(0), values)


def whole(name, title, values):
    stored, restored = (array.tobytes().hex() for array in round_trip(name, values))
    return {
        "name": title,
        "format": name,
        "input": values.tobytes().hex(),
        "stored": stored,
        "restored": restored,
    }


def hashed(name, title, values):
    stored, restored = (hashlib.sha256(array.tobytes()).hexdigest() for array in round_trip(name, values))
    return {"name": title, "format": name, "stored": stored, "restored": restored}


def arbitrary(name):
    """512 blocks of any bytes, restored. NaNs become 0."""
    kind = gguf.GGMLQuantizationType[name.upper()]
    stored = ((uniform("bytes", 512 * gguf.GGML_QUANT_SIZES[kind][1]) + 1) * 128).astype(np.uint8)
    with np.errstate(invalid="ignore"):
        values = gguf.dequantize(stored, kind)
    restored = hashlib.sha256(np.where(np.isnan(values), np.float32(0), values).tobytes()).hexdigest()
    return {"name": "arbitrary bytes", "format": name, "restored": restored}


def searched(name, ggml):
    """The squared error of llama.cpp's quantizer on values with a bell's shape."""
    kind = gguf.GGMLQuantizationType[name.upper()]
    values = uniform("bell", 4 * 32768).reshape(4, -1).sum(axis=0)
    block, size = gguf.GGML_QUANT_SIZES[kind]
    stored = np.empty(values.size // block * size, dtype=np.uint8)
    rows = [ctypes.c_int64(n) for n in (0, 1, values.size)]
    ggml.ggml_quantize_chunk(int(kind), values.ctypes, stored.ctypes, *rows, None)
    error = np.square(gguf.dequantize(stored, kind) - values, dtype=np.float64).sum()
    return {"name": "bell", "format": name, "squared_error": round(float(error), 4)}


if __name__ == "__main__":
    cases = []
    for name in ("q8_0", "q4_0"):
        cases += [whole(name, title, values) for title, values in awkward_blocks().items()]
        cases.append(hashed(name, "seeded blocks", seeded_blocks()))
    for name in ("f16", "bf16"):
        cases += [whole(name, "edges", awkward_floats()), hashed(name, "rounding edges", rounding_edges())]
    for name in ("q4_1", "q5_0", "q5_1"):
        cases += [hashed(name, "seeded blocks", seeded_blocks()), arbitrary(name)]
    for name in ("q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"):
        cases += [arbitrary(name), searched(name, ctypes.CDLL(sys.argv[1]))]
    save("formats.json", cases)
