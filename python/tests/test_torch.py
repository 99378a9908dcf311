import copy
import io
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from liftcrf.torch import Margin, StructuredHinge

POTTS = 1 - torch.eye(3)


def test_the_loss_and_its_gradients_are_the_go_trainers():
    schedule = "top1+connected:9:gain=100,top2:3steps:solver=expansion,ground:3"
    output = subprocess.check_output(["go", "run", "./python/tests/reference", schedule], cwd=ROOT)
    records = [json.loads(line) for line in output.splitlines()]
    assert len(records) == 3 * (4 + 3 + 6)
    hinge = StructuredHinge(schedule, steps_per_epoch=2, margin=Margin(0.2, 1, 2), pruning_lambda=1, pruning_refit=4)
    pairwise = (torch.arange(6) - torch.arange(6)[:, None]).abs().clamp(max=2)
    for step in range(0, len(records), 3):
        batch, last = records[step : step + 3], records[step + 2]
        image, unary, truth = (torch.tensor([r[key] for r in batch]).view(3, 12, 16, -1) for key in ("image", "unary", "truth"))
        parameters = torch.tensor(last["parameters"], requires_grad=True)
        own = -(image @ parameters[:36].view(6, 6).T + parameters[36:]).softmax(-1)
        assert_close(own[unary != 0], unary[unary != 0])
        solved = next(r for r in batch if any(r["unary"]))  # a sample without truth has no CRF
        weights = torch.tensor([float(e["Weight"]) for e in solved["edges"]], requires_grad=True)
        across = torch.tensor([e["To"] == e["From"] + 1 for e in last["edges"]])

        assert (hinge.level, hinge.done) == (last["level"], False)
        same = unary + (own - own.detach())
        loss = hinge(same, truth[..., 0], pairwise, weights_x=weights[across].view(12, 15), weights_y=weights[~across].view(11, 16))
        loss.backward()
        assert loss.item() == pytest.approx(sum(r["loss"] for r in batch) / 3, abs=1e-6)
        assert_close(parameters.grad, torch.tensor(last["parameter_gradient"]), rtol=0, atol=1e-6)
        assert_close(weights.grad, torch.tensor(last["edge_gradient"]), rtol=0, atol=1e-7)
        assert parameters.grad.any() and weights.grad.any()
    assert hinge.done


def random_inputs(seed, height=3, width=4):
    torch.manual_seed(seed)
    unary, truth = torch.randn(2, height, width, 3, dtype=torch.float64), torch.randint(-1, 3, (2, height, width))
    across, down = torch.rand(2, height, width - 1, dtype=torch.float64), torch.rand(height - 1, width, dtype=torch.float64)
    return unary, truth, POTTS + torch.rand(3, 3, dtype=torch.float64) / 4, across, down


@pytest.mark.parametrize("level", ["unpruned", "top1+connected", "ground", "unary"])
def test_gradcheck(level):
    unary, truth, pairwise, across, down = random_inputs(1)
    hinge = StructuredHinge(f"{level}:1steps", latent=False)
    hinge(unary, truth, pairwise, weights_x=across, weights_y=down)  # fits the pruner
    hinge.eval()
    inputs = [t.requires_grad_() for t in (unary, pairwise, across, down)]
    assert torch.autograd.gradcheck(lambda u, p, x, y: hinge(u, truth, p, weights_x=x, weights_y=y), inputs)


def test_gradcheck_of_the_unaries_with_a_latent_truth():
    unary, truth, pairwise, across, _ = random_inputs(1)
    hinge = StructuredHinge()
    assert torch.autograd.gradcheck(lambda u: hinge(u, truth, pairwise, weights_x=across.requires_grad_()), [unary.requires_grad_()])


def test_a_chain_against_the_definition():
    unary, truth, pairwise, across, _ = random_inputs(2, 1, 5)
    unary, truth, weights = unary[:, 0].requires_grad_(), truth[:, 0].abs(), across[:, 0].requires_grad_()

    def energy(k, x):
        return unary[k, range(5), x].sum() + (weights[k] * pairwise[x[:-1], x[1:]]).sum()

    labellings = torch.tensor(list(itertools.product(range(3), repeat=5)))
    want = sum(max(0.7 * (x != truth[k]).sum() + energy(k, truth[k]) - energy(k, x) for x in labellings) for k in range(2)) / 10
    got = StructuredHinge(margin=Margin(0.7), latent=False)(unary, truth, pairwise, edges=[(i, i + 1) for i in range(4)], weights=weights)
    assert_close(got, want)
    assert_close(torch.autograd.grad(got, [unary, weights]), torch.autograd.grad(want, [unary, weights]))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_changes_no_step_and_no_gradient(reentrant):
    def train(call):
        hinge, found = StructuredHinge("top1+connected:3steps,unary:1steps,ground:2steps"), []
        for step in range(3):
            batches = [random_inputs(2 * step + k, 8, 8) for k in range(2)]  # both go forward before either goes back
            sum(call(hinge, unary.requires_grad_(), truth, POTTS) for unary, truth, *_ in batches).backward()
            found.append((hinge.level, hinge.done, [batch[0].grad.tolist() for batch in batches]))
        return found

    assert train(lambda *call: checkpoint(*call, use_reentrant=reentrant)) == train(lambda hinge, *batch: hinge(*batch))


