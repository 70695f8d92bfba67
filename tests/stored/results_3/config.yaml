# To make these results again: facebench run config.yaml
title: Stored results
data: {kind: gaussians, per_class: 12, spread: 2, offset: 30}
split: {kind: first, train: 5}
model:
  features:
    each: [pclda, fisherfaces]
  classifier: rda_cv
figures:
- {kind: bars, x: features}
- {kind: roc}
- {kind: surface}
- kind: projection
  where: {features: pclda}
claims:
- says: Stored claim
  better: {features: pclda}
  than: {features: fisherfaces}
tables:
- {name: main, rows: features}
measures:
  fmr: [0.1]
record: {}
