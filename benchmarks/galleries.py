"""A million enrolled vectors and 2,000 probes, against the bare product and FAISS's flat index.

facebench's time is that of the whole command, from starting Python to the report.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from timing import best_time, duration, markdown_table

PROBES, VALUES = 2000, 128
NOISE = 1.6  # A probe is its person's vector plus this much, which gives some errors.
TILE = 2000  # enrolled vectors, whose products stay in the cache
CONFIG = """
data: {kind: vectors, path: vectors.npz}
split: {kind: listed}
model: {classifier: {kind: nearest_neighbor, metric: cosine}}
measures: {fmr: [0.001, 0.000001]}
"""


def bare_product(probes: np.ndarray, gallery: np.ndarray) -> None:
    """As fast as it can be had: each score is thrown away unread."""
    for start in range(0, len(gallery), TILE):
        probes @ gallery[start : start + TILE].T


def flat_index(probes: np.ndarray, gallery: np.ndarray) -> None:
    import faiss

    index = faiss.IndexFlatIP(VALUES)
    index.add(gallery)
    index.search(probes, 20)


def run(folder: Path) -> None:
    command = [sys.executable, "-m", "facebench", "run", "study.yaml", "--out", "results"]
    environment = os.environ | {"FACEBENCH_CACHE": str(folder / "cache")}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1_000_000)
    people, generator = parser.parse_args().people, np.random.default_rng(0)
    vectors = generator.standard_normal((people + PROBES, VALUES), np.float32)
    gallery, probes = vectors[:people], vectors[people:]
    shown = generator.choice(people, PROBES, replace=False)
    probes[:] = gallery[shown] + NOISE * probes
    with tempfile.TemporaryDirectory() as name:
        folder, sides = Path(name), np.repeat(["train", "test"], [people, PROBES])
        np.savez(folder / "vectors.npz", X=vectors, y=np.r_[:people, shown], side=sides)
        (folder / "study.yaml").write_text(CONFIG)
        seconds = {"`facebench run`": best_time(lambda: run(folder), repeats=1)}
        disk = sum(path.stat().st_size for path in folder.glob("*/**/*"))
    bare = seconds["The bare product"] = best_time(lambda: bare_product(probes, gallery))
    if find_spec("faiss"):
        seconds["FAISS's flat index"] = best_time(lambda: flat_index(probes, gallery))
    unit = 1 if sys.platform == "darwin" else 1024
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    rows = [[work, duration(time), f"{time / bare:.1f}"] for work, time in seconds.items()]
    print(f"## {PROBES:,} probes against {people:,} people\n")
    print(markdown_table(["Work", "Time", "Ratio"], rows))
    print(f"\nThe run took {memory / 1e9:.1f} GB of memory, and left {disk / 1e6:.0f} MB on disk.")


if __name__ == "__main__":
    main()
