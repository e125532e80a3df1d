"""The networks of examples/, with the same parameter names."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .algebra import Parts, add, join, part_count, split
from .geometry import Geometry, Sizes, cube
from .layers import BatchNorm, Layout, Linear


class Cell(nn.Module):
    """A batch norm registered straight after a `Linear` is applied to that layer's result alone."""

    layout = Layout()


class Network(Cell):
    """Takes the components of its input as arguments, and returns those of its output."""

    def __init__(self, algebra: str, sample_shape: Sizes, *, takes: str, gives: str = "real"):
        super().__init__()
        self.algebra, self.sample_shape = algebra, sample_shape
        self.input_algebra, self.output_algebra = takes, gives

    def unsettled(self) -> Self:
        """Readies a randomly initialised network for inference."""
        for module in self.modules():
            if isinstance(module, BatchNorm):
                module.unsettle()
        return self.eval()

    def random_input(self, samples: int) -> Tensor:
        parts = torch.randn(part_count(self.input_algebra), samples, *self.sample_shape)
        return join(parts.unbind())

    def in_float64(self) -> Self:
        return copy.deepcopy(self).double()

    def exact(self, stored: Tensor) -> Tensor:
        """The float64 result. Both it and the input have the form in files."""
        with torch.no_grad():
            return join(self.in_float64()(*split(self.input_algebra, stored.double())))


def head(algebra: str, features: int, outputs: int) -> nn.Linear:
    """A real dense layer on all components side by side."""
    return nn.Linear(part_count(algebra) * features, outputs)


class Block(Cell):
    def __init__(self, algebra: str, inputs: int, outputs: int, stride: int):
        super().__init__()
        self.conv1 = Linear(algebra, cube(2, inputs, outputs, 3, stride=stride))
        self.bn1 = BatchNorm(algebra, outputs)
        self.conv2 = Linear(algebra, cube(2, outputs, outputs, 3))
        self.bn2 = BatchNorm(algebra, outputs)
        self.downsample = nn.Sequential()
        if stride != 1:
            self.downsample.append(Linear(algebra, cube(2, inputs, outputs, 1, stride=stride)))
            self.downsample.append(BatchNorm(algebra, outputs))

    def forward(self, u: Parts) -> Parts:
        v = self.layout.relu(self.bn1(self.conv1(u)))
        return self.layout.relu(add(self.bn2(self.conv2(v)), self.downsample(u)))


class ResNet18(Network):
    """For 32x32 images and 10 classes or, when `large`, torchvision's for 224x224 and 1000."""

    def __init__(self, algebra: str, *, large: bool = False):
        super().__init__(algebra, (3, 224, 224) if large else (3, 32, 32), takes="real")
        self.large = large
        self.conv1 = Linear(algebra, cube(2, 3, 64, 7, stride=2) if large else cube(2, 3, 64, 3))
        self.bn1 = BatchNorm(algebra, 64)

        def stage(inputs: int, outputs: int, stride: int) -> nn.Module:
            first = Block(algebra, inputs, outputs, stride)
            return nn.Sequential(first, Block(algebra, outputs, outputs, 1))

        self.layer1, self.layer2 = stage(64, 64, 1), stage(64, 128, 2)
        self.layer3, self.layer4 = stage(128, 256, 2), stage(256, 512, 2)
        self.fc = head(algebra, 512, 1000 if large else 10)

    def forward(self, rgb: Tensor) -> Parts:
        # [R, G, B] becomes [R + tG, G + tB, B + tR].
        u = self.layout.pack((rgb,) if self.algebra == "real" else (rgb, rgb.roll(-1, 1)))
        u = self.layout.relu(self.bn1(self.conv1(u)))
        if self.large:
            u = self.layout.each(lambda t: F.max_pool2d(t, 3, 2, 1), u)
        u = self.layer4(self.layer3(self.layer2(self.layer1(u))))
        return (self.fc(self.layout.concat_parts(tuple(t.mean([2, 3]) for t in u))),)


class Stage(Cell):
    def __init__(self, algebra: str, geometry: Geometry, pool: Callable[[Tensor], Tensor]):
        super().__init__()
        self.conv, self.norm = Linear(algebra, geometry), BatchNorm(algebra, geometry.outputs)
        self.pool = pool

    def forward(self, u: Parts) -> Parts:
        return self.layout.each(self.pool, self.layout.relu(self.norm(self.conv(u))))


class LeNet5(Network):
    def __init__(self, algebra: str):
        super().__init__(algebra, (1, 28, 28), takes="real")
        pool = partial(F.max_pool2d, kernel_size=2)
        self.stage1 = Stage(algebra, cube(2, 1, 6, 5), pool)
        self.stage2 = Stage(algebra, cube(2, 6, 16, 5, padding=(0, 0)), pool)
        self.fc1 = Linear(algebra, Geometry(400, 120), bias=True)
        self.fc2 = Linear(algebra, Geometry(120, 84), bias=True)
        self.fc3 = head(algebra, 84, 10)

    def forward(self, pixels: Tensor) -> Parts:
        u = tuple(t.flatten(1) for t in self.stage2(self.stage1((pixels / 255,))))
        u = self.layout.relu(self.fc2(self.layout.relu(self.fc1(u))))
        return (self.fc3(self.layout.concat_parts(u)),)


class DeepConvNet(Network):
    def __init__(self, algebra: str):
        super().__init__(algebra, (1, 4096), takes=algebra)
        # This halves the last axis of both (N, C, L) and the peers' (N, C, 1, L).
        stage = partial(Stage, algebra, pool=partial(F.avg_pool2d, kernel_size=(1, 2)))
        self.stage1 = stage(cube(1, 1, 16, 6, stride=2, padding=(2, 2)))
        # Two zeros from the description's hc.pad, and one from `same`.
        self.stage2 = stage(cube(1, 16, 32, 3, stride=2, padding=(0, 3)))
        self.stage3, self.stage4 = stage(cube(1, 32, 64, 3)), stage(cube(1, 64, 64, 3))
        self.conv5 = Linear(algebra, cube(1, 64, 128, 3))
        self.stage6 = stage(cube(1, 128, 128, 3))
        self.fc1 = Linear(algebra, Geometry(4096, 1024), bias=True)
        self.fc2 = head(algebra, 1024, 84)

    def forward(self, *spectrum: Tensor) -> Parts:
        u = self.stage4(self.stage3(self.stage2(self.stage1(spectrum))))
        u = self.stage6(self.layout.relu(self.conv5(u)))
        u = self.layout.relu(self.fc1(tuple(t.flatten(1) for t in u)))
        return (self.fc2(self.layout.concat_parts(u)).sigmoid(),)


class SingleLayer(Network):
    def __init__(self, algebra: str, geometry: Geometry, size: Sizes):
        super().__init__(algebra, (geometry.inputs, *size), takes=algebra, gives=algebra)
        self.layer = Linear(algebra, geometry, bias=True)

    def forward(self, *u: Tensor) -> Parts:
        v: Parts = self.layer(u)
        return v


# By the names of their files in examples/.
EXAMPLES: dict[str, Callable[[str], Network]] = {
    "resnet18": ResNet18,
    "resnet18_224": partial(ResNet18, large=True),
    "lenet5": LeNet5,
    "deepconvnet": DeepConvNet,
}
