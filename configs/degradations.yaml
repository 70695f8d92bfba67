# How robust is a method? Every family of degradations at five severities, on test images only.
title: Error under each family of degradations
repeats: 5
data: {kind: orl}
split: {kind: random, train: 3}
degrade:
  at_size: [92, 112]
  test:
    as: degradation
    each:
      sharp: []
      defocus:
        kind: defocus
        radius: {as: severity, each: {1: 2, 2: 4, 3: 6, 4: 8, 5: 12}}
      motion:
        kind: motion
        angle: 45
        length: {as: severity, each: {1: 5, 2: 10, 3: 15, 4: 20, 5: 30}}
      Gaussian blur:
        kind: gaussian_blur
        sigma: {as: severity, each: {1: 1, 2: 2, 3: 3, 4: 4, 5: 6}}
      low resolution:
        kind: low_resolution
        factor: {as: severity, each: {1: 2, 2: 4, 3: 6, 4: 8, 5: 12}}
      JPEG:
        kind: jpeg
        quality: {as: severity, each: {1: 30, 2: 15, 3: 8, 4: 5, 5: 3}}
      Gaussian noise:
        kind: gaussian_noise
        sigma: {as: severity, each: {1: 10, 2: 20, 3: 35, 4: 50, 5: 80}}
      few photons:
        kind: photon_counting
        n_photons: {as: severity, each: {1: 3e5, 2: 1e5, 3: 3e4, 4: 1e4, 5: 3e3}}
      lighting:
        as: severity
        each:
          1: {kind: lighting, gain: 0.2, ramp: 0.2, offset: 10}
          2: {kind: lighting, gain: 0.35, ramp: 0.35, offset: 15}
          3: {kind: lighting, gain: 0.5, ramp: 0.5, offset: 20}
          4: {kind: lighting, gain: 0.65, ramp: 0.75, offset: 30}
          5: {kind: lighting, gain: 0.8, ramp: 1, offset: 40}
      black block:
        kind: occlusion
        fraction: &fractions {as: severity, each: {1: 0.05, 2: 0.1, 3: 0.2, 4: 0.3, 5: 0.4}}
      textured block:
        kind: occlusion
        fill: texture
        fraction: *fractions
      misalignment:
        as: severity
        each:
          1: {kind: misalign, shift: 2, degrees: 3, zoom: 0.03}
          2: {kind: misalign, shift: 4, degrees: 6, zoom: 0.06}
          3: {kind: misalign, shift: 6, degrees: 9, zoom: 0.09}
          4: {kind: misalign, shift: 8, degrees: 12, zoom: 0.12}
          5: {kind: misalign, shift: 10, degrees: 15, zoom: 0.15}
      salt and pepper:
        kind: salt_and_pepper
        fraction: {as: severity, each: {1: 0.02, 2: 0.05, 3: 0.1, 4: 0.2, 5: 0.4}}
      turbulence:
        as: severity
        each:
          1: {kind: turbulence, warp: 1, sigma: 1}
          2: {kind: turbulence, warp: 2, sigma: 2}
          3: {kind: turbulence, warp: 3, sigma: 3}
          4: {kind: turbulence, warp: 4, sigma: 4}
          5: {kind: turbulence, warp: 5, sigma: 5}
      mixture:  # far, dim and compressed
        as: severity
        each:
          1:
            - {kind: low_resolution, factor: 2}
            - {kind: photon_counting, n_photons: 1e6}
            - {kind: jpeg, quality: 50}
          2:
            - {kind: low_resolution, factor: 4}
            - {kind: photon_counting, n_photons: 3e5}
            - {kind: jpeg, quality: 30}
          3:
            - {kind: low_resolution, factor: 6}
            - {kind: photon_counting, n_photons: 1e5}
            - {kind: jpeg, quality: 15}
          4:
            - {kind: low_resolution, factor: 8}
            - {kind: photon_counting, n_photons: 3e4}
            - {kind: jpeg, quality: 8}
          5:
            - {kind: low_resolution, factor: 12}
            - {kind: photon_counting, n_photons: 1e4}
            - {kind: jpeg, quality: 5}
model: {extends: robust}
average: [degradation, severity]
crossings:
  - {x: severity, level: 0.25}
tables:
  - {name: main, rows: degradation, columns: model, best: in_row}
figures:
  - {kind: bars, name: summary, title: Mean error over all conditions, x: model}
  - {kind: lines, name: families, x: severity, series: model, panels: degradation, log_x: false}
claims:
  - says: Over all conditions, the recipe beats the paper's method
    over: [degradation, severity]
    better: {model: robust}
    than: {model: paper}
  - says: Over all conditions, the recipe beats one expert of augmented gradients
    over: [degradation, severity]
    better: {model: robust}
    than: {model: one expert}
  - says: The recipe beats the paper's method in the two held-out families
    where: {degradation: [salt and pepper, turbulence]}
    over: severity
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under blur and loss of detail
    where: {degradation: [defocus, motion, Gaussian blur, low resolution, JPEG]}
    over: severity
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under noise and with few photons
    where: {degradation: [Gaussian noise, few photons]}
    over: severity
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under changes of lighting
    where: {degradation: lighting}
    over: severity
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under occlusion
    where: {degradation: [black block, textured block]}
    over: severity
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method under misalignment
    where: {degradation: misalignment}
    over: severity
    better: {model: robust}
    than: {model: paper}
  - says: The recipe beats the paper's method on far, dim and compressed faces
    where: {degradation: mixture}
    over: severity
    better: {model: robust}
    than: {model: paper}
