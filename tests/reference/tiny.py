"""Makes tiny.json: Transformers' outputs for the checkpoints that tests/models/tiny.c writes."""

import copy
import math

import numpy as np
import torch
import transformers
from outputs import run, sample, save

LLAMA = {
    "vocab_size": 275,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "tie_word_embeddings": False,
}
BERT = {
    "vocab_size": 123,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
DISTILBERT = {"vocab_size": 123, "dim": 64, "hidden_dim": 96, "n_layers": 2, "n_heads": 2}
QWEN3 = {
    "vocab_size": 275,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
}
# Transformers' own special ids would be outside the vocabulary.
NO_SPECIAL_IDS = dict.fromkeys(
    ("pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 0
)
FAMILIES = {
    "Llama": LLAMA,
    "Mistral": LLAMA,
    "Qwen2": LLAMA,
    "Qwen3": QWEN3,
    "Falcon": {"vocab_size": 275, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2},
    "GPT2": {"vocab_size": 275, "n_embd": 64, "n_layer": 2, "n_head": 2, "n_positions": 512} | NO_SPECIAL_IDS,
    "Bert": BERT,
    "DistilBert": DISTILBERT,
    "Roberta": BERT,
    "XLMRoberta": BERT,
    "ModernBert": BERT | {"num_hidden_layers": 3, "local_attention": 16} | NO_SPECIAL_IDS,
}

# No size is a multiple of a vector, a panel or a block.
ODD_SIZES = {"hidden_size": 90, "num_attention_heads": 9, "intermediate_size": 51}
LINEAR = {"rope_type": "linear", "factor": 4.0}
# The head's wavelengths fall in all three of the bands: kept, blended and stretched.
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}

# Past one attention tile of 256 keys, and five pages of 64.
LONG = 330
# The first rows, and those on either side of each edge.
ROWS = (0, 1, 2, 7, 16, 31, 32, 63, 64, 65, 127, 128, 192, 255, 256, 257, 320)

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def uniform(name, count):
    """In [-1, 1): the top 16 bits of SplitMix64, seeded by the FNV-1a hash of the name."""
    seed = 0xCBF29CE484222325
    for byte in name.encode():
        seed = (seed ^ byte) * 0x100000001B3 % 2**64
    z = np.uint64(seed) + np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return ((z ^ (z >> 31)) >> 48).astype(np.float32) / 32768 - 1


def weights(name, shape):
    centre, spread = int(len(shape) == 1 and "weight" in name), 0.5
    if len(shape) == 2 and "embed" not in name:
        sharp = any(
            word in name for word in ("q_proj", "k_proj", "query", "key", "q_lin", "k_lin", "c_attn", "Wqkv")
        )
        spread = (3 if sharp else 2) / math.sqrt(shape[1])
    return torch.from_numpy(centre + np.float32(spread) * uniform(name, math.prod(shape))).reshape(shape)


def build(architecture, changes, stored):
    """Transformers says which tensors there are, so the C side's list is checked too."""
    defaults = next(config for family, config in FAMILIES.items() if architecture.startswith(family))
    config = {key: value for key, value in (defaults | changes).items() if value is not None}
    if "Token" in architecture:
        config["num_labels"] = 5
    kind = getattr(transformers, architecture)
    model = kind(kind.config_class(**copy.deepcopy(config), attn_implementation="eager"))
    # A tied matrix is made from its name in the body, so those come last.
    named = model.named_parameters(remove_duplicate=False)
    for name, parameter in sorted(named, key=lambda item: item[0].startswith(model.base_model_prefix)):
        parameter.data = weights(name, parameter.shape).to(DTYPES[stored]).float()
    return model


def case(name, architecture, changes=None, length=40, **options):
    changes, stored = changes or {}, options.get("stored", "f32")
    model = build(architecture, changes, stored)
    tokens = ((uniform(name, length) + 1) / 2 * model.config.vocab_size).astype(int).tolist()
    tokens[-1] = model.config.vocab_size - 1
    for place in options.pop("padded", ()):
        tokens[place] = model.config.pad_token_id
    types = options.get("token_types")
    outputs = run(model, tokens, types)
    rows = [row for row in options.pop("rows", ROWS) if row < len(outputs) - 1] + [len(outputs) - 1]
    kept = sample(outputs, rows, spread=6, top=1)

    # RoPE angles in f32 lose accuracy with position. Encoders must be close enough to tell the GELUs apart.
    rotary = hasattr(model.config, "rope_parameters")
    tolerance = 1e-3 if "Llama" in architecture or (rotary and length >= LONG) else 1e-4 if rotary else 5e-5
    if not options.pop("visible", True):
        assert np.array_equal(outputs, run(build(architecture, {}, "f32"), tokens))
    elif changes or types or stored != "f32":
        check_visible(name, kept, tolerance, run(build(architecture, {}, "f32"), tokens))
    head = {"name": name, "architecture": architecture, "config": changes, **options}
    return head | {"tolerance": tolerance, "tokens": tokens} | kept


def check_visible(name, kept, tolerance, plain):
    """A program that ignored what the case changes must fail it."""
    if plain.shape[1] == kept["width"]:
        moved = max(np.abs(plain[s["row"], s["columns"]] - s["values"]).max() for s in kept["samples"])
        assert moved > 4 * tolerance, f"{name} is only {moved} from the plain model"


def llama_cases():
    def llama(name, changes=None, length=70, **options):
        return case(f"llama {name}", "LlamaForCausalLM", changes, length, **options)

    def parameters(rope):
        return {"rope_theta": None, "rope_parameters": rope | {"rope_theta": 500.0}}

    return [
        llama("untied", length=LONG),
        llama("tied", {"tie_word_embeddings": True}),
        llama("ungrouped heads", {"num_attention_heads": 4, "num_key_value_heads": None}),
        llama("groups of 3", {"num_attention_heads": 6, "num_key_value_heads": 2, "hidden_size": 96}, LONG),
        llama("groups of 7", {"num_attention_heads": 7, "hidden_size": 224, "num_hidden_layers": 1}),
        llama("head_dim 48", {"head_dim": 48}),
        llama("head_dim 64", {"head_dim": 64, "num_key_value_heads": 2}),
        llama("head_dim 128", {"head_dim": 128, "num_hidden_layers": 1}),
        llama("odd sizes", ODD_SIZES),
        llama("gelu", {"hidden_act": "gelu"}),
        llama("rope_theta", {"rope_theta": 500000.0}),
        llama("linear scaling", {"rope_scaling": LINEAR}),
        llama("linear scaling under its old key", {"rope_scaling": {"type": "linear", "factor": 4.0}}),
        llama("llama3 scaling", {"rope_scaling": LLAMA3}, LONG),
        llama("rope_parameters", parameters({"rope_type": "default"})),
        llama("linear rope_parameters", parameters(LINEAR)),
        llama("llama3 rope_parameters", parameters(LLAMA3)),
        llama("attention_bias", {"attention_bias": True}),
        llama("mlp_bias", {"mlp_bias": True}),
        llama("rms_norm_eps", {"rms_norm_eps": 0.01}),
        llama("defaults", {"rms_norm_eps": None, "rope_theta": None, "num_hidden_layers": 3}),
        llama("in f16", stored="f16"),
        llama("in bf16 shards", stored="bf16", shards=3),
    ]


def short(name, architecture, changes=None, **options):
    """Fewer rows do where no edge of a page or a tile is crossed."""
    return case(name, architecture, changes, rows=(0, 7, 16, 31), **options)


def mistral_and_qwen_cases():
    qwen = {"sliding_window": 9, "max_window_layers": 1}
    sliding = qwen | {"use_sliding_window": True}
    return [
        short("mistral", "MistralForCausalLM"),
        short("mistral window of 1", "MistralForCausalLM", {"sliding_window": 1}),
        case("mistral window of 70", "MistralForCausalLM", {"sliding_window": 70}, LONG),
        short("qwen2", "Qwen2ForCausalLM"),
        short("qwen2 window not in use", "Qwen2ForCausalLM", qwen, visible=False),
        short("qwen2 window in the last layer", "Qwen2ForCausalLM", sliding),
        short("qwen2 window in every layer", "Qwen2ForCausalLM", sliding | {"max_window_layers": 0}),
        short("qwen3", "Qwen3ForCausalLM"),
        short(
            "qwen3 tied, with biases",
            "Qwen3ForCausalLM",
            {"tie_word_embeddings": True, "attention_bias": True},
        ),
        short(
            "qwen3 layer_types",
            "Qwen3ForCausalLM",
            sliding | {"layer_types": ["sliding_attention", "full_attention"]},
        ),
    ]


def falcon_cases():
    def falcon(name, changes=None, **options):
        return short(f"falcon {name}", "FalconForCausalLM", changes, **options)

    new = {"new_decoder_architecture": True, "hidden_size": 60, "num_attention_heads": 6, "num_kv_heads": 2}
    return [
        falcon("7B"),
        falcon("7B ignores num_kv_heads", {"num_kv_heads": 2}, visible=False),
        falcon("71 heads", {"num_attention_heads": 71, "hidden_size": 142, "ffn_hidden_size": 32}),
        falcon("40B", new),
        falcon("40B with biases, in bf16", new | {"bias": True}, stored="bf16"),
        falcon(
            "11B", new | {"num_ln_in_parallel_attn": 1, "tie_word_embeddings": False, "rope_theta": 500.0}
        ),
        falcon("in sequence, ungrouped", {"parallel_attn": False, "multi_query": False, "bias": True}),
    ]


def gpt2_cases():
    def gpt2(name, changes=None, **options):
        return short(f"gpt2 {name}", "GPT2LMHeadModel", changes, **options)

    return [
        gpt2("tied"),
        gpt2("untied, at its last position", {"tie_word_embeddings": False, "n_positions": 40}),
        gpt2("odd sizes", {"n_embd": 90, "n_head": 9, "n_inner": 51}),
        gpt2("erf GELU", {"activation_function": "gelu"}),
        gpt2("in f16", stored="f16"),
    ]


def head_cases(family):
    heads = {
        "bare": "Model",
        "masked LM": "ForMaskedLM",
        "classifier": "ForSequenceClassification",
        "tagger": "ForTokenClassification",
    }
    return [short(f"{family.lower()} {name}", family + head) for name, head in heads.items()]


def roberta_cases():
    return [
        *head_cases("Roberta"),
        *head_cases("XLMRoberta"),
        short("roberta with padding in the text", "RobertaModel", padded=(7, 20)),
        short(
            "roberta pad_token_id, at its last position",
            "RobertaModel",
            {"pad_token_id": 0, "max_position_embeddings": 41},
        ),
    ]


def modernbert_cases():
    def bare(name, changes):
        return short(f"modernbert {name}", "ModernBertModel", changes)

    def classifier(name, changes):
        return short(f"modernbert {name}", "ModernBertForSequenceClassification", changes)

    full, sliding = "full_attention", "sliding_attention"
    ropes = {full: {"rope_type": "default", "rope_theta": 500.0}, sliding: LINEAR | {"rope_theta": 50.0}}
    biases = dict.fromkeys(("norm_bias", "attention_bias", "mlp_bias", "classifier_bias"), True)
    return [
        *head_cases("ModernBert"),
        case("modernbert window of 128", "ModernBertModel", {"local_attention": 128}, LONG),
        bare("global_attn_every_n_layers", {"global_attn_every_n_layers": 2}),
        bare("global_rope_theta", {"global_rope_theta": 500.0}),
        bare("with mmBERT's thetas", {"global_rope_theta": 160000, "local_rope_theta": 160000}),
        bare(
            "as Transformers 5 writes it", {"layer_types": [sliding, full, sliding], "rope_parameters": ropes}
        ),
        bare("odd sizes", ODD_SIZES),
        classifier("mean pooling", {"classifier_pooling": "mean"}),
        classifier("biases", biases),
        classifier("classifier_activation", {"classifier_activation": "silu"}),
    ]


def encoder_cases(family, activation):
    name = family.lower()
    return [
        case(f"{name} bare", f"{family}Model", length=LONG),
        case(f"{name} masked LM", f"{family}ForMaskedLM"),
        case(f"{name} classifier", f"{family}ForSequenceClassification"),
        case(f"{name} classifier of one token", f"{family}ForSequenceClassification", length=1),
        case(f"{name} tagger", f"{family}ForTokenClassification"),
        case(f"{name} gamma and beta", f"{family}ForMaskedLM", old_names=True),
        case(f"{name} gelu_new", f"{family}Model", {activation: "gelu_new"}),
        case(f"{name} relu", f"{family}Model", {activation: "relu"}),
        case(f"{name} in f16 shards", f"{family}ForTokenClassification", stored="f16", shards=2),
    ]


if __name__ == "__main__":
    save(
        "tiny.json",
        [
            *llama_cases(),
            *encoder_cases("Bert", "hidden_act"),
            case("bert layer_norm_eps", "BertModel", {"layer_norm_eps": 0.01}),
            case("bert odd sizes", "BertModel", ODD_SIZES),
            case("bert heads of 16", "BertModel", {"num_attention_heads": 4}),
            case(
                "bert at its last position",
                "BertModel",
                {"max_position_embeddings": 40, "hidden_act": "relu"},
            ),
            *encoder_cases("DistilBert", "activation"),
            short("bert pair", "BertForSequenceClassification", token_types=[0] * 15 + [1] * 25),
            *mistral_and_qwen_cases(),
            *falcon_cases(),
            *gpt2_cases(),
            *roberta_cases(),
            *modernbert_cases(),
        ],
    )
