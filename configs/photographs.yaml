# A pretrained network, the robust recipe, and the model that we recommend for photographs.
# It needs the `photos` extra.
title: A pretrained network, the robust recipe and their hybrid
repeats: 5
data: {kind: orl, align: true}
split: {kind: random, train: 3}
degrade:
  test: {extends: robust}  # Faces are aligned first, so these lengths are pixels of 112x112.
model:
  each:
    sface:
      features: sface
      classifier: {kind: nearest_mean, metric: cosine}
    robust: {extends: robust}
    hybrid:
      restore: [denoise, deblur]
      # Whitening learns to discount what distance changes in the network's features.
      augment: [{kind: low_resolution, factor: 6}]
      features: [sface, {kind: whiten, ridge: 4}]
      classifier: {kind: nearest_mean, metric: cosine}
average: [blur]
figures:
  - {kind: bars, name: blur, title: Error in each blur condition, x: blur, series: model}
claims:
  - says: The recipe beats the network under defocus 8
    where: {blur: defocus 8}
    better: {model: robust}
    than: {model: sface}
  - says: The hybrid beats the network under defocus 8
    where: {blur: defocus 8}
    better: {model: hybrid}
    than: {model: sface}
  - says: The hybrid beats the network under motion 20
    where: {blur: motion 20}
    better: {model: hybrid}
    than: {model: sface}
  - says: The hybrid beats the recipe on sharp faces
    where: {blur: none}
    better: {model: hybrid}
    than: {model: robust}
