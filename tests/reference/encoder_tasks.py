"""Prints the expected values in tests/tasks/test_encoders.c and test_real_encoders.c.

Needs torch, transformers, seqeval, scipy and scikit-learn, and the data sets in RIDGE_DATA_DIR.
"""

import csv
import os
from pathlib import Path

import torch
import transformers
from scipy.stats import spearmanr
from seqeval.metrics import classification_report
from sklearn.metrics import f1_score

DATA = Path(os.environ["RIDGE_DATA_DIR"])


def print_entity_f1(name, truth, decided):
    report = classification_report(truth, decided, output_dict=True)
    print(name, {key: (round(float(row["f1-score"]), 9), int(row["support"])) for key, row in report.items()})


def small_cases():
    truth = ["B-A I-A O I-B I-B B-B", "I-A I-B O S-A B-B E-B", "O O B-A B-A E-A I-A"]
    decided = ["I-A I-A O B-B B-B B-B", "B-A I-B I-B S-A I-B I-B", "E-B O B-A I-A E-A S-A"]
    print_entity_f1("tags", [tags.split() for tags in truth], [tags.split() for tags in decided])
    print("ties", spearmanr([1, 2, 2, 3, 5, 5, 5, 0], [0.3, 0.1, 0.4, 0.4, 0.9, 0.2, 0.9, 0.1]).statistic)
    sets = [[1, 0, 1], [0, 0, 0], [1, 1, 0], [0, 1, 0]], [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 1, 1]]
    print("sets", [f1_score(*sets, average=average) for average in ("macro", "micro")])


def wikigold(name, count):
    blocks = (DATA / "wikigold/wikigold.conll.txt").read_text().strip().split("\n\n")
    sentences = [
        [line.split() for line in block.split("\n")] for block in blocks if "-DOCSTART-" not in block
    ]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForTokenClassification.from_pretrained(name)
    truth, decided = [], []
    for sentence in sentences[:count]:
        words, tags = zip(*sentence, strict=True)
        inputs = tokenizer(list(words), is_split_into_words=True, return_tensors="pt")
        best = model(**inputs).logits[0].argmax(-1).tolist()
        truth.append(list(tags))
        decided.append([model.config.id2label[best[inputs.word_ids().index(i)]] for i in range(len(words))])
    print_entity_f1(name, truth, decided)


def stsb(name, count, cross):
    with (DATA / "stsb/stsb-en-test.csv").open(newline="") as file:
        rows = list(csv.reader(file))[:count]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    kind = transformers.AutoModelForSequenceClassification if cross else transformers.AutoModel
    model = kind.from_pretrained(name)

    def run(*texts):
        return model(**tokenizer(*texts, return_tensors="pt"))[0][0]

    values = [
        float(run(a, b) if cross else torch.cosine_similarity(run(a).mean(0), run(b).mean(0), dim=0))
        for a, b, _ in rows
    ]
    print(name, spearmanr([float(row[2]) for row in rows], values).statistic)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    small_cases()
    wikigold("dslim/bert-base-NER", 40)
    stsb("sentence-transformers/all-MiniLM-L6-v2", 100, cross=False)
    stsb("cross-encoder/ms-marco-MiniLM-L6-v2", 100, cross=True)
