#!/usr/bin/env python3
"""What `lazymat train dbn` does by default, as an eager PyTorch script: from IDX files to accuracy.

The data stays on the device, and the host waits for it once an epoch.
"""

import argparse
import gzip
import importlib
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

HIDDEN, BATCH = (500, 500, 2000), 128
L2, INITIAL_EPOCHS = 2e-4, 2
FINETUNE_RATE, LABEL_SMOOTHING = 0.001, 0.05

Tensor = Any
torch: Any = importlib.import_module("torch")


def read_idx(path: str, device: str) -> Tensor:
    with gzip.open(path) as file:
        content = bytearray(file.read())
    shape = np.frombuffer(content, ">u4", content[3], 4)
    values = np.frombuffer(content, np.uint8, offset=4 + shape.nbytes)
    return torch.from_numpy(values.reshape(shape[0], -1)).to(device)


def minibatches(x: Tensor, epoch: int, epochs: int) -> Iterator[tuple[Tensor, float]]:
    """The numbers of each minibatch's samples, and the share of the rate that it gets."""
    batches = torch.randperm(len(x), device=x.device).split(BATCH)
    for step, picked in enumerate(batches):
        along = (epoch + step / len(batches)) / epochs
        yield picked, (1 + math.cos(math.pi * along)) / 2


def train_rbm(x: Tensor, hidden: int, epochs: int) -> tuple[Tensor, Tensor]:
    w = 0.01 * torch.randn(x.shape[1], hidden, device=x.device)
    a, b = torch.logit(x.mean(0), 0.001), torch.zeros(hidden, device=x.device)
    dw, da, db = map(torch.zeros_like, (w, a, b))
    for epoch in range(epochs):
        momentum = 0.5 if epoch < INITIAL_EPOCHS else 0.9
        for picked, share in minibatches(x, epoch, epochs):
            v = x[picked]
            h = torch.addmm(b, v, w).sigmoid_()
            v1 = torch.addmm(a, torch.bernoulli(h), w.T).sigmoid_()
            h1 = torch.addmm(b, v1, w).sigmoid_()
            dw.addmm_(v.T, h, beta=momentum, alpha=1 / len(v))
            dw.addmm_(v1.T, h1, alpha=-1 / len(v)).sub_(w, alpha=L2)
            da.mul_(momentum).add_((v - v1).mean(0))
            db.mul_(momentum).add_((h - h1).mean(0))
            for value, velocity in ((w, dw), (a, da), (b, db)):
                value.add_(velocity, alpha=min(0.1, 1.5 / math.sqrt(hidden)) * share)
        error = (v - v1).square().mean().item()
        print(f"rbm epoch {epoch + 1}: error {error:.4f}", file=sys.stderr)
    return w, b


def pretrain(x: Tensor, classes: int, epochs: int) -> Any:
    layers = []
    for hidden in HIDDEN:
        w, b = train_rbm(x, hidden, epochs)
        layer = torch.nn.Linear(*w.shape, device=x.device)
        layer.load_state_dict({"weight": w.T, "bias": b})
        layers += [layer, torch.nn.Sigmoid()]
        x = torch.addmm(b, x, w).sigmoid_()
    output = torch.nn.Linear(HIDDEN[-1], classes, device=x.device)
    torch.nn.init.zeros_(output.weight)
    return torch.nn.Sequential(*layers, output)


def finetune(net: Any, x: Tensor, y: Tensor, epochs: int) -> None:
    optimizer = torch.optim.Adam(net.parameters())
    for epoch in range(epochs):
        for picked, share in minibatches(x, epoch, epochs):
            optimizer.param_groups[0]["lr"] = FINETUNE_RATE * share
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(
                net(x[picked]), y[picked], label_smoothing=LABEL_SMOOTHING
            )
            loss.backward()
            optimizer.step()
        print(f"finetune epoch {epoch + 1}: loss {loss.item():.4f}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images")
    for name in ("--labels", "--test", "--test-labels"):
        parser.add_argument(name, required=True, metavar="FILE")
    parser.add_argument("--epochs", type=int, default=10, help="of each RBM (10)")
    parser.add_argument("--classifier-epochs", type=int, default=20, help="(20)")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="gpu")
    options = parser.parse_args()
    device = "cuda" if options.device == "gpu" else "cpu"
    torch.manual_seed(0)
    x, test_x = (read_idx(p, device) / 255 for p in (options.images, options.test))
    y, test_y = (
        read_idx(p, device)[:, 0].long() for p in (options.labels, options.test_labels)
    )
    net = pretrain(x, int(y.max()) + 1, options.epochs)
    finetune(net, x, y, options.classifier_epochs)
    with torch.no_grad():
        right = net(test_x).argmax(1) == test_y
    print(f"test_accuracy: {right.float().mean().item():.4f}")


if __name__ == "__main__":
    main()