RANK = """
import sys, torch
from liftcrf.torch import MarginalHinge, StructuredHinge
rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", init_method=sys.argv[2], rank=rank, world_size=2)
torch.manual_seed(0)
network = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 3))
levels = []
truth = torch.randint(3, (1, 6, 6))
images = torch.nn.functional.one_hot(truth).float()
structured, marginal = StructuredHinge("adaptive", steps_per_epoch=1), MarginalHinge("blocks2:6:gain=2,ground:1", steps_per_epoch=1)
for hinge, edges in (structured, 0.01 * (1 - torch.eye(3))), (marginal, 0.01):
    while not hinge.done:
        levels.append(hinge.level)
        improving = -0.05 * rank * len(levels) * images  # the loss of rank 0 stalls, and that of rank 1 falls
        hinge(0 * network(images) + improving, truth, edges).backward()
print(levels)
torch.distributed.destroy_process_group()
"""


def test_two_ranks_finish_an_adaptive_schedule_together(tmp_path):
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, str(k), (tmp_path / "store").as_uri()], stdout=subprocess.PIPE) for k in range(2)]
    try:
        first, second = (rank.communicate(timeout=120)[0] for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
    assert first == second and first.count(b"blocks2") == 2 and b"ground" in first


@pytest.mark.parametrize("weights", [[1, 2, 3], (1, 2), torch.ones(3)])
def test_class_weights_are_no_margin(weights):
    with pytest.raises(ValueError, match="class weights"):
        StructuredHinge(margin=weights)


def test_a_state_dict_resumes_the_schedule_and_the_pruner():
    Path("schedule.toml").write_text('[[phase]]\nlevel = "top1"\nepochs = 1\n[[phase]]\nlevel = "ground"\nepochs = 3\nrate = 0.5\n')
    unbroken, resumed = (StructuredHinge(Path("schedule.toml"), steps_per_epoch=2, pruning_refit=5, rate=1, decay=0) for _ in range(2))
    Path("schedule.toml").unlink()
    fresh, steps = copy.deepcopy(resumed), []
    for seed in range(9):
        unary, truth, *_ = random_inputs(seed, 20, 20)
        steps.append((resumed.level, resumed.rate, resumed.done))
        before = resumed.state_dict()
        resumed.eval()(unary, truth, POTTS)
        assert_close(resumed.state_dict(), before)
        assert resumed.train()(unary, truth, POTTS) == unbroken(unary, truth, POTTS)
        torch.save(resumed.state_dict(), file := io.BytesIO())
        resumed = copy.deepcopy(fresh)
        resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert steps == [("top1", 15 / 16, False), ("top1", 13 / 16, False), *[("ground", 0.5, False)] * 6, ("ground", 0.5, True)]
    assert_close(resumed.state_dict(), unbroken.state_dict())
    with pytest.raises(ValueError, match="is of the schedule"):
        StructuredHinge().load_state_dict(resumed.state_dict())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("device", ["cpu", *(["cuda"] if torch.cuda.is_available() else [])])
def test_types_devices_and_layouts(dtype, device):
    unary, truth, *_ = random_inputs(3)
    channels_first = unary.movedim(-1, 1).contiguous().to(device, dtype).requires_grad_()
    before = channels_first.detach().clone()
    loss = StructuredHinge()(channels_first.movedim(1, -1), truth.numpy(), POTTS.tolist(), weights_x=0.5)
    loss.backward()
    want = StructuredHinge()(before.movedim(1, -1).cpu().double(), truth, POTTS, weights_x=torch.full((2, 3, 3), 0.5))
    assert (loss.device.type, loss.dtype, loss.item()) == (device, torch.float32, pytest.approx(want.item()))
    assert channels_first.grad.any() and torch.equal(channels_first, before)


def test_missing_truth_and_forbidden_labels():
    unary, _, *_ = random_inputs(4)
    unary[..., 0] = torch.inf
    unary = unary.float().requires_grad_()
    before = unary.detach().clone()
    truth = torch.stack([torch.ones(3, 4), torch.tensor([np.nan, -100, 255, np.inf]).expand(3, 4)])
    loss = StructuredHinge()(unary, truth, POTTS)
    loss.backward()
    assert loss.item() == pytest.approx(StructuredHinge()(unary[:1], truth[:1], POTTS).item() / 2) and loss > 0
    assert unary.grad.isfinite().all() and not unary.grad[1].any() and torch.equal(unary, before)
    with pytest.raises(ValueError, match="sample 0: .* forbids the truth"):
        StructuredHinge()(unary, 0 * truth, POTTS)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"unary": torch.zeros(2, 3, 3, 4)[:, :2]}, "movedim"),
        ({"unary": torch.full((2, 3, 4, 3), torch.nan)}, r"sample 0: unary\[0, 0, 0\] is NaN"),
        ({"pairwise": torch.ones(3)}, r"must have \(3, 3\)"),
        ({"weights_x": torch.ones(3, 4)}, r"broadcast to \(2, 3, 3\)"),
        ({"weights_y": -1}, "not negative"),
        ({"edges": [(0, 1)]}, "goes with"),
        ({"unary": torch.zeros(2, 4, 3), "truth": torch.zeros(2, 4), "edges": [(0, 4)]}, "a node from 0 to 3"),
    ],
)
def test_a_bad_step_changes_nothing(change, words):
    hinge = StructuredHinge("ground:1steps")
    with pytest.raises(ValueError, match=words):
        hinge(**{"unary": torch.zeros(2, 3, 4, 3), "truth": torch.zeros(2, 3, 4), "pairwise": POTTS} | change)
    assert not hinge.done


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"schedule": "top1:3"}, "steps_per_epoch"), ({"schedule": "top:3steps"}, "no level"), ({"margin": Margin(-1)}, "margin")],
)
def test_bad_settings(settings, words):
    with pytest.raises(ValueError, match=words):
        StructuredHinge(**settings)


