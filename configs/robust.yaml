# The recommended recipe, beside the paper's method and the usual baselines.
title: The robust recipe against the paper's method and baselines
repeats: 15
data: {kind: orl}
split: {kind: random, train: 3}
degrade:
  at_size: [92, 112]
  test:
    as: blur
    each:
      none: []
      defocus 4: {kind: defocus, radius: 4}
      defocus 8: {kind: defocus, radius: 8}
      motion 10: {kind: motion, length: 10, angle: 22.5}
      motion 20: {kind: motion, length: 20, angle: 45}
model:
  each:
    paper:
      features: {kind: pclda, n_photons: 1e5}
      classifier: {kind: nearest_mean, metric: cosine}
    robust:
      experts:
        shape:  # the whole face's broad shape, which blur leaves
          augment:
            - &poses [shift, scale, rotate, yaw, shade]
            - blur
            - mirror
          features:
            - kind: edges
              orders: 3
              axes: 4
              grid: [5, 7]
              size: [24, 36]
              sigma: 0.8
              floor: 4
              power: 0.7
            - {kind: whiten, ridge: 0.03}
          classifier: &cosine {kind: nearest_mean, metric: cosine}
        parts:  # whichever parts are not hidden
          augment:
            - [*poses, blur, {kind: cover, copies: 8}]
            - mirror
          features: [gradients, whiten]
          classifier: *cosine
        detail:  # fine edges, which uneven light leaves
          augment:
            - - &slight
                - {kind: shift, fraction: 0.02}
                - {kind: scale, factors: [0.96, 1.04]}
                - {kind: shade, ratio: 30}
              - {kind: blur, widths: [0.02, 0.04]}
              - {kind: cover, copies: 5}
            - mirror
          features: [{kind: edges, floor: 0.25, power: 0.7}, whiten]
          classifier: *cosine
        noisy_shape:  # The last two smooth the image first, and learn from noisy copies.
          augment:
            - [*poses, {kind: grain, copies: 6, n_photons: 5e3}]
            - mirror
          features:
            - kind: edges
              orders: 2
              axes: 4
              grid: [5, 7]
              size: [20, 28]
              sigma: 1
              floor: 2
              power: 1
            - whiten
          classifier: *cosine
        noisy_detail:
          augment:
            - [*slight, {kind: grain, copies: 5, n_photons: 7e3}]
            - mirror
          features:
            - {kind: edges, grid: [11, 16], sigma: 0.8, floor: 1, power: 1}
            - whiten
          classifier: *cosine
      emphasis: {shape: 2}  # It rescues the few hard poses, which a rehearsal undervalues.
      rehearse:  # Held-out training images, in these states, set the experts' weights.
        - {kind: blur, widths: [0.02]}
        - {kind: blur, widths: [0.04]}
        - [{kind: motion, length: 16, angle: 30}, {kind: motion, length: 16, angle: 120}]
        - {kind: gaussian_noise, sigma: 40}
        - {kind: photon_counting, n_photons: 5e3}
        - {kind: cover, copies: 2}
    one expert:  # the strongest simple rival
      augment: [*poses, [blur, cover, grain], mirror]
      features: [gradients, whiten]
      classifier: *cosine
    # Baselines, at conventional settings. None is tuned.
    Eigenfaces:
      features: {kind: eigenfaces}
      classifier: {kind: nearest_neighbor, metric: euclidean}
    Fisherfaces:
      features: {kind: fisherfaces}
      classifier: {kind: nearest_neighbor, metric: cosine}
    linear SVM:
      classifier: {kind: svm, kernel: linear}
    RBF SVM:
      classifier: {kind: svm, kernel: rbf, C: 10}
    LBP:
      features: {kind: lbp}
      classifier: {kind: nearest_neighbor, metric: chi_square}
    LPQ:
      features: {kind: lpq}
      classifier: {kind: nearest_neighbor, metric: chi_square}
    gradients:
      features: {kind: gradients, brightness: 0}
      classifier: {kind: nearest_neighbor, metric: cosine}
    Tan-Triggs:
      preprocess: {kind: tan_triggs}
      features: {kind: fisherfaces}
      classifier: {kind: nearest_neighbor, metric: cosine}
average: [blur]
tables:
  - {name: main, rows: model, columns: blur}
figures:
  - {kind: bars, name: leaderboard, title: Mean error over the five blur conditions, x: model}
  - kind: bars
    name: blur
    title: Error in each blur condition
    where: {model: [paper, robust, Fisherfaces, LPQ, gradients]}
    x: blur
    series: model
claims:
  - says: The recipe beats the paper's method on sharp faces
    where: {blur: none}
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under defocus 4
    where: {blur: defocus 4}
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under defocus 8
    where: {blur: defocus 8}
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under motion 10
    where: {blur: motion 10}
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under motion 20
    where: {blur: motion 20}
    better: {model: robust}
    than: {model: paper}
