# How far away can a camera name people? The camera is simulated. It needs the `photos` extra.
title: Faces at a distance, through a simulated camera
data: {kind: orl, align: true}
split: {kind: random, train: 3}
degrade:
  stage: photograph
  test:
    as: view
    each:
      # With this lens and sensor, the eyes are 26, 13, 9 and 5 pixels apart.
      bright: &camera
        kind: camera
        distance: {each: [30, 60, 90, 150]}
        focal_length: 50
        pixel_pitch: 4
        photons: 1000
      shaken: {<<: *camera, shake: 6}
      dim: {<<: *camera, photons: 40}
      dim, 4x the light: {<<: *camera, photons: 160}
      dim, 4 frames: {<<: *camera, photons: 40, frames: 4}
model:
  each:
    paper: {extends: robust}
    sface: {extends: photographs}
    hybrid: {extends: photographs}
average: [distance]
crossings:
  - {x: distance, level: 0.1}
figures:
  - kind: lines
    name: distance
    title: Error against distance
    x: distance
    x_label: Distance (m)
    series: model
    panels: view
tables:
  - {name: main, rows: [view, distance], columns: model, best: in_row}
claims:
  - says: The hybrid beats the plain network in dim light
    where: {view: dim}
    over: distance
    better: {model: hybrid}
    than: {model: sface}
  - says: The hybrid beats the plain network under shake
    where: {view: shaken}
    over: distance
    better: {model: hybrid}
    than: {model: sface}
  - says: Four frames help the hybrid in dim light
    where: {model: hybrid}
    over: distance
    better: {view: "dim, 4 frames"}
    than: {view: dim}
  - says: Four times the light helps the hybrid more than four frames do
    where: {model: hybrid}
    over: distance
    better: {view: "dim, 4x the light"}
    than: {view: "dim, 4 frames"}
