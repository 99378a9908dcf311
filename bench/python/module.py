"""liftcrf.torch.load beside the command: python bench/python/module.py LIFTCRF MODEL KITTI2015

It compares the maps of two pairs, fine-tunes the module for a few steps, and compares its bad3 with that of eval on the saved model.
It needs Pillow.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import liftcrf
import liftcrf.torch

NAMES = ("000005_10.png", "000020_10.png")  # validation pairs


def main(program: str, model: str, data: Path, scratch: Path) -> None:
    files = [[data / "training" / folder / name for folder in ("image_2", "image_3", "disp_noc_0")] for name in NAMES]
    module = liftcrf.torch.load(model)

    @torch.no_grad()
    def predict(left: Path, right: Path) -> np.ndarray:
        images = (np.array(Image.open(path)) for path in (left, right))
        return module(*(torch.from_numpy(image).permute(2, 0, 1)[None] for image in images))[0].numpy()

    def command(*arguments: str | Path) -> dict[str, float]:
        return json.loads(subprocess.check_output([program, *arguments, "--json", "--set=arithmetic=float32", "--align=false"]))

    for left, right, _ in files:
        command("predict", left, right, "--model", model, "-o", scratch / "map.pfm")
        print(f"{left.name}: {(abs(predict(left, right) - liftcrf.read_map(scratch / 'map.pfm')) < 0.01).mean():.3%} of the pixels agree to 0.01")

    optimiser, seconds = torch.optim.Adam(module.parameters(), 1e-4), []
    for batch in torch.utils.data.DataLoader(liftcrf.torch.Crops(data, 10), 2):
        began = time.process_time()
        optimiser.zero_grad()
        module(*batch).backward()
        optimiser.step()
        seconds.append(time.process_time() - began)
    print(f"a step on two crops takes {1e3 * np.median(seconds):.0f} ms of the processor; `liftcrf bench` prints liftcrf's own")
    liftcrf.torch.save(module, scratch / "tuned.safetensors")
    own = sum((liftcrf.score(predict(left, right), liftcrf.read_map(truth)) for left, right, truth in files), liftcrf.Score())
    (scratch / "pairs.txt").write_text("".join(f"{' '.join(map(str, paths))}\n" for paths in files))
    scored = command("eval", "--model", scratch / "tuned.safetensors", "--data", scratch / "pairs.txt", "--split=all")
    print(f"after fine-tuning, bad3 is {own.bad3:.4f} in PyTorch and {scored['bad3']:.4f} in eval")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], Path(sys.argv[3]).resolve(), Path(folder))
