"""What each op of the dialect computes, in float64. A function has its op's name and options."""

import math
from dataclasses import dataclass, replace
from functools import partial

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
    parts: tuple  # In the standard basis, whichever the type has.
    diagonal: bool = False

    @property
    def shape(self):
        return tuple(self.parts[0].shape)

    def holding(self, *parts):
        return replace(self, parts=parts)

    def each(self, op):
        return self.holding(*map(op, self.parts))

    def real(self, tensor):
        return Value(PLAIN, self.scalar, (tensor,))

    def components(self):
        """The tensor in the shape and the basis of a file."""
        return algebra.join(algebra.butterfly(self.parts) if self.diagonal else self.parts)

    def with_components(self, tensor):
        parts = algebra.split(self.algebra, tensor)
        return self.holding(*(t / 2 for t in algebra.butterfly(parts)) if self.diagonal else parts)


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
    return u.holding(*(t / 2 for t in algebra.butterfly((f(x + y), f(x - y)))))


def per_axis(option, rank):
    return tuple(option) if isinstance(option, list | tuple) else (option,) * rank


def padding_pairs(padding, size, taps, stride, dilation):
    axes = zip(per_axis(padding, len(size)), size, taps, stride, dilation, strict=True)
    return tuple(
        geometry.same_padding(*axis) if p == "same" else per_axis(p, 2) for p, *axis in axes
    )


def add(u, v):
    result = widest(u, v)
    return result.holding(*algebra.add(promoted(u, result), promoted(v, result)))


def sub(u, v):
    return add(u, neg(v))


def mul(u, v):
    return bilinear(torch.mul, u, v)


def div(u, v):
    return mul(u, analytic(torch.reciprocal, lambda x: -1 / x**2, v))


def neg(u):
    return u.each(torch.neg)


def swap(u):
    return u.holding(*u.parts[::-1])


def conj(u):
    return u.holding(u.parts[0], *(-y for y in u.parts[1:]))


def relu(u):
    return u.each(torch.relu)


def sigmoid(u):
    return analytic(torch.sigmoid, lambda x: x.sigmoid() * (-x).sigmoid(), u)


def exp(u):
    return analytic(torch.exp, torch.exp, u)


def log(u):
    return analytic(torch.log, torch.reciprocal, u)


def sqrt(u):
    return analytic(torch.sqrt, lambda x: x.rsqrt() / 2, u)


def tanh(u):
    return analytic(torch.tanh, lambda x: 4 * (2 * x).sigmoid() * (-2 * x).sigmoid(), u)


def sin(u):
    return analytic(torch.sin, torch.cos, u)


def cos(u):
    return analytic(torch.cos, lambda x: -x.sin(), u)


def on_reals(f, *operands):
    return operands[0].holding(f(*(u.parts[0] for u in operands)))


erf, expm1, log1p, floor, atan2, maximum, minimum = (
    partial(on_reals, getattr(torch, name))
    for name in ("erf", "expm1", "log1p", "floor", "atan2", "maximum", "minimum")
)


def pow_(u, w):
    result = widest(u, w)
    if len(result.parts) == 1:
        return on_reals(torch.pow, u, w)
    return exp(mul(w, log(result.holding(*promoted(u, result)))))


def split_sigmoid(u):
    return u.each(torch.sigmoid)


def split_tanh(u):
    return u.each(torch.tanh)


def split_sign(u):
    return u.each(torch.sign)


def detach(u):
    return u.each(torch.detach)


def custom_gradient(u, probe, source, gradient):
    assert gradient is probe, "only a gradient that goes straight through has an oracle"
    return add(detach(u), sub(source, detach(source)))


def dropout(u, rate):
    return u


def per_component(op, u, other):
    """A real `other` serves both components."""
    return u.holding(*map(op, u.parts, other.parts * 2))


def gate(u, test):
    return per_component(lambda t, s: t.where(s > 0, 0), u, test)


def compare(u, v, predicate):
    return Value(PLAIN, "i1", (getattr(torch, predicate)(u.parts[0], v.parts[0]),))


def select(condition, yes, no):
    result = widest(yes, no)
    choose = partial(torch.where, condition.parts[0])
    return result.holding(*map(choose, promoted(yes, result), promoted(no, result)))


def rsqrt(u):
    return u.each(torch.rsqrt)


def norm(u):
    return u.real(algebra.norm(u.algebra, u.parts))


def squared_norm(u):
    return norm(u).each(torch.square)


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
    return replace(u, diagonal=not u.diagonal)


def reinterpret(u, type):
    name, _, *basis = type.removeprefix("!hc.number<").removesuffix(">").split(", ")
    return replace(u, algebra=name, diagonal=bool(basis)).with_components(u.components())


def param(u):
    """A second mention of a parameter."""
    return u


def iota(shape, axis, type="i64"):
    indices = torch.arange(shape[axis]).reshape(-1, *[1] * (len(shape[axis:]) - 1))
    return cast(Value(PLAIN, "i64", (indices.expand(shape),)), type)


