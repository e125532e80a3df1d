"""Each kind of op, as a module whose shapes are drawn for a given number of elements."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional as nnf

REAL, COMPLEX = (torch.float32,), (torch.complex64,)
BOTH = REAL + COMPLEX


class Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]):
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


@dataclass
class Draw:
    rng: Random
    elements: int
    dtype: torch.dtype

    def size(self, low: float, high: float) -> int:
        """Half of the time a multiple of 8, where the range has room for one."""
        size = max(1, round(math.exp(self.rng.uniform(math.log(low), math.log(high)))))
        return size - size % 8 if size >= 16 and self.rng.random() < 0.5 else size

    def shape(self, *leading: int, rank: int) -> tuple[int, ...]:
        """After `leading`, so many sizes of about one magnitude."""
        sizes = list(leading)
        for left in range(rank, 0, -1):
            side = (self.elements / math.prod(sizes)) ** (1 / left)
            spread = 1.5 if left > 1 else 1
            sizes.append(max(4, self.size(side / spread, side * spread)))
        return tuple(sizes)

    def random(self, *shape: int) -> Tensor:
        return torch.randn(shape, dtype=self.dtype)

    def matrix(self) -> Tensor:
        return self.random(*self.shape(rank=2))

    def image(self, rank: int = 2, channels: int = 0) -> Tensor:
        scale = self.elements**0.25
        batch = self.size(1, scale / 3)
        return self.random(*self.shape(batch, channels or self.size(scale, 3 * scale), rank=rank))


Example = tuple[nn.Module, tuple[Tensor, ...]]
CASES: dict[str, tuple[Callable[[Draw], Example], tuple[torch.dtype, ...]]] = {}


def case(
    name: str, dtypes: tuple[torch.dtype, ...] = BOTH
) -> Callable[[Callable[[Draw], Example]], None]:
    return lambda make: CASES.update({name: (make, dtypes)})


def on(
    source: Callable[[Draw], Tensor],
    dtypes: tuple[torch.dtype, ...],
    functions: dict[str, Callable[..., Tensor]],
    operands: int = 1,
) -> None:
    def make(function: Callable[..., Tensor], draw: Draw) -> Example:
        x = source(draw)
        return Function(function), (x, *(source_like(x) for _ in range(1, operands)))

    for name, function in functions.items():
        case(name, dtypes)(partial(make, function))


def source_like(x: Tensor) -> Tensor:
    return x[..., torch.randperm(x.shape[-1])].contiguous()


def positive(draw: Draw) -> Tensor:
    x = draw.matrix()
    return x if x.is_complex() else x.abs() + 0.1


def assign(x: Tensor) -> Tensor:
    y = x.clone()
    y[..., 1:3] = x[..., :2]
    return y


def named(module: object, *names: str) -> dict[str, Callable[..., Tensor]]:
    return {name: getattr(module, name) for name in names}


on(Draw.matrix, BOTH, named(torch, "neg", "abs", "exp", "sin", "cos", "tanh", "sigmoid"))
on(positive, BOTH, named(torch, "sqrt", "rsqrt", "log"))
on(positive, BOTH, named(torch, "expm1", "log1p"))
on(positive, BOTH, named(torch, "add", "mul", "div", "pow"), operands=2)
on(Draw.matrix, COMPLEX, named(torch, "angle", "sgn", "conj_physical"))
on(Draw.matrix, REAL, named(torch, "floor", "erf") | named(nnf, "relu", "gelu", "silu", "softplus"))
on(positive, REAL, named(torch, "maximum", "atan2", "polar", "complex"), operands=2)
on(Draw.matrix, BOTH, {"where": lambda x, y: torch.where(x.real > y.real, x, y)}, operands=2)
on(
    Draw.matrix,
    BOTH,
    {
        "sum all": torch.sum,
        "sum rows": lambda x: x.sum(1),
        "sum columns": lambda x: x.sum(0),
        "var": lambda x: x.var(1),
        "vector_norm": lambda x: torch.linalg.vector_norm(x, dim=1),
        "cumsum rows": lambda x: x.cumsum(1),
        "cumsum columns": lambda x: x.cumsum(0),
        "transpose": lambda x: x.T.contiguous(),
        "fft": torch.fft.fft,
        "fft columns": lambda x: torch.fft.fft(x, dim=0),
    },
)
on(
    Draw.matrix,
    REAL,
    {
        "amax": lambda x: x.amax(1),
        "argmax": lambda x: x.argmax(1),
        "softmax": lambda x: x.softmax(1),
        "log_softmax": lambda x: x.log_softmax(1),
        "softmax columns": lambda x: x.softmax(0),
        "rfft": torch.fft.rfft,
    },
)
on(
    Draw.image,
    BOTH,
    {
        "scale channels": lambda x: x * x[:1, :, :1, :1],
        "mean pixels": lambda x: x.mean((2, 3)),
        "sum channels": lambda x: x.sum(1),
        "sum but channels": lambda x: x.sum((0, 2, 3)),
        "permute": lambda x: x.permute(0, 2, 3, 1).contiguous(),
        "slice": lambda x: x[..., 1:-1, 1:-1].contiguous(),
        "slice with step": lambda x: x[..., ::2, ::2].contiguous(),
        "flip": lambda x: x.flip(3),
        "roll": lambda x: x.roll((3, 2), (2, 3)),
        "pad": lambda x: nnf.pad(x, (1, 2, 1, 1)),
        "pad reflect": lambda x: nnf.pad(x, (2, 2, 2, 2), "reflect"),
        "cat channels": lambda x: torch.cat([x, x], 1),
        "cat rows": lambda x: torch.cat([x, x], 3),
        "assign": assign,
        "fft2": torch.fft.fft2,
    },
)
on(
    Draw.image,
    REAL,
    {
        "max_pool 2": lambda x: nnf.max_pool2d(x, 2),
        "max_pool 3": lambda x: nnf.max_pool2d(x, 3, 2, 1),
        "avg_pool 2": lambda x: nnf.avg_pool2d(x, 2),
        "avg_pool 3": lambda x: nnf.avg_pool2d(x, 3, 1, 1),
        "adaptive_avg_pool": lambda x: nnf.adaptive_avg_pool2d(x, 3),
        "upsample nearest": lambda x: nnf.interpolate(x, scale_factor=2),
        "upsample bilinear": lambda x: nnf.interpolate(x, scale_factor=2, mode="bilinear"),
        "rfft2": torch.fft.rfft2,
    },
)


def fast_length(draw: Draw, low: int, high: int) -> int:
    return 1 << draw.size(low, high).bit_length() - 1


def power_of_two(function: Callable[..., Tensor], extra: int, draw: Draw) -> Example:
    length = fast_length(draw, 128, 2048) + extra
    return Function(function), (draw.random(*draw.shape(length, rank=1)[::-1]),)


case("fft of 2^n", COMPLEX)(partial(power_of_two, torch.fft.fft, 0))
case("rfft of 2^n", REAL)(partial(power_of_two, torch.fft.rfft, 0))
case("irfft to 2^n", COMPLEX)(partial(power_of_two, torch.fft.irfft, 1))


@case("stft", REAL)
def _(draw: Draw) -> Example:
    length = fast_length(draw, 128, 1024)
    window = torch.hann_window(length)
    stft = partial(torch.stft, n_fft=length, window=window, return_complex=True)
    return Function(stft), (draw.random(*draw.shape(draw.size(1, 4), rank=1)),)


@case("istft", COMPLEX)
def _(draw: Draw) -> Example:
    length = fast_length(draw, 128, 1024)
    istft = partial(torch.istft, n_fft=length, window=torch.hann_window(length))
    return Function(istft), (draw.random(*draw.shape(draw.size(1, 4), length // 2 + 1, rank=1)),)


def indexed(function: Callable[[Tensor, Tensor], Tensor], rank: int, draw: Draw) -> Example:
    x = draw.matrix()
    return Function(function), (x, torch.randint(min(x.shape), x.shape[:rank]))


case("index rows")(partial(indexed, lambda x, i: x[i], 1))
case("index columns")(partial(indexed, lambda x, i: x[:, i], 1))
case("index_add")(partial(indexed, lambda x, i: x.index_add(0, i, x), 1))
case("gather")(partial(indexed, lambda x, i: x.gather(1, i), 2))
case("scatter_add")(partial(indexed, lambda x, i: x.scatter_add(1, i, x), 2))


def layer(make: Callable[[int], nn.Module], axis: int, draw: Draw) -> Example:
    x = draw.image(channels=8 * draw.size(1, 8))
    return make(x.shape[axis]), (x,)


case("batch_norm", REAL)(partial(layer, nn.BatchNorm2d, 1))
case("group_norm", REAL)(partial(layer, partial(nn.GroupNorm, 4), 1))
case("instance_norm", REAL)(partial(layer, nn.InstanceNorm2d, 1))
case("layer_norm", REAL)(partial(layer, nn.LayerNorm, 3))
case("prelu", REAL)(partial(layer, nn.PReLU, 1))


def convolution(
    kind: Callable[..., nn.Module], rank: int, taps: int, draw: Draw, **options: int
) -> Example:
    most = round(draw.elements**0.3)
    draw.elements //= 4
    inputs = options.pop("inputs", 0) or draw.size(most / 3, most)
    outputs = options.pop("outputs", 0) or draw.size(most / 3, most)
    groups = options.pop("groups", 1) or inputs
    outputs = inputs if groups == inputs > 1 else -(-outputs // groups) * groups
    inputs = -(-inputs // groups) * groups
    draw.elements = draw.elements * inputs // max(inputs, outputs)
    module = kind(inputs, outputs, taps, groups=groups, dtype=draw.dtype, **options)
    return module, (draw.image(rank, inputs),)


case("conv1d")(partial(convolution, nn.Conv1d, 1, 5, padding=2))
case("conv2d")(partial(convolution, nn.Conv2d, 2, 3, padding=1))
case("conv3d")(partial(convolution, nn.Conv3d, 3, 3, padding=1))
case("conv2d 1x1")(partial(convolution, nn.Conv2d, 2, 1))
case("conv2d strided")(partial(convolution, nn.Conv2d, 2, 3, padding=1, stride=2))
case("conv2d from 2 channels")(partial(convolution, nn.Conv2d, 2, 3, padding=1, inputs=2))
case("conv2d to 1 channel")(partial(convolution, nn.Conv2d, 2, 3, padding=1, outputs=1))
case("conv1d filter")(partial(convolution, nn.Conv1d, 1, 31, inputs=1, outputs=1))
case("conv2d grouped")(partial(convolution, nn.Conv2d, 2, 3, padding=1, groups=4))
case("conv2d depthwise")(partial(convolution, nn.Conv2d, 2, 3, padding=1, groups=0))
case("conv_transpose2d")(partial(convolution, nn.ConvTranspose2d, 2, 4, padding=1, stride=2))


def linear(rows: Callable[[int], int], draw: Draw) -> Example:
    outputs, inputs = draw.shape(rank=2)
    return nn.Linear(inputs, outputs, dtype=draw.dtype), (draw.random(rows(inputs), inputs),)


case("linear")(partial(linear, lambda inputs: inputs // 8))
case("linear, one row")(partial(linear, lambda inputs: 1))


@case("matmul")
def _(draw: Draw) -> Example:
    draw.elements //= 4
    a = draw.matrix()
    return Function(torch.matmul), (a, draw.random(*draw.shape(a.shape[1], rank=1)))


@case("bmm")
def _(draw: Draw) -> Example:
    a = draw.random(*draw.shape(rank=3))
    return Function(lambda a, b: a @ b.mH), (a, torch.randn_like(a))


@case("einsum over modes", COMPLEX)
def _(draw: Draw) -> Example:
    weight = draw.random(*draw.shape(rank=4))
    x = draw.random(draw.size(2, 16), weight.shape[0], *weight.shape[2:])
    return Function(partial(torch.einsum, "bixy,ioxy->boxy")), (x, weight)


@case("attention", REAL)
def _(draw: Draw) -> Example:
    draw.elements //= 4
    width, length = 8 * draw.size(2, 8), draw.size(draw.elements**0.35, draw.elements**0.42)
    q = draw.random(max(1, draw.elements // (4 * length * width)), 4, length, width)
    return Function(nnf.scaled_dot_product_attention), (q, source_like(q), source_like(q))


class Sequence(nn.Module):
    def __init__(self, cells: nn.Module):
        super().__init__()
        self.cells = cells

    def forward(self, x: Tensor) -> Tensor:
        return self.cells(x)[0]  # type: ignore[no-any-return]


def recurrent(kind: Callable[[int, int], nn.Module], draw: Draw) -> Example:
    width = draw.size(draw.elements**0.3, draw.elements**0.38)
    x = draw.random(draw.size(8, 32), draw.size(1, draw.elements**0.2), width)
    return Sequence(kind(width, width)), (x,)


case("lstm", REAL)(partial(recurrent, nn.LSTM))
case("gru", REAL)(partial(recurrent, nn.GRU))
