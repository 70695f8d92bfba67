"""Loading images beside a bare Pillow loop, finding copies, and `facebench inspect`.

Usage: python benchmarks/loading.py [IMAGES]    (2,000 by default; ten times as many for copies)
"""

import io
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from PIL import Image
from timing import best_time, duration, markdown_table

from facebench.data.faces import Faces
from facebench.data.folder import Folder

IMAGES_EACH, SIZE = 20, (92, 112)
SETS = {  # the file's suffix, its size, what it holds, and data.size
    "PGM, 92x112": ("pgm", SIZE, "grey", None),
    "PNG, 92x112": ("png", SIZE, "grey", None),
    "16-bit PNG, 92x112": ("png", SIZE, "deep", None),
    "JPEG, 92x112": ("jpg", SIZE, "grey", None),
    "Colour JPEG, 250x250": ("jpg", (250, 250), "color", None),
    "Colour JPEG, 250x250, resized to 64x64": ("jpg", (250, 250), "color", (64, 64)),
}


def picture(generator: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Smooth and slightly noisy, so that it compresses about as a photograph does."""
    smooth = Image.fromarray(generator.integers(0, 240, (8, 8), np.uint8)).resize(size)
    return np.asarray(smooth) + generator.integers(0, 6, size[::-1], np.uint8)


def write_set(folder: Path, count: int, suffix: str, size: tuple[int, int], kind: str) -> None:
    generator, files = np.random.default_rng(0), []
    for _ in range(10 * IMAGES_EACH + 1):
        channels = [picture(generator, size) for _ in range(3 if kind == "color" else 1)]
        if kind == "deep":
            channels = [channels[0] * np.uint16(256) + picture(generator, size)]
        content, file_format = io.BytesIO(), Image.registered_extensions()[f".{suffix}"]
        Image.fromarray(np.dstack(channels).squeeze()).save(content, file_format)
        files.append(content.getvalue())
    for number in range(count):
        person = folder / f"s{number // IMAGES_EACH:04}"
        person.mkdir(exist_ok=True)
        (person / f"{number % IMAGES_EACH:02}.{suffix}").write_bytes(files[number % len(files)])


def bare_loop(folder: Path, size: tuple[int, int] | None, kind: str) -> np.ndarray:
    files = map(Image.open, sorted(folder.glob("*/*")))
    if kind == "deep":
        return np.stack([np.asarray(image, np.float32) / 257 for image in files])
    images = (image.convert("L") for image in files)
    return np.stack([np.asarray(image.resize(size) if size else image) for image in images])


def loading(folder: Path, size: tuple[int, int] | None, kind: str) -> list[str]:
    source = Folder(folder, size=size)
    assert np.abs(source.load().images - bare_loop(folder, size, kind).astype(np.float32)).max() < 2

    # In turns, so that a change in the machine's load falls on both.
    works = (lambda: bare_loop(folder, size, kind), source.load)
    bare, *ours = np.min([[best_time(work, 1) for work in works] for _ in range(3)], axis=0)
    return [duration(bare), *(f"{seconds / bare:.2f}" for seconds in ours)]


def inspecting(folder: Path) -> float:
    command = [sys.executable, "-m", "facebench", "inspect", str(folder)]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), 1)


def finding_copies(count: int) -> tuple[float, float]:
    """Seconds and peak megabytes, where one image in a hundred is a noisy copy."""
    generator = np.random.default_rng(0)
    # All share a mean face, which makes them correlate as strongly as aligned faces do.
    mean = picture(generator, SIZE) // 4 * 3
    images = np.array([mean + picture(generator, SIZE) // 4 for _ in range(count)])
    images[1::100] = images[::100] + generator.integers(0, 4, images[::100].shape, np.uint8)

    def search() -> np.ndarray:
        return Faces(images, np.arange(count) // IMAGES_EACH).photograph

    seconds = best_time(search, 1)
    tracemalloc.start()
    found = search()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found, np.arange(count) - (np.arange(count) % 100 == 1))
    return seconds, peak / 1e6


def main(count: int) -> None:
    rows, others = [], []
    for title, (suffix, size, kind, to_size) in SETS.items():
        with tempfile.TemporaryDirectory() as name:
            files = count // 4 if kind == "color" else count
            write_set(Path(name), files, suffix, size, kind)
            rows.append([title, f"{files:,}", *loading(Path(name), to_size, kind)])
            if (suffix, kind) == ("png", "grey"):
                work = f"`facebench inspect` on the {count:,} PNG files"
                others.append([work, duration(inspecting(Path(name))), ""])
    seconds, megabytes = finding_copies(10 * count)
    work = f"Finding copies among {10 * count:,} images of 92x112"
    others.append([work, duration(seconds), f"{megabytes:.0f} MB"])
    print("## Loading\n")
    print(
        "A folder of generated images is loaded with all of its checks, and by a bare Pillow loop. "
        "With `data.size`, facebench resizes in floating point, and records each image's origin. "
        "The last columns are our time over the loop's. Only large images use a second thread.\n"
    )
    print(markdown_table(["Files", "Images", "Pillow loop", "Ours, as a share"], rows))
    print(f"\n{markdown_table(['Work', 'Time', 'Further memory'], others)}\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
