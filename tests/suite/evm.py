"""Recomputes what evm.rs prints, from the samples and the observations alone."""

import sys
from collections import Counter, defaultdict

import numpy as np
from scipy.linalg import lstsq
from scipy.stats import chi2_contingency

rows = defaultdict(list)
for line in sys.stdin:
    kind, *fields = line.rstrip("\n").split("\t")
    rows[kind].append(fields)

samples = defaultdict(list)
for subject, terms, headings in rows["sample"]:
    samples[subject].append((set(terms.split("|")), set(headings.split("|"))))

expected = {}
for subject, records in samples.items():
    for term, heading in {(t, h) for terms, headings in records for t in terms for h in headings}:
        counts = Counter((term in terms, heading in headings) for terms, headings in records)
        table = [[counts[has_term, has_heading] for has_heading in (True, False)] for has_term in (True, False)]
        test = chi2_contingency(table, correction=False, lambda_="log-likelihood")
        if table[0][0] > test.expected_freq[0][0] + 1e-9:
            expected[subject, term, heading] = test.statistic

actual = {(subject, term, heading): float(weight) for subject, term, heading, weight in rows["weight"]}
assert len(expected) > 400, len(expected)
assert actual.keys() == expected.keys(), actual.keys() ^ expected.keys()
np.testing.assert_allclose([actual[pair] for pair in expected], list(expected.values()), rtol=1e-9, atol=1e-12)

history = np.array(rows["observation"], dtype=float)
times = history[:, 2]
coefficients, residue, _, _ = lstsq(np.column_stack([np.ones(len(times)), history[:, :2]]), times)
r_squared = 1 - residue / np.sum((times - times.mean()) ** 2)
np.testing.assert_allclose(np.array(rows["model"][0], dtype=float), [*coefficients, r_squared], rtol=1e-9)
print(f"{len(expected)} weights and the regression agree with SciPy")
