"""Trains lenet5.safetensors on Fashion-MNIST with the PyTorch reference.

Run it from the repository's root: python -m examples.train_lenet5
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F

from bench.reference import fashion_mnist
from bench.reference.algebra import ALGEBRAS
from bench.reference.networks import LeNet5
from bench.reference.weights import save_weights

BATCH = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algebra", choices=ALGEBRAS, default="complex")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("examples/lenet5.safetensors"))
    args = parser.parse_args()

    torch.manual_seed(0)
    images, labels = fashion_mnist.load("train")
    test_images, test_labels = fashion_mnist.load("t10k")
    network = LeNet5(args.algebra)
    optimizer = torch.optim.Adam(network.parameters())
    steps = args.epochs * len(images) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for epoch in range(args.epochs):
        network.train()
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            F.cross_entropy(network(images[batch])[0], labels[batch]).backward()
            optimizer.step()
            schedule.step()
        network.eval()
        with torch.no_grad():
            guesses = torch.cat([network(x)[0].argmax(1) for x in test_images.split(BATCH)])
        accuracy = (guesses == test_labels).float().mean()
        print(f"epoch {epoch + 1}: test accuracy {accuracy:.2%}", flush=True)
    save_weights(args.output, network)


if __name__ == "__main__":
    main()
