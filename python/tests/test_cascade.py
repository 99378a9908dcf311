import copy
import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import liftcrf
from liftcrf.torch import Crops, _chains, _ops, load, save

LEVELS = ["ground", "blocks2", "blocks4", "unpruned", "unary"]
DEVICES = ["cpu", "meta", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.fixture(scope="session")
def model(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("cascade") / "run"
    command("train", "--out", out, "--epochs=3", "--crops-per-pair=2", "--threads=1", "--set=design.width=4", "--val=none")
    return out / "model.safetensors"


@pytest.fixture
def images(pair):
    return [torch.from_numpy(image.copy()).permute(2, 0, 1)[None] for image in pair]


@pytest.fixture
def truth():
    torch.manual_seed(1)
    return torch.where(torch.rand(1, 48, 96) < 0.3, 6 + torch.randn(1, 48, 96), torch.nan)


@pytest.mark.parametrize(("level", "labels"), [*((level, None) for level in LEVELS), ("ground", 40)])
@pytest.mark.parametrize("kernels", [True, False])
def test_the_maps_are_gos(model, pair, images, level, labels, kernels, monkeypatch):
    if not kernels:
        monkeypatch.setattr(_ops, "min_marginals", _chains.in_pytorch)
    want = liftcrf.predict(*(image[:45, :91] for image in pair), model=model, level=level, labels=labels, align=False, arithmetic="float32")
    with torch.no_grad():
        got = load(model, level=level, labels=labels)(*(torch.cat([x.flip(3), x])[..., :45, :91] for x in images))
    assert (abs(got[1].numpy() - want.disparity) < 0.01).mean() >= 0.999


def test_the_loss_and_its_gradients_are_gos(model, images, truth):
    liftcrf.write_map("truth.pfm", truth[0])
    subprocess.run(["go", "build", "-o", Path("reference").resolve(), "./python/tests/reference"], cwd=ROOT, check=True)
    levels = [*LEVELS, "cross-entropy"]
    for level, line in zip(levels, subprocess.check_output(["./reference", "cascade", model, *levels]).splitlines(), strict=True):
        want, module = json.loads(line), load(model, level=level)
        loss = module(*images, truth)
        loss.backward()
        tolerance = 1e-4 if level.startswith("blocks") else 3e-2  # at the finest scale, rounding settles some ties between labels
        assert loss.item() == pytest.approx(want["loss"], rel=tolerance / 10)
        for name, p in module.named_parameters():
            theirs, ours = torch.Tensor(want[name]), torch.zeros(p.numel()) if p.grad is None else p.grad.flatten()
            assert (ours - theirs).norm() <= tolerance * theirs.norm() + 1e-6, (level, name)


@pytest.mark.parametrize("device", DEVICES)
def test_devices_and_checkpointing(model, images, truth, device):
    module = pickle.loads(pickle.dumps(load(model))).to(device)
    batch = [x.to(device) for x in (*images, truth)]
    disparities = module(*batch[:2])
    assert (disparities.shape, disparities.device.type) == ((1, 48, 96), device)
    plain, repeated = (
        torch.autograd.grad(loss, list(module.parameters())) for loss in (module(*batch), checkpoint(module, *batch, use_reentrant=False))
    )
    assert [g.shape for g in plain] == [p.shape for p in module.parameters()]
    if device == "cpu":
        assert_close(plain, repeated, rtol=0, atol=0)


def test_autocast_leaves_the_labels_whole(model, images):
    with torch.autocast("cpu"):
        disparities = load(model)(*images)
    assert disparities.dtype == torch.float32 and (disparities - load(model)(*images)).abs().median() < 0.2


def test_a_fine_tuned_model_is_saved(model, pair, images):
    module = load(model)
    before, optimiser = module(*images), torch.optim.Adam(module.parameters(), 1e-3)
    for batch in torch.utils.data.DataLoader(Crops(count=4, crop="64x32"), 2):
        optimiser.zero_grad()
        module(*batch).backward()
        optimiser.step()
    save(torch.nn.Sequential(module), "tuned.safetensors")
    after, saved = module(*images).detach(), liftcrf.predict(*pair, model="tuned.safetensors", align=False, arithmetic="float32")
    assert (abs(after[0].numpy() - saved.disparity) < 0.01).mean() >= 0.999 and (after - before).abs().mean() > 0.01

    kept = Path("tuned.safetensors").read_bytes()
    next(module.parameters()).data.fill_(torch.nan)
    with pytest.raises(ValueError, match="finite"):
        save(module, "tuned.safetensors")
    assert Path("tuned.safetensors").read_bytes() == kept


def test_a_crops_truth_matches_its_images():
    crops = Crops(count=6, crop="96x32", augmentation={"scenes": 0.5})
    assert_close(copy.deepcopy(crops)[-1], crops[5], equal_nan=True)
    gaps = np.zeros(2)
    for left, right, truth in crops:
        assert left.shape == right.shape == (3, 32, 96) and 0 <= left.min() < left.max() <= 255
        for k, shift in enumerate((truth, truth + 4)):
            columns = (torch.arange(96) - shift).round()
            seen = (columns >= 0) & (columns < 96)
            gaps[k] += (left[1] - right[1].gather(1, columns.where(seen, 0).long()))[seen].std()
    assert gaps[0] < 0.8 * gaps[1]


def test_refusals(model, images):
    with pytest.raises(ValueError, match="no cascade"):
        load(ROOT / "stereo/testdata/model-v2.safetensors")
    with pytest.raises(ValueError, match="no level"):
        load(model, level="top1")
    with pytest.raises(ValueError, match=r"\(B, 3, H, W\)"):
        load(model)(*(x.movedim(1, -1) for x in images))
