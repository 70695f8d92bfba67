"""Loading 10,000 images with `Folder`, beside a bare Pillow loop.

Usage: python benchmarks/loading.py [pgm] [png] [jpg]
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import best_time, duration, markdown_table

from facebench.data.sources import Folder

PEOPLE, IMAGES_EACH, SIZE = 500, 20, (92, 112)


def write_set(folder: Path, suffix: str) -> None:
    """Smooth, slightly noisy pictures, which compress about as photographs do."""
    generator = np.random.default_rng(0)
    files = []
    for _ in range(IMAGES_EACH):
        smooth = Image.fromarray(generator.integers(0, 240, (8, 8), np.uint8)).resize(SIZE)
        noisy = np.asarray(smooth) + generator.normal(0, 2, SIZE[::-1])
        content = io.BytesIO()
        file_format = Image.registered_extensions()[f".{suffix}"]
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(content, file_format)
        files.append(content.getvalue())
    for person in range(PEOPLE):
        (folder / f"s{person:03}").mkdir()
        for number, file in enumerate(files):
            (folder / f"s{person:03}" / f"{number:02}.{suffix}").write_bytes(file)


def bare_loop(folder: Path) -> np.ndarray:
    paths = sorted(folder.glob("*/*"))
    return np.stack([np.asarray(Image.open(path).convert("L")) for path in paths])


def measure(suffix: str) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_set(folder, suffix)
        assert np.array_equal(Folder(folder).load().images, bare_loop(folder))
        bare = best_time(lambda: bare_loop(folder))
        ours = best_time(Folder(folder).load)
    return [suffix.upper(), duration(bare), duration(ours), f"{ours / bare:.2f}"]


if __name__ == "__main__":
    rows = [measure(suffix) for suffix in sys.argv[1:] or ("pgm", "png", "jpg")]
    print(markdown_table(["Format", "Pillow loop", "facebench", "Ratio"], rows))
