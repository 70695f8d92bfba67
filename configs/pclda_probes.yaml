# Yeom's equations 5 and 6: train on intensities that sum to 1, and test on photon counts.
# photon_counting gives the counts divided by Np, so with no further scaling the scores are the
# paper's, up to a constant factor.
title: Photon-limited test images
repeats: 5
data: {kind: orl}
split: {kind: first, train: 3}
degrade:
  all: unit_sum
  test: {kind: photon_counting, n_photons: {each: [100, 1e3, 1e4, 1e5, 1e6]}}
model:
  features:
    each:
      Pc-LDA: {kind: pclda, n_photons: 1e5, normalize: false}
      Fisherfaces: {kind: fisherfaces}
      Eigenfaces: {kind: eigenfaces, n_components: c-1}
  classifier: {kind: nearest_mean, metric: {each: [euclidean, cosine]}}
figures:
  - kind: lines
    name: probes
    x: n_photons
    x_label: Mean photons in a test image
    series: features
    panels: metric
claims:
  - says: On 1,000 photons, Pc-LDA beats centred Fisherfaces
    where: {n_photons: 1e3, metric: cosine}
    better: {features: Pc-LDA}
    than: {features: Fisherfaces}
  - says: On 1,000 photons, Pc-LDA beats centred Eigenfaces
    where: {n_photons: 1e3, metric: cosine}
    better: {features: Pc-LDA}
    than: {features: Eigenfaces}
