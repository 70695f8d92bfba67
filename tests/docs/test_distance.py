"""The walk-through of docs/distance.md, as it is written there."""

import re
import shlex
from pathlib import Path

import pandas as pd
from PIL import Image

PAGE = Path(__file__).parents[2] / "docs" / "distance.md"


def test_it_says_how_far_a_camera_names_people(orl, networks, cli):
    for at in range(80):
        if at % 10 < 4:
            scene = Image.new("RGB", (160, 160), (70, 90, 60))
            scene.paste(Image.fromarray(orl.images[at]), (34, 24))
            Path("photos", orl.labels[at]).mkdir(parents=True, exist_ok=True)
            scene.save(f"photos/{orl.labels[at]}/{at}.png")
    text = PAGE.read_text(encoding="utf-8")
    Path("gate.yaml").write_text(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    printed = cli(*shlex.split(re.search(r"```sh\nfacebench (.*)", text)[1])).stdout

    crossings = pd.read_csv("results/gate/crossings.csv").set_index("view")
    assert crossings.index.tolist() == ["dusk", "more light", "more frames"]
    assert crossings.crossing["dusk"] < crossings.crossing["more light"] < 200
    assert "Four times the light" in printed
    assert "fta" in pd.read_csv("results/gate/results.csv")
    assert Path("results/gate/figures/distance.png").is_file()
