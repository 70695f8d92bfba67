# Two claims of Pima and Aladjem that cut across their figures: that PCA features suit RDA better
# than LDA features, and that the bump comes from choosing almost no regularisation.
title: PCA against LDA features, and the cause of the bump
repeats: 10
data: {kind: orl, size: [48, 48]}
split:
  each:
    first five: {kind: first, train: 5}
    random: {kind: random, train: 5}
degrade:
  all: {kind: lighting, gain: 0.5}
model:
  preprocess: equalize
  features:
    each:
      PCA 40: {kind: eigenfaces, n_components: 40}
      PCA 80: {kind: eigenfaces, n_components: 80}
      LDA: {kind: fisherfaces}
  classifier:
    each:
      RDA: {kind: rda_cv}
      least regularised: {kind: rda, pooling: 1e-4, shrinkage: 1e-4}
      middle of the grid: {kind: rda, pooling: 0.5, shrinkage: 0.5}
figures:
  - {kind: bars, name: features, x: features, series: classifier, panels: split}
claims:
  - says: RDA does better on 40 PCA features than on LDA features (first five images)
    where: {split: first five, classifier: RDA}
    better: {features: PCA 40}
    than: {features: LDA}
  - says: RDA does better on 40 PCA features than on LDA features (random splits)
    where: {split: random, classifier: RDA}
    better: {features: PCA 40}
    than: {features: LDA}
  - says: At 80 PCA features, the least regularised RDA overfits (first five images)
    where: {split: first five, features: PCA 80}
    better: {classifier: middle of the grid}
    than: {classifier: least regularised}
  - says: At 80 PCA features, the least regularised RDA overfits (random splits)
    where: {split: random, features: PCA 80}
    better: {classifier: middle of the grid}
    than: {classifier: least regularised}
