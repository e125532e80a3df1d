"""The paper's peer: a 20-layer ReLU network, here trained by hc-train."""

import time
from pathlib import Path

import numpy as np

from .. import tools
from .paper import Array

LAYERS, WIDTH, BATCH = 20, 32, 100


def describe() -> str:
    hidden = "".join(
        f'  %v{i} = hc.call @layer "layer{i}" (%x{i}) {{features = {WIDTH}}}\n'
        f"  %x{i + 1} = hc.relu %v{i}\n"
        for i in range(LAYERS - 1)
    )
    return f"""
hc.cell @layer(%u) [features] {{
  %weight = hc.param "weight" {{shape = [features, ?]}}
  %bias = hc.param "bias"
  %v = hc.dense %u, %weight, %bias
  hc.return %v
}}
hc.model @deep(%x0: tensor<?x3xf32>) {{
{hidden}  %y = hc.call @layer "last" (%x{LAYERS - 1}) {{features = 1}}
  hc.return %y
}}"""


class DeepNetwork:
    """The best of several seeds by training error, on standardised inputs and targets."""

    def __init__(self, folder: Path, x: Array, y: Array, *, seeds: int, epochs: int):
        self.folder, self.x, self.y = folder, x, y
        batch, loss = f"--batch={BATCH}", ["--train", "--loss=mse", "--optimizer=adam"]
        trainer = tools.translate(describe(), folder / "train.so", batch, *loss)
        self.model = tools.translate(describe(), folder / "model.so", batch)
        data = ["--input", self.save("x", x, x), "--labels", self.save("y", y[:, None], y)]
        recipe = ["--lr", 0.002, "--schedule", "cosine", "--epochs", epochs]

        start = time.perf_counter()
        candidates = [folder / f"{seed}.safetensors" for seed in range(seeds)]
        for seed, weights in enumerate(candidates):
            tools.call("hc-train", trainer, *data, *recipe, "--seed", seed, "--save", weights)
        self.seconds = time.perf_counter() - start
        self.weights = min(candidates, key=lambda w: np.mean((self.run(w, x) - y) ** 2))

    def save(self, name: str, values: Array, like: Array) -> Path:
        path = self.folder / f"{name}.npy"
        np.save(path, ((values - like.mean(axis=0)) / like.std(axis=0)).astype(np.float32))
        return path

    def run(self, weights: Path, x: Array) -> Array:
        [output] = tools.run(self.model, [self.save("input", x, self.x)], "--weights", weights)
        return np.asarray(output.numpy()[:, 0] * self.y.std() + self.y.mean())

    def predict(self, x: Array) -> Array:
        return self.run(self.weights, x)
