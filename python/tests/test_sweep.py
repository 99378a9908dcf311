import itertools

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from liftcrf.torch import Margin, MarginalHinge, sweep

LEVELS = ["unpruned", "ground", "blocks2", "blocks4", "unary", "cross-entropy"]


def random_crf(height, width, labels, *three, dtype=torch.float32, device="cpu"):
    torch.manual_seed(height)
    shapes = (height, width, labels), (height, width - 1, *three), (height - 1, width, *three)
    return [torch.rand(2, *shape).to(device, dtype).requires_grad_() for shape in shapes]


def centred(x):
    return x - x.min(-1, keepdim=True).values


def by_definition(unary, across):
    """Returns the min-marginals of a chain (N, L), whose edges have three costs each."""
    nodes, labels = unary.shape
    every = torch.tensor(list(itertools.product(range(labels), repeat=nodes)))
    jumps, (rise, fall, cap) = every.diff(), across.T
    energies = unary[range(nodes), every].sum(1) + torch.maximum(rise * jumps, -fall * jumps).minimum(cap).sum(1)
    return torch.stack([torch.stack([energies[every[:, i] == label].min() for label in range(labels)]) for i in range(nodes)])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])  # liftcrf's kernels, and plain PyTorch
def test_a_row_and_a_column_against_the_definition(dtype):
    unary, across, _ = random_crf(1, 5, 3, 3, dtype=dtype)
    want = centred(sum(by_definition(unary[1, 0], factor * across[1, 0]) for factor in (1, 2)) / 2)
    upstream = torch.randn_like(want)
    gradients = torch.autograd.grad(want, [unary, across], upstream)
    for got in centred(sweep(unary, across)[1, 0]), centred(sweep(unary.transpose(1, 2), weights_y=across.transpose(1, 2))[1, :, 0]):
        assert_close(got, want)
        assert_close(torch.autograd.grad(got, [unary, across], upstream), gradients)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("three", [(), (3,)])
def test_the_kernels_agree_with_plain_pytorch_and_meta_runs(level, three):
    found = []
    for kind in ({}, {"dtype": torch.float64}, {"device": "meta"}):
        unary, across, down = crf = random_crf(9, 19, 6, *three, **kind)
        hinge = MarginalHinge(f"{level}:2steps", keep=3)
        loss = hinge(4 * unary, torch.randint(-1, 6, (2, 9, 19)), across, down)
        found.append([x.float() for x in (loss, *torch.autograd.grad(loss, crf, materialize_grads=True))])
        assert hinge.last.labels.shape == (2, 9, 19) and hinge.steps == 1
    assert_close(found[0], found[1])
    assert [x.shape for x in found[2]] == [x.shape for x in found[0]]


def test_the_loss_against_its_definition():
    unary, across, down = random_crf(4, 5, 3)
    truth, weights, costs = torch.randint(-1, 3, (2, 4, 5)), torch.tensor([1.0, 0, 3]), torch.tensor([[0, 1, 5], [2, 0, 1], [0.5, 3, 0]])
    scores, true = -sweep(unary, across, down)[truth >= 0], truth[truth >= 0]
    hinges = (scores + 0.7 * costs[true]).max(1).values - scores[range(len(true)), true]
    want = (weights[true] * hinges).sum() / weights[true].sum() + F.cross_entropy(scores, true, weights)
    assert_close(MarginalHinge("unpruned:1steps:margin=0.7", class_weights=weights, cost_matrix=costs)(unary, truth, across, down), want)


def test_blocks_solve_the_lifted_crf():
    unary, across, down = random_crf(4, 6, 3)
    truth = torch.randint(3, (2, 2, 3))
    lifted = unary.view(2, 2, 2, 3, 2, 3).mean((2, 4)), across[:, :, 1::2].reshape(2, 2, 2, 2).sum(2) / 4, down[:, 1::2].reshape(2, 1, 3, 2).sum(3) / 4
    hinge = MarginalHinge("blocks2:1steps")
    assert_close(hinge(unary, truth.repeat_interleave(2, 1).repeat_interleave(2, 2), across, down), MarginalHinge()(lifted[0], truth, *lifted[1:]))
    assert torch.equal(hinge.last.labels[:, ::2, 1::2], sweep(*lifted).argmin(-1)) and hinge.last.clusters == 6


def test_pruning_labels_that_cannot_win_changes_nothing():
    unary, across, down = random_crf(8, 8, 7, 3)
    unary, truth = unary + torch.tensor([torch.inf, 0, 99, 0, 99, 0, 99]), 1 + 2 * torch.randint(3, (2, 8, 8))
    pruned, whole = MarginalHinge("ground:1steps", keep=3), MarginalHinge()
    assert_close(pruned(unary, truth, across, down), whole(unary, truth, across, down))
    assert torch.equal(pruned.last.labels, whole.last.labels) and pruned.last.active_ratio == pytest.approx(300 / 7)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_changes_no_step_and_no_gradient(reentrant):
    def train(call):
        hinge, found = MarginalHinge("blocks2:3steps,unary:1steps,ground:2steps", keep=2), []
        for step in range(3):
            batches = [random_crf(6 + 2 * step + k, 8, 3) for k in range(2)]
            sum(call(hinge, unary, unary.argmax(-1), *edges) for unary, *edges in batches).backward()
            found.append((hinge.level, hinge.done, hinge.work, [unary.grad.tolist() for unary, *_ in batches]))
        return found

    assert train(lambda *call: checkpoint(*call, use_reentrant=reentrant)) == train(lambda hinge, *batch: hinge(*batch))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"schedule": "top1:3steps"}, "cannot follow"),
        ({"schedule": "ground:3steps:solver=trws"}, "no solver"),
        ({"class_weights": [1, -1]}, "not negative"),
        ({"cost_matrix": [[1, 1], [1, 0]]}, "diagonal"),
        ({"cost_matrix": [[0, 1], [1, 0]], "margin": Margin(1, 0, 3)}, "slack and limit"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(ValueError, match=words):
        MarginalHinge(**settings)


def test_a_bad_step_changes_nothing():
    unary, across, down = random_crf(4, 5, 3)
    hinge = MarginalHinge()
    for words, crf in {"not negative": (unary, -across, down), "broadcast": (unary, down, across), "NaN": (unary * torch.nan, across, down)}.items():
        with pytest.raises(ValueError, match=words):
            hinge(crf[0], torch.zeros(2, 4, 5), *crf[1:])
    assert not hinge.done
