# Ranks, verification and open-set identification, with ten people kept out of training.
title: Verification and open-set identification
repeats: 10
data: {kind: orl}
split: {kind: random, train: 3, unknown: 10}
model:
  features:
    each:
      Pc-LDA: {kind: pclda}
      Fisherfaces: {kind: fisherfaces}
      Eigenfaces: {kind: eigenfaces, n_components: c-1}
  classifier: {kind: nearest_mean, metric: cosine}
measures: {ranks: [2, 5], false_accept_rate: 0.02}
tables:
  - {name: main, rows: features, value: [rank_1, rank_5, eer, verification_rate, open_set_rate]}
figures:
  - {kind: cmc, title: Cumulative match characteristic}
  - {kind: roc, title: Receiver operating characteristic}
  - {kind: det, title: Detection error trade-off}
  - {kind: open_set, title: Open-set identification}
