"""Prints the probabilities that tests/harness/test_fit.c expects of a logistic regression."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS, INPUTS, PENALTY = 60, 20, 0.05

row, column = np.indices((ROWS, INPUTS))
labels = np.arange(ROWS) * 7 // 5 % 3
noise = (row * row * 31 + row * column * 17 + column * column * 7) % 23
features = (noise + 4 * (column % 3 == labels[:, None])) * column + 100.0
model = make_pipeline(StandardScaler(), LogisticRegression(C=1 / (PENALTY * ROWS), tol=1e-12, max_iter=10000))
print(model.fit(features, labels).predict_proba(features[:4]).round(6).tolist())
