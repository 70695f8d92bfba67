# The RDA study on Extended Yale B. Its lighting changes are real, so none is added.
# facebench run examples/yale_b.yaml --data YaleB_32x32.mat
title: RDA on Extended Yale B
data: {kind: matrix, path: YaleB_32x32.mat}
split: {kind: random, train: 5}
model:
  preprocess: {each: [none, standardize, equalize]}
  features:
    each:
      PCA: {kind: eigenfaces, n_components: {each: [10, 25, 50, 100, 150]}}
      LDA: {kind: fisherfaces, n_components: {each: [5, 10, 20, 30, 37]}}
  classifier:
    each:
      RDA: rda_cv
      L2: {kind: nearest_mean, metric: euclidean}
      angle: {kind: nearest_mean, metric: cosine}
average: [n_components]
figures:
  - {kind: lines, x: n_components, series: preprocess, panels: [features, classifier]}
