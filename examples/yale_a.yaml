# The RDA study on Yale A, whose 75 training images of 15 people allow fewer features than ORL's.
# facebench run examples/yale_a.yaml --data yalefaces.zip
title: RDA on Yale A
data: {kind: folder, path: yalefaces.zip, size: [48, 48]}
split: {kind: first, train: 5}
degrade:
  all: {kind: lighting, gain: 0.5}
model:
  preprocess: {each: [none, standardize, equalize]}
  features:
    each:
      PCA: {kind: eigenfaces, n_components: {each: [10, 20, 30, 40, 50, 60, 70]}}
      LDA: {kind: fisherfaces, n_components: {each: [3, 6, 9, 12, 14]}}
  classifier:
    each:
      RDA: rda_cv
      L2: {kind: nearest_mean, metric: euclidean}
      angle: {kind: nearest_mean, metric: cosine}
average: [n_components]
figures:
  - {kind: lines, x: n_components, series: preprocess, panels: [features, classifier]}
