"""Check that `onnx` gives what PyTorch gives, on real exports of two networks from the hub.

It needs torch, transformers and onnxscript, which are too heavy for the test suite:

    python scripts/check_exports.py [PYTHON]

PYTHON is an interpreter that has them, if this one does not. Each network is exported as PyTorch
does by default, with its weights in a second file, and with two outputs.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SIDE = 224
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's
RESNET, DINO = "microsoft/resnet-50", "facebook/dinov2-small"
# The repository, the precision, and whether the exporter is PyTorch's default one or its older one.
EXPORTS = {
    "resnet": (RESNET, "float32", True),
    "resnet_half": (RESNET, "float16", True),
    "resnet_older_exporter": (RESNET, "float32", False),
    "dino": (DINO, "float32", True),
    "dino_half": (DINO, "float16", True),
}
TOLERANCE = {"float32": 1e-3, "float16": 2e-2}  # of the embedding's length


def images():
    coarse = np.random.default_rng(0).uniform(0, 255, (2, 14, 14, 3))
    return coarse.repeat(SIDE // 14, axis=1).repeat(SIDE // 14, axis=2)


def export(folder):
    """Writes each graph, and the embeddings that PyTorch gives in single precision."""
    import torch
    from transformers import AutoModel

    class TwoOutputs(torch.nn.Module):
        def __init__(self, repository):
            super().__init__()
            self.network = AutoModel.from_pretrained(repository)

        def forward(self, pixels):
            result = self.network(pixels)
            return result.last_hidden_state, result.pooler_output

    pixels = torch.tensor((images() / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2).float()
    for name, (repository, precision, dynamo) in EXPORTS.items():
        network, dtype = TwoOutputs(repository).eval(), getattr(torch, precision)
        with torch.no_grad():
            np.save(folder / f"{name}.npy", network(pixels)[1].flatten(1).numpy())
        example = pixels[:1].contiguous().to(dtype)
        path = folder / f"{name}.onnx"
        torch.onnx.export(network.to(dtype), (example,), path, dynamo=dynamo, verbose=False)


def check(folder):
    """Prints a line for each export, and says whether all agree."""
    import facebench as fb
    from facebench.cache import caching

    agreements = []
    for name, (_, precision, _) in EXPORTS.items():
        step = fb.Onnx(folder / f"{name}.onnx", preset="imagenet", unit_length=False)
        with caching(False):
            ours = step.transform(images())
        theirs = np.load(folder / f"{name}.npy")
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        print(f"{name}: {len(step.files())} files, {ours.shape[1]} features, off by {error:.1e}")
        agreements.append(error < TOLERANCE[precision])
    return all(agreements)


def main():
    if sys.argv[1:2] == ["--export"]:
        export(Path(sys.argv[2]))
        return
    python = sys.argv[1] if sys.argv[1:] else sys.executable
    with TemporaryDirectory() as folder:
        subprocess.run([python, __file__, "--export", folder], check=True)
        if not check(Path(folder)):
            sys.exit("Some embeddings differ from PyTorch's.")


if __name__ == "__main__":
    main()