def uniform(key, shape, stream=0, type="f32"):
    """PyTorch has no such generator, so this shows only that each number is in its place."""

    def mix(x):
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
            x = x % 2**32
            x = (x ^ x >> shift) * factor % 2**32
        return x

    key = int(key.parts[0]) % 2**64
    first = mix(key + mix(stream))
    second = mix((key >> 32) + (stream >> 32) + first)
    bits = mix(mix(torch.arange(math.prod(shape)) ^ first) + second)
    return Value(PLAIN, type, ((bits >> 8).double().reshape(shape) / 2**24,))


def broadcast(u, shape):
    return u.each(lambda t: t.expand(shape))


def flip(u, axes=None):
    return u.each(lambda t: t.flip(axes or tuple(range(t.dim()))))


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


def roll(u, shift, axes=None):
    axes = axes or tuple(range(len(u.shape)))
    return u.each(lambda t: t.roll(per_axis(shift, len(axes)), axes))


def assign(u, value, axis, start=None, stop=None, step=None):
    def replace_slice(t, new):
        t = t.clone()
        t.movedim(axis, -1)[..., start:stop:step].movedim(-1, axis).copy_(new)
        return t

    result = widest(u, value)
    return result.holding(*map(replace_slice, promoted(u, result), promoted(value, result)))


def cumsum(u, axis):
    return u.each(lambda t: t.cumsum(axis, dtype=t.dtype))


def frames(u, axis, size, step=1):
    return u.each(lambda t: t.unfold(axis, size, step))


def overlap_add(u, axis, size=None, step=1):
    *shape, length = u.shape
    axis %= len(u.shape)
    count = shape[axis]
    shape[axis] = size or (count - 1) * step + length

    def cut(t):
        return t.unfold(axis, length, step).narrow(axis, 0, count)

    return u.each(lambda t: transposed(cut, shape, t.double()).to(t.dtype))


def confined(index, size):
    [i] = index.parts
    return i.long().where(i >= 0, i + size).clamp(0, size - 1)


def gather(u, index, axis):
    return u.each(lambda t: t.take_along_dim(confined(index, u.shape[axis]), axis))


def scatter_add(u, index, axis, size):
    def scatter(t):
        t, places = torch.broadcast_tensors(t, confined(index, size))
        shape = list(t.shape)
        shape[axis] = size
        return t.new_zeros(shape).scatter_add(axis, places, t)

    return u.each(scatter)


def bucketize(u, edges, right=False):
    lines = edges.parts[0].detach().expand(*u.shape, -1).contiguous()
    found = torch.searchsorted(lines, u.parts[0].detach()[..., None].contiguous(), right=right)
    return Value(PLAIN, "i64", (found[..., 0],))


def fourier(f, u, axes, **options):
    z = f(torch.complex(*u.parts) if len(u.parts) == 2 else u.parts[0], dim=axes, **options)
    return Value("complex", u.scalar, (z.real, z.imag)) if z.is_complex() else u.real(z)


def fft(u, axes=None, inverse=False, norm=None):
    return fourier(torch.fft.ifftn if inverse else torch.fft.fftn, u, axes, norm=norm)


def rfft(u, axes=None, norm=None):
    return fourier(torch.fft.rfftn, u, axes, norm=norm)


def irfft(u, axes=None, size=None, norm=None):
    sizes = size and [*(u.shape[axis] for axis in (axes or range(len(u.shape)))[:-1]), size]
    return fourier(torch.fft.irfftn, u, axes, s=sizes, norm=norm)


def sum_(u, axes=None, keep=False):
    return u.each(lambda t: t.sum(axes, keepdim=keep))


def mean(u, axes=None, keep=False):
    return u.each(lambda t: t.mean(axes, keepdim=keep))


def max_(u, axes=None, keep=False):
    return u.each(lambda t: t.amax(axes or (), keepdim=keep))


def per_channel(p, like):
    return p.holding(*layers.per_channel(p.parts, like.parts))


def geometry_of(u, outputs, taps, stride=1, dilation=1, padding=0, groups=1, **rewrites):
    stride, dilation = per_axis(stride, len(taps)), per_axis(dilation, len(taps))
    padding = padding_pairs(padding, u.shape[2:], taps, stride, dilation)
    return geometry.Geometry(u.shape[1], outputs, tuple(taps), stride, dilation, padding, groups)


def conv(u, weight, bias=None, **options):
    v = bilinear(geometry_of(u, weight.shape[0], weight.shape[2:], **options).apply, u, weight)
    return v if bias is None else add(v, per_channel(bias, v))


