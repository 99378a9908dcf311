"""Times a step and a prediction of a cascade as a PyTorch module: on the first GPU in TF32, or else on the CPU."""

import argparse
import statistics
import time
from collections.abc import Callable

import torch

import liftcrf.torch

SECONDS = 5  # for each timing, after one call that warms up


def milliseconds(work: Callable[[], float]) -> float:
    """Returns the median time of some work, which waits for the device by returning one of its numbers."""
    work()
    times: list[float] = []
    while sum(times) < SECONDS:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a cascade's file, or the folder of its run")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    module = liftcrf.torch.load(parser.parse_args().model).to(device)
    optimiser = torch.optim.AdamW(module.parameters(), lr=1e-5)
    crops, truth, pair = 255 * torch.rand(2, 2, 3, 160, 384), 64 * torch.rand(2, 160, 384), 255 * torch.rand(2, 1, 3, 375, 1242)

    def step() -> float:
        optimiser.zero_grad()
        loss = module(*crops.to(device), truth.to(device))
        loss.backward()
        optimiser.step()
        return loss.item()

    @torch.inference_mode()
    def predict() -> float:
        return module(*pair.to(device)).cpu().max().item()

    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}")
    print(f"step, with AdamW  {milliseconds(step):9.1f} ms")
    print(f"prediction        {milliseconds(predict):9.1f} ms")


if __name__ == "__main__":
    main()
