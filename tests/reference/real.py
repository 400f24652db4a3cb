"""Makes real.json: Transformers' outputs for published checkpoints, on text written for this test."""

import transformers
from huggingface_hub import hf_hub_download
from outputs import run, sample, save
from tokenizers import Tokenizer

STORY = (
    "The lighthouse at Karsholm was built in 1874, after three ships ran aground there in a single winter. "
    "Its first keeper, Ingrid Halvorsen, climbed the 212 steps twice a night to trim the wick, and wrote "
    "down the wind, the tide and every sail that she saw. Her notebooks are now kept in Bergen, where "
    "scientists from the University of Oslo use them to study how storms in the North Sea have changed.\n\n"
    '"Nobody asked her to measure anything," says the curator. "She simply could not bear to guess."\n\n'
    "To find the mean of her readings, add them up and divide by their number:\n\n"
    "def mean(values):\n    return sum(values) / len(values)\n\n"
    "For January 1881 this gives -3.5 °C, the coldest month on record. The lamp was electrified in 1932 "
    "and automated in 1979, and the keeper's house is now a café that serves crème brûlée to walkers. "
    "On a clear evening the beam can still be seen from twenty miles away, sweeping the water once every "
    "twelve seconds, although few of the ships that pass have any need of it."
)
REVIEWS = (
    "A warm, funny film that earns every one of its tears.",
    "Two hours I will never get back: the plot limps and the jokes don't land.",
    "It's not bad, exactly, but I wouldn't call it good.",
)
NEWS = "Amara Okafor left Siemens in Munich to join the Kenyan team at the United Nations in Nairobi."
LONGER = " ".join((STORY, NEWS, *REVIEWS))
QUESTION = "When was the lighthouse automated?"


def load(name, kind):
    return kind.from_pretrained(name, dtype="float32", attn_implementation="eager")


def case(name, model, text, tokens, spread, top, step=1):
    outputs = run(model, tokens)
    head = {"name": name, "text": text, "tolerance": 1e-3, "tokens": tokens}
    return head | sample(outputs, range(0, len(outputs), step), spread, top)


def decoder_case(name, text, step=1):
    tokens = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).encode(text).ids
    assert len(tokens) > 256, "the text must cross an attention tile"
    return case(
        name, load(name, transformers.AutoModelForCausalLM), text, tokens, spread=10, top=3, step=step
    )


def encoder_cases(name, kind, texts, step=1):
    model, tokenizer = load(name, kind), transformers.AutoTokenizer.from_pretrained(name)
    return [case(name, model, text, tokenizer(text).input_ids, spread=12, top=1, step=step) for text in texts]


def pair_case(name, first, second):
    pair = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).encode(first, second)
    outputs = run(load(name, transformers.AutoModelForSequenceClassification), pair.ids, pair.type_ids)
    head = {"name": name, "tolerance": 1e-3, "tokens": pair.ids, "token_types": pair.type_ids}
    return head | sample(outputs, [0], spread=1, top=1)


if __name__ == "__main__":
    save(
        "real.json",
        [
            decoder_case("HuggingFaceTB/SmolLM2-135M-Instruct", STORY),
            *encoder_cases(
                "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
                transformers.AutoModelForSequenceClassification,
                [*REVIEWS, "", STORY],
            ),
            *encoder_cases("dslim/bert-base-NER", transformers.AutoModelForTokenClassification, [NEWS]),
            *encoder_cases(
                "sentence-transformers/all-MiniLM-L6-v2", transformers.AutoModel, [NEWS, REVIEWS[0]]
            ),
            decoder_case("openai-community/gpt2", LONGER, step=7),
            *encoder_cases(
                "answerdotai/ModernBERT-base", transformers.AutoModel, [REVIEWS[0], LONGER], step=7
            ),
            pair_case("cross-encoder/ms-marco-MiniLM-L6-v2", QUESTION, "It was automated in 1979."),
        ],
    )