def test_the_example_learns():
    output = subprocess.check_output([sys.executable, ROOT / "examples/pytorch/train.py"], text=True)
    alone, with_crf = map(float, re.findall(r"([\d.]+)%", output)[-2:])
    assert with_crf < alone / 2 < 15


def test_class_weights_and_a_cost_matrix_against_the_definition():
    unary, truth, pairwise, across, _ = random_inputs(2, 1, 5)
    truth, weights, costs = truth.abs(), torch.tensor([1.0, 0.2, 3]), torch.tensor([[0, 1, 5], [2, 0, 1], [0.5, 3, 0]])

    def energy(x):
        return unary[0, 0, range(5), x].sum() + (across[0, 0] * pairwise[x[:-1], x[1:]]).sum()

    true, labellings = truth[0, 0], torch.tensor(list(itertools.product(range(3), repeat=5)))
    want = max(0.7 * (weights[true] * costs[true, x]).sum() + energy(true) - energy(x) for x in labellings) / 5
    hinge = StructuredHinge(margin=0.7, class_weights=weights, cost_matrix=costs)
    assert hinge(unary[:1], truth[:1], pairwise, weights_x=across[:1]).item() == pytest.approx(want.item())


def test_own_clusters_and_what_a_step_solved():
    unary, truth, pairwise, *_ = random_inputs(5, 8, 12)
    squares = 100 * (torch.arange(8)[:, None] // 4) - torch.arange(12) // 4
    hinge, blocks = StructuredHinge("clusters:1steps,unpruned:1steps", solver="expansion"), StructuredHinge("blocks4:1steps", solver="expansion")
    with pytest.raises(ValueError, match="needs clusters"):
        hinge(unary, truth, pairwise)
    assert_close(hinge(unary, truth, pairwise / 9, clusters=squares), blocks(unary, truth, pairwise / 9))
    lifted = hinge.last
    assert (lifted.level, lifted.clusters, lifted.active_ratio) == ("clusters", 6, 100) and torch.equal(lifted.labels, blocks.last.labels)
    hinge(unary, truth, pairwise / 9, clusters=squares)
    assert hinge.last.clusters == 96 and 0 < lifted.work == hinge.work - hinge.last.work


def test_cross_entropy_takes_logits_or_probabilities():
    logits, truth, *_ = random_inputs(6)
    want = torch.nn.functional.cross_entropy(logits.movedim(-1, 1), truth, ignore_index=-1).float()
    hinge = StructuredHinge("cross-entropy:2steps,unpruned:1steps")
    assert_close([hinge(unary, truth, POTTS) for unary in (-logits, -logits.softmax(-1))], [want, want])
    assert hinge.level == "unpruned"
