# A pretrained network, the robust recipe, and both together. It needs the `photos` extra.
title: A pretrained network, the robust recipe and their hybrid
repeats: 5
data: {kind: orl, align: true}
split: {kind: random, train: 3}
degrade:
  test: {extends: robust}  # Faces are aligned first, so these lengths are pixels of 112x112.
model:
  each:
    sface: &sface
      features: sface
      classifier: {kind: nearest_mean, metric: cosine}
    robust: {extends: robust}
    hybrid:
      extends: robust
      part: model.each.robust
      experts.sface: *sface
      emphasis.shape: 1  # The network rescues hard poses here.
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
