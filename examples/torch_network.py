"""A PyTorch network as features. It takes batches, and uses a GPU if there is one.

Save your network with a batch size that may vary:

    batch = {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(network.eval(), (two_images,), dynamic_shapes=[batch])
    torch.export.save(program, "network.pt2")

Then write `features: {kind: torch, weights: network.pt2}` in a config, with `color` or `align`
under `data`, and run it with `--plugin examples/torch_network.py`. Loading a network can run code,
so use only files that you trust.
"""

from pathlib import Path

import numpy as np
import torch
from torch.export.passes import move_to_device_pass
from torch.nn.functional import interpolate, normalize

import facebench

_loaded: dict[Path, torch.nn.Module] = {}  # so that a process reads each file once


# `weights` is a parameter, so the cache notices a new file, and the manifest has its digest.
@facebench.register("torch", color=True, batch=True)
def embed(images: np.ndarray, weights: Path, side: int = 112, batch_size: int = 64) -> np.ndarray:
    """From RGB images of shape (count, height, width, 3), a row of unit length for each."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if weights not in _loaded:
        _loaded[weights] = move_to_device_pass(torch.export.load(weights), device).module()
    rows = []
    with torch.inference_mode():
        for batch in torch.as_tensor(images, dtype=torch.float32).split(batch_size):
            planes = batch.to(device).permute(0, 3, 1, 2)
            planes = interpolate(planes, (side, side), mode="bilinear", antialias=True)
            # Most face networks take levels from -1 to 1. Change this if yours does not.
            rows.append(normalize(_loaded[weights](planes / 127.5 - 1).flatten(1)).cpu())
    return torch.cat(rows).numpy()