def conv_transpose(u, weight, bias=None, output_padding=0, **options):
    g = geometry_of(u, None, weight.shape[2:], **options)
    size = [n * stride for n, stride in zip(u.shape[2:], g.stride, strict=True)]
    padding = padding_pairs(options.get("padding", 0), size, g.taps, g.stride, g.dilation)
    extra = per_axis(output_padding, g.rank)
    margins = [(-before, n - after) for (before, after), n in zip(padding, extra, strict=True)]

    def real_layer(x, w):
        op = getattr(F, f"conv_transpose{g.rank}d")
        whole = op(x, w, stride=g.stride, dilation=g.dilation, groups=g.groups)
        # A negative margin crops, and may reach into the zeros that the other end adds.
        whole = geometry.pad(whole, [(0, max(after, 0)) for _, after in margins])
        return geometry.pad(whole, [(before, min(after, 0)) for before, after in margins])

    v = bilinear(real_layer, u, weight)
    return v if bias is None else add(v, per_channel(bias, v))


def transposed(linear, shape, t):
    """The transpose of a linear map of tensors of this shape, applied to `t`."""
    return torch.func.vjp(linear, t.new_zeros(shape))[1](t)[0]


def conv_filter(u, output, size, **options):
    g = geometry_of(u, output.shape[1], per_axis(size, len(u.shape) - 2), **options)
    return bilinear(lambda x, v: transposed(partial(g.apply, x), g.weight_shape, v), u, output)


def dense(u, weight, bias=None, **rewrites):
    v = bilinear(F.linear, u, weight)
    return v if bias is None else add(v, bias)


def matmul(u, v, **rewrites):
    return bilinear(torch.matmul, u, v)


def x_and_y(u):
    return tuple(part(u, index).parts[0] for index in (0, 1))


def whiten(centred, scale, covariance, eps):
    def matrices(table):
        return table[:, [0, 1, 1, 2]].unflatten(1, (2, 2))

    values, vectors = torch.linalg.eigh(matrices(covariance))
    root = vectors @ (values + eps).rsqrt().diag_embed() @ vectors.mT
    pairs = torch.stack(x_and_y(centred))
    whitened = torch.einsum("cij,jnc...->inc...", matrices(scale) @ root, pairs)
    return centred.holding(*whitened[: len(centred.parts)])


def batch_norm(u, scale, shift, mean, variance, eps=1e-5, norm="own", **training):
    if norm not in ("split", "whiten"):
        operands = (promoted(v, u) for v in (scale, shift, mean))
        return u.holding(*layers.normalize(u.algebra, u.parts, *operands, variance.parts[0], eps))
    centred, [scale], [variance] = sub(u, per_channel(mean, u)), scale.parts, variance.parts
    if norm == "whiten":
        return add(whiten(centred, scale, variance, eps), per_channel(shift, u))
    gain = u.holding(*(scale * (variance + eps).rsqrt()).unbind(1))
    return add(per_component(torch.mul, centred, per_channel(gain, u)), per_channel(shift, u))


def statistics(u, norm="own"):
    """The mean and the biased variance that `batch_norm` takes from a batch in training."""
    axes = [0, *range(2, len(u.shape))]
    centred = sub(u, mean(u, axes, keep=True))
    x, y = x_and_y(centred)
    if norm == "split":
        variance = torch.stack([t.square().mean(axes) for t in centred.parts], 1)
    elif norm == "whiten":
        variance = torch.stack([t.mean(axes) for t in (x * x, x * y, y * y)], 1)
    else:
        variance = algebra.norm(u.algebra if norm == "own" else norm, (x, y)).square().mean(axes)
    return mean(u, axes), u.real(variance)


def pool(kind, u, key=None, *, size, stride=None, padding=0):
    rank = len(u.shape) - 2
    window = (per_axis(size, rank), per_axis(stride or size, rank))
    padding = padding_pairs(padding, u.shape[2:], *window, (1,) * rank)
    op = getattr(F, f"{kind}_pool{rank}d")
    if kind.startswith("adaptive"):
        window = window[:1]
    if kind.endswith("avg"):
        return u.each(lambda t: op(geometry.pad(t, padding), *window))

    def at_maxima(t, of):
        _, places = op(geometry.pad(of, padding, -math.inf), *window, return_indices=True)
        return geometry.pad(t, padding).flatten(2).gather(2, places.flatten(2)).view_as(places)

    return per_component(at_maxima, u, key or u)


avg_pool = partial(pool, "avg")
max_pool = partial(pool, "max")
adaptive_avg_pool = partial(pool, "adaptive_avg")
adaptive_max_pool = partial(pool, "adaptive_max")


def unpool(pooled, key, kind, **options):
    def hand_back(t, of):
        def real_pool(x):
            return pool(kind, key.real(x), key.real(of), **options).parts[0]

        return transposed(real_pool, key.shape, t)

    return per_component(hand_back, pooled, key)


def evaluate(name, *operands, **options):
    function = globals()[f"{name}_" if name in ("max", "pow", "slice", "sum") else name]
    return function(*operands, **{key: v for key, v in options.items() if v is not None})
