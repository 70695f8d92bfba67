title: A plug-in method beside Pc-LDA
data: {kind: orl}
split: {kind: first, train: 3}
degrade:
  test: {kind: dead_pixels, rate: {each: [0, 0.2]}}
model:
  each:
    Pc-LDA:
      features: pclda
      classifier: {kind: nearest_mean, metric: cosine}
    mine:
      preprocess: [{kind: gamma, power: 0.5}, standardize]
      classifier: {kind: ridge, alpha: {tune: [10, 1000]}}
