# The claims of rda_lda again, over random splits.
title: RDA on LDA features over 10 random splits
repeats: 10
data: {kind: orl, size: [48, 48]}
split: {kind: random, train: 5}
degrade:
  all: {kind: lighting, gain: 0.5}
model:
  preprocess:
    each:
      none: []
      standardize: {kind: standardize}
      equalize: {kind: equalize}
  features:
    kind: fisherfaces
    n_components:
      each: [3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 33, 36, 39]
  classifier:
    each:
      RDA: {kind: rda_cv}
      L2: {kind: nearest_mean, metric: euclidean}
      angle: {kind: nearest_mean, metric: cosine}
average: [n_components]
figures:
  - {kind: lines, name: error, x: n_components, series: preprocess, panels: classifier}
  - kind: lines
    name: selected
    title: What leave-one-out chose on average, with LDA features
    where: {classifier: RDA}
    x: n_components
    y: [pooling, shrinkage]
    panels: preprocess
claims:
  - says: With LDA features, RDA and L2 are within 5 points
    better: {classifier: RDA}
    than: {classifier: L2}
    over: [preprocess, n_components]
    between: [-0.05, 0.05]
  - says: With LDA features, RDA and angle are within 5 points
    better: {classifier: RDA}
    than: {classifier: angle}
    over: [preprocess, n_components]
    between: [-0.05, 0.05]
  - says: With LDA features, RDA beats angle
    better: {classifier: RDA}
    than: {classifier: angle}
    over: [preprocess, n_components]
