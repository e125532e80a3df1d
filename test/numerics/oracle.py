"""What each op of the dialect computes, in float64. A function has its op's name and options."""

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F

from bench.reference import algebra, geometry, layers
from bench.reference.algebra import SIGMA

DTYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
    "i1": torch.bool,
}
# The `algebra` of a tensor of builtin floats, integers or booleans.
PLAIN = "plain"


@dataclass(frozen=True, eq=False)
class Value:
    algebra: str
    scalar: str
    parts: tuple

    @property
    def shape(self):
        return tuple(self.parts[0].shape)

    def holding(self, *parts):
        return replace(self, parts=parts)

    def each(self, op):
        return self.holding(*map(op, self.parts))

    def real(self, tensor):
        return Value(PLAIN, self.scalar, (tensor,))


def widest(*values):
    return max(values, key=lambda value: len(value.parts))


def promoted(u, like):
    return (*u.parts, torch.zeros_like(u.parts[0]))[: len(like.parts)]


def bilinear(op, u, w):
    result = widest(u, w)
    return result.holding(*algebra.product(result.algebra, op, u.parts, w.parts))


def analytic(f, derivative, u):
    if u.algebra not in SIGMA:
        return u.each(f)
    x, y = u.parts
    if u.algebra == "complex":
        z = f(torch.complex(x, y))
        return u.holding(z.real, z.imag)
    if u.algebra == "dual":
        return u.holding(f(x), y * derivative(x))
    plus, minus = f(x + y), f(x - y)
    return u.holding((plus + minus) / 2, (plus - minus) / 2)


def per_axis(option, rank):
    return tuple(option) if isinstance(option, list | tuple) else (option,) * rank


def padding_pairs(padding, size, taps, stride, dilation):
    if padding == "same":
        return tuple(map(geometry.same_padding, size, taps, stride, dilation))
    return tuple(per_axis(entry, 2) for entry in per_axis(padding, len(size)))


def add(u, v):
    result = widest(u, v)
    return result.holding(*algebra.add(promoted(u, result), promoted(v, result)))


def sub(u, v):
    return add(u, v.each(torch.neg))


def mul(u, v):
    return bilinear(torch.mul, u, v)


def div(u, v):
    return mul(u, analytic(torch.reciprocal, lambda x: -1 / x**2, v))


def conj(u):
    return u.holding(u.parts[0], *(-y for y in u.parts[1:]))


def relu(u):
    return u.each(torch.relu)


def sigmoid(u):
    return analytic(torch.sigmoid, lambda x: x.sigmoid() * (-x).sigmoid(), u)


def split_sigmoid(u):
    return u.each(torch.sigmoid)


def rsqrt(u):
    return u.each(torch.rsqrt)


def norm(u):
    return u.real(algebra.norm(u.algebra, u.parts))


def make(x, y, algebra):
    parts = torch.broadcast_tensors(x.parts[0], y.parts[0])
    return Value(algebra, x.scalar, tuple(parts if algebra in SIGMA else parts[:1]))


def part(u, index):
    return u.real(u.parts[index] if index < len(u.parts) else torch.zeros_like(u.parts[0]))


def concat_parts(u, axis):
    return u.real(torch.cat(u.parts, axis))


def cast(u, type):
    def convert(t):
        dtype = DTYPES[type]
        if dtype.is_floating_point:
            return t.to(dtype).double()
        if dtype == torch.bool or not t.is_floating_point():
            return t.to(dtype)
        limits = torch.iinfo(dtype)
        whole = map(int, t.nan_to_num(0.0).flatten().tolist())
        clamped = [min(max(n, limits.min), limits.max) for n in whole]
        return torch.tensor(clamped, dtype=dtype).reshape(t.shape)

    return replace(u.each(convert), scalar=type)


def change_basis(u):
    return u


def reshape(u, shape):
    return u.each(lambda t: t.reshape(shape))


def transpose(u, axes):
    return u.each(lambda t: t.permute(axes))


def slice_(u, axis, start=None, stop=None, step=None):
    return u.each(lambda t: t.movedim(axis, 0)[start:stop:step].movedim(0, axis))


def concat(*values, axis):
    result = widest(*values)
    columns = zip(*(promoted(u, result) for u in values), strict=True)
    return result.holding(*(torch.cat(column, axis) for column in columns))


def pad(u, before=0, after=0):
    rank = len(u.shape)
    pairs = tuple(zip(per_axis(before, rank), per_axis(after, rank), strict=True))
    return u.each(lambda t: geometry.pad(t, pairs))


def sum_(u, axes=None, keep=False):
    return u.each(lambda t: t.sum(axes, keepdim=keep))


def mean(u, axes=None, keep=False):
    return u.each(lambda t: t.mean(axes, keepdim=keep))


def conv(u, weight, bias=None, stride=1, dilation=1, padding=0, groups=1, **rewrites):
    outputs, _, *taps = weight.shape
    stride, dilation = per_axis(stride, len(taps)), per_axis(dilation, len(taps))
    padding = padding_pairs(padding, u.shape[2:], taps, stride, dilation)
    layer = geometry.Geometry(u.shape[1], outputs, tuple(taps), stride, dilation, padding, groups)
    v = bilinear(layer.apply, u, weight)
    return v if bias is None else add(v, bias.holding(*layers.per_channel(bias.parts, v.parts)))


def dense(u, weight, bias=None, **rewrites):
    v = bilinear(F.linear, u, weight)
    return v if bias is None else add(v, bias)


def batch_norm(u, scale, shift, mean, variance, eps=1e-5):
    operands = (promoted(v, u) for v in (scale, shift, mean))
    return u.holding(*layers.normalize(u.algebra, u.parts, *operands, variance.parts[0], eps))


def pool(kind, filler, u, size, stride=None, padding=0):
    rank = len(u.shape) - 2
    size, stride = per_axis(size, rank), per_axis(stride or size, rank)
    padding = padding_pairs(padding, u.shape[2:], size, stride, (1,) * rank)
    op = getattr(F, f"{kind}_pool{rank}d")
    return u.each(lambda t: op(geometry.pad(t, padding, filler), size, stride))


def avg_pool(u, **options):
    return pool("avg", 0.0, u, **options)


def max_pool(u, **options):
    return pool("max", -math.inf, u, **options)


def adaptive_pool(kind, u, size):
    return u.each(lambda t: getattr(F, f"adaptive_{kind}_pool{t.dim() - 2}d")(t, size))


def adaptive_avg_pool(u, size):
    return adaptive_pool("avg", u, size)


def adaptive_max_pool(u, size):
    return adaptive_pool("max", u, size)


def evaluate(name, *operands, **options):
    function = globals()[f"{name}_" if name in ("slice", "sum") else name]
    return function(*operands, **{key: v for key, v in options.items() if v is not None})
