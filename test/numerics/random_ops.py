"""The steps by which a random graph grows. Each makes a value from `u`, or finds it unfit."""

import math

import torch

import random_graphs
from bench import description
from bench.reference.algebra import SIGMA
from derived import holds_floats
from oracle import PLAIN, Value

# Around the vector widths and the register tiles.
CHANNELS = (1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33)
MOST_PRODUCTS = 1_500_000
STEPS = []


class UnfitError(Exception):
    pass


def need(condition):
    if not condition:
        raise UnfitError


def step(weight=1, *, floats=True):
    def register(function):
        def guarded(dag, u):
            need(holds_floats(u) or not floats)
            return function(dag, u)

        STEPS.extend([guarded] * weight)
        return guarded

    return register


def kind(algebra, scalar, *, diagonal=False):
    """Stands for an element type."""
    return Value(algebra, scalar, (), diagonal)


def plain(u):
    return kind(PLAIN, u.scalar)


def maybe(dag, *values):
    """One of the values of an option, or None to leave it out."""
    return dag.rng.choice([None, *values])


def written(dag, axis, u):
    return axis - len(u.shape) if dag.rng.random() < 0.3 else axis


def one_axis(dag, u):
    return dag.rng.choice(dag.free_axes(u))


def some_axes(dag, u):
    """Their positions, and the option that names them."""
    free = dag.free_axes(u)
    if len(free) == len(u.shape) and dag.rng.random() < 0.12:
        return free, None
    axes = dag.rng.sample(free, dag.rng.randint(1, min(len(free), 3)))
    return axes, [written(dag, axis, u) for axis in axes]


def resized(shape, axis, size):
    return [size if i == axis else n for i, n in enumerate(shape)]


def real(dag, u):
    if len(u.parts) == 1:
        return u
    if dag.rng.random() < 0.3:
        return dag.op("norm", u)
    return dag.op("part", u, index=dag.rng.randrange(2))


def positive(dag, u):
    """Has a reciprocal, a logarithm and a root in every algebra."""
    largest = sum(part.abs() for part in u.parts).max().item()
    return dag.op("add", u, dag.number(2 * largest + 1, u))


def is_off_the_cut(x, y):
    """On the negative axis, an angle depends on the sign of a zero."""
    return bool(((y.abs() > 1e-3) | (x > 1e-3)).all())


def in_domain(dag, u):
    return u if u.algebra == "complex" and is_off_the_cut(*u.parts) else positive(dag, u)


# Elementwise ops.


@step(4)
def cheap(dag, u):
    names = "relu", "relu", "relu", "neg", "conj", "swap", "norm", "squared_norm", "detach"
    return dag.op(dag.rng.choice(names), u)


@step(3)
def function(dag, u):
    names = "exp", "sigmoid", "tanh", "sin", "cos", "split_sigmoid", "split_tanh", "split_sign"
    name = dag.rng.choice([*names, "log", "sqrt"])
    return dag.op(name, u if name in names else in_domain(dag, u))


@step()
def real_function(dag, u):
    name, u = dag.rng.choice(["erf", "expm1", "floor", "log1p", "rsqrt"]), real(dag, u)
    return dag.op(name, positive(dag, u) if name in ("log1p", "rsqrt") else u)


@step(5, floats=False)
def arithmetic(dag, u):
    need(u.scalar != "i1")
    operands = dag.rng.sample([u, dag.broadcasting(u.shape, dag.like(u))], 2)
    return dag.op(dag.rng.choice(["add", "add", "sub", "mul", "mul"]), *operands)


@step(2)
def quotient_or_power(dag, u):
    a, b = dag.rng.sample([u, dag.broadcasting(u.shape, dag.like(u))], 2)
    if dag.rng.random() < 0.6:
        return dag.op("div", a, in_domain(dag, b))
    if len(u.parts) == 1 and dag.rng.random() < 0.3:
        return dag.op("pow", u, dag.number(dag.rng.choice([2, 3]), u))
    return dag.op("pow", in_domain(dag, a), b)


@step(floats=False)
def ordered(dag, u):
    u = real(dag, u)
    a, b = dag.rng.sample([u, dag.broadcasting(u.shape, plain(u))], 2)
    match dag.rng.choice(["maximum", "minimum", "compare", "atan2"]):
        case "compare":
            return compare(dag, a, b)
        case "atan2":
            need(holds_floats(u))
            return dag.op("atan2", a, b if is_off_the_cut(*b.parts, *a.parts) else positive(dag, b))
        case name:
            return dag.op(name, a, b)


def compare(dag, a, b):
    return dag.op("compare", a, b, predicate=dag.rng.choice(["eq", "ne", "lt", "le", "gt", "ge"]))


@step(2, floats=False)
def choose(dag, u):
    rng = dag.rng
    if u.scalar == "i1":
        like = kind(dag.graph.algebra, dag.graph.scalar)
        return dag.op("select", u, *(dag.broadcasting(u.shape, like) for _ in range(2)))
    if holds_floats(u) and rng.random() < 0.35:
        return dag.op("gate", u, dag.broadcasting(u.shape, rng.choice([u, plain(u)])))
    if rng.random() < 0.5:
        condition = dag.broadcasting(u.shape, kind(PLAIN, "i1"))
    else:
        condition = compare(dag, real(dag, u), dag.broadcasting(u.shape, plain(u)))
    return dag.op("select", condition, *rng.sample([u, dag.broadcasting(u.shape, dag.like(u))], 2))


@step(floats=False)
def cast(dag, u):
    others = ["f32", "f64", "i32", "i64", "i1"] if len(u.parts) == 1 else ["f32", "f64"]
    return dag.op("cast", u, type=dag.rng.choice(others))


@step(2, floats=False)
def back_to_numbers(dag, u):
    need(len(u.parts) == 1)
    u = u if holds_floats(u) else dag.op("cast", u, type=dag.graph.scalar)
    parts = dag.rng.sample([u, dag.broadcasting(u.shape, plain(u))], 2)
    return dag.op("make", *parts, algebra=dag.graph.algebra)


@step(2)
def components(dag, u):
    rng = dag.rng
    match rng.choice(["part", "concat_parts", "reinterpret", "change_basis", "change_basis"]):
        case "part":
            return dag.op("part", u, index=rng.randrange(2))
        case "concat_parts":
            return dag.op("concat_parts", u, axis=written(dag, one_axis(dag, u), u))
        case "reinterpret":
            need(u.algebra in SIGMA)
            algebra, diagonal = rng.choice([*((name, False) for name in SIGMA), ("double", True)])
            seen = description.number_type(algebra, u.scalar, diagonal=diagonal)
            return dag.op("reinterpret", u, type=seen)
    need(u.algebra == "double")
    return dag.op("change_basis", u)


@step()
def straight_through(dag, u):
    v = dag.op(dag.rng.choice(["split_sign", "relu", "tanh"]), u)
    probe = dag.op("detach", v)
    return dag.op("custom_gradient", v, probe, u, probe)


@step()
def dropout(dag, u):
    return dag.op("dropout", u, rate=dag.rng.choice([0.25, 0.5]) if dag.drops else 0.0)


# Ops that move or reduce elements.


def factor(rng, count):
    return rng.choice([n for n in range(1, min(count, 70) + 1) if count % n == 0])


@step(3, floats=False)
def reshape(dag, u):
    rng = dag.rng
    need(not dag.batch_axis)
    shape = list(u.shape[: rng.randint(0, min(len(u.shape), 2))])
    if dag.samples and not shape:
        shape = [dag.samples * factor(rng, math.prod(u.shape) // dag.samples)]
    for _ in range(rng.randint(0, 4 - len(shape))):
        shape.append(factor(rng, math.prod(u.shape) // math.prod(shape)))
    if (rest := math.prod(u.shape) // math.prod(shape)) > 1:
        shape.append(rest)
    if shape and (dag.samples or rng.random() < 0.3):
        shape[0 if dag.samples else rng.randrange(len(shape))] = -1
    return dag.op("reshape", u, shape=shape)


@step(2, floats=False)
def transpose(dag, u):
    free = dag.free_axes(u)
    moved = dict(zip(free, dag.rng.sample(free, len(free)), strict=True))
    axes = [written(dag, moved.get(axis, axis), u) for axis in range(len(u.shape))]
    return dag.op("transpose", u, axes=axes)


def a_slice(dag, u):
    """Its options and its shape."""
    rng, axis = dag.rng, one_axis(dag, u)
    size = u.shape[axis]
    start = rng.choice([0, rng.randrange(size), rng.randrange((size + 1) // 2)])
    stop = rng.choice([size, rng.randint(start + 1, size)])
    every = maybe(dag, 1, 2, 3)
    options = {"axis": written(dag, axis, u), "step": every}
    options["start"] = rng.choice([start or None, start - size])
    options["stop"] = rng.choice([stop, stop - size or None])
    return options, resized(u.shape, axis, len(range(start, stop, every or 1)))


@step(2, floats=False)
def slice_(dag, u):
    return dag.op("slice", u, **a_slice(dag, u)[0])


@step(floats=False)
def assign(dag, u):
    options, shape = a_slice(dag, u)
    return dag.op("assign", u, dag.broadcasting(shape, dag.like(u)), **options)


@step(3, floats=False)
def concat(dag, u):
    rng, axis, like = dag.rng, one_axis(dag, u), dag.like(u)
    operands = [u]
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 5])):
        if rng.random() < 0.25:
            stop = rng.randint(1, u.shape[axis])
            operands.append(dag.op("slice", u, axis=axis, start=rng.randrange(stop), stop=stop))
        else:
            size = rng.choice([u.shape[axis], rng.choice(CHANNELS[:12])])
            operands.append(dag.exactly(resized(u.shape, axis, size), like))
    rng.shuffle(operands)
    return dag.op("concat", *operands, axis=written(dag, axis, u))


@step(floats=False)
def pad(dag, u):
    free = dag.free_axes(u)

    def zeros():
        return [dag.rng.choice([0, 0, 0, 1, 2, 5]) * (i in free) for i in range(len(u.shape))]

    return dag.op("pad", u, before=maybe(dag, zeros(), zeros()), after=maybe(dag, zeros(), zeros()))


@step(floats=False)
def broadcast(dag, u):
    need(not dag.samples)  # The option would fix the batch.
    shape = [dag.rng.choice(CHANNELS[:12]) if n == 1 else n for n in u.shape]
    return dag.op("broadcast", u, shape=[dag.rng.choice([1, 2, 3])] * dag.rng.randrange(2) + shape)


@step(2, floats=False)
def flip_or_roll(dag, u):
    axes, option = some_axes(dag, u)
    if dag.rng.random() < 0.5:
        return dag.op("flip", u, axes=option)
    shifts = [dag.rng.randint(-2 * u.shape[axis], 2 * u.shape[axis]) for axis in axes]
    return dag.op("roll", u, axes=option, shift=dag.rng.choice([shifts, shifts[0]]))


@step(3, floats=False)
def reduce(dag, u):
    need(u.scalar != "i1")
    name = dag.rng.choice(["sum", "mean", "max"]) if holds_floats(u) else "sum"
    keep = True if dag.batch_axis else maybe(dag, True, True, False)
    return dag.op(name, real(dag, u) if name == "max" else u, axes=some_axes(dag, u)[1], keep=keep)


@step(floats=False)
def frames(dag, u):
    need(not dag.batch_axis)
    axis = one_axis(dag, u)
    size = dag.rng.randint(1, min(u.shape[axis], 20))
    every = maybe(dag, 2, size, size + 1)
    return dag.op("frames", u, axis=written(dag, axis, u), size=size, step=every)


@step(floats=False)
def overlap_add(dag, u):
    axis = one_axis(dag, u)
    need(not dag.batch_axis and u.scalar != "i1" and axis < len(u.shape) - 1)
    every = maybe(dag, 2, 3, u.shape[-1], u.shape[-1] + 1)
    covered = (u.shape[axis] - 1) * (every or 1) + u.shape[-1]
    size = maybe(dag, covered + dag.rng.randrange(5))
    return dag.op("overlap_add", u, axis=written(dag, axis, u), step=every, size=size)


@step(floats=False)
def cumsum(dag, u):
    need(u.scalar != "i1")
    return dag.op("cumsum", u, axis=written(dag, one_axis(dag, u), u))


def places(dag, shape, size):
    """Indices into an axis of `size`, some of them negative or out of range."""
    like = kind(PLAIN, dag.rng.choice(["i32", "i64"]))
    return dag.broadcasting(shape, like, whole_rank=True, low=-size - 2, high=size + 2)


@step(2, floats=False)
def gather(dag, u):
    axis, count = one_axis(dag, u), dag.rng.choice(CHANNELS)
    if u.scalar in ("i32", "i64") and dag.rng.random() < 0.7:
        sizes = [1 if i == dag.batch_axis else n for i, n in enumerate(u.shape)]
        table = dag.fixed(resized(sizes, axis, count), kind(dag.graph.algebra, dag.graph.scalar))
        return dag.op("gather", table, u, axis=axis)
    index = places(dag, resized(u.shape, axis, count), u.shape[axis])
    return dag.op("gather", u, index, axis=written(dag, axis, u))


@step(floats=False)
def scatter_add(dag, u):
    need(u.scalar != "i1")
    axis, size = one_axis(dag, u), dag.rng.choice(CHANNELS)
    index = places(dag, u.shape, size)
    sums = dag.op("scatter_add", u, index, axis=written(dag, axis, u), size=size)
    if dag.samples or dag.rng.random() < 0.5:
        return sums
    return dag.op("add", dag.exactly(sums.shape, sums), sums)


@step(floats=False)
def bucketize(dag, u):
    need(u.scalar != "i1" and u.shape)
    u, count = real(dag, u), dag.rng.choice([1, 2, 3, 8, 17, 40])
    lines = [u.shape[-1]] if dag.batch_axis != len(u.shape) - 1 and dag.rng.random() < 0.3 else []
    need(math.prod(lines) * count <= 300)
    edges = dag.random([*lines, count], plain(u)).each(lambda t: torch.sort(t).values)
    return dag.op("bucketize", u, dag.graph.constant(edges), right=maybe(dag, True, False))


@step(2)
def fourier(dag, u):
    rng, name = dag.rng, dag.rng.choice(["fft", "fft", "rfft", "irfft"])
    axes, option = some_axes(dag, u)
    options = {"axes": option, "norm": maybe(dag, "ortho", "ortho", "forward", "backward")}
    if name == "rfft" or u.algebra != "complex":
        u = real(dag, u)
    if name == "fft":
        options["inverse"] = maybe(dag, True, False)
    if name == "irfft":
        even = 2 * u.shape[axes[-1]] - 2
        options["size"] = rng.choice([None, even, even + 1]) if even else 1
    return dag.op(name, u, **options)


# Layers.


def product(dag, u, w):
    both = u.algebra if u.algebra == w.algebra else PLAIN
    return maybe(dag, None, dag.rng.choice(random_graphs.products(both)))


def bias(dag, outputs, u, w):
    if dag.rng.random() < 0.5:
        return None
    return dag.fixed([outputs], dag.like(w if len(w.parts) == 2 else u))


def padding(dag, reach):
    """Leaves some of the data in every window."""
    pairs = [[dag.rng.randrange(r), dag.rng.randrange(r)] for r in reach]
    mixed = [dag.rng.choice([pair, pair[0], "same"]) for pair in pairs]
    return maybe(dag, "same", "same", pairs, mixed, min(r // 2 for r in reach))


def window(dag, u):
    """The channels, taps and options of a convolution."""
    rng, rank = dag.rng, len(u.shape) - 2
    need(1 <= rank <= 3 and not dag.batch_axis)
    inputs = u.shape[1]
    groups = rng.choice([1, 1, 1, inputs, factor(rng, inputs)])
    outputs = groups * rng.choice([inputs // groups, rng.choice(CHANNELS) // groups or 1])
    largest = random_graphs.LARGEST_TAPS[rank]
    taps = rng.choice([[1] * rank, [3] * rank, [rng.randint(1, largest) for _ in range(rank)]])
    need(math.prod(u.shape) * math.prod(taps) * outputs // groups <= MOST_PRODUCTS)
    stride, dilation = ([rng.choice([1, 1, 1, 1, 2, 2, 3]) for _ in taps] for _ in range(2))
    stride, dilation = rng.choice([stride, [1] * rank]), rng.choice([dilation, *[[1] * rank] * 2])
    reach = [(k - 1) * d + 1 for k, d in zip(taps, dilation, strict=True)]
    fits = all(r <= n for r, n in zip(reach, u.shape[2:], strict=True))
    options = {"groups": groups, "stride": stride, "dilation": dilation}
    return outputs, taps, options | {"padding": padding(dag, reach) if fits else "same"}


def rewrites(dag, u, w, taps, stride):
    options = {"product": product(dag, u, w)}
    if dag.rng.random() < 0.3:
        both = u.algebra if u.algebra == w.algebra else PLAIN
        points = random_graphs.accurate_points(both, len(taps))
        options |= random_graphs.tiling(dag.rng, taps, stride, points)
    return options


@step(7)
def conv(dag, u):
    outputs, taps, options = window(dag, u)
    shape = [outputs, u.shape[1] // options["groups"], *taps]
    w = dag.weight(shape, dag.like(u), math.prod(shape[1:]))
    options |= rewrites(dag, u, w, taps, options["stride"])
    if len(u.shape) > 2 and not options.get("tile"):
        options["pixels"] = maybe(dag, False, True)
    return dag.op("conv", u, w, bias(dag, outputs, u, w), **options)


@step(2)
def conv_transpose(dag, u):
    outputs, taps, options = window(dag, u)
    shape = [u.shape[1], outputs // options["groups"], *taps]
    w = dag.weight(shape, dag.like(u), u.shape[1] // options["groups"] * math.prod(taps))
    chosen = rewrites(dag, u, w, taps, options["stride"])
    options |= chosen if max(options["stride"]) == 1 else {"product": chosen["product"]}
    options["output_padding"] = maybe(dag, [dag.rng.randrange(s) for s in options["stride"]])
    return dag.op("conv_transpose", u, w, bias(dag, outputs, u, w), **options)


@step()
def conv_filter(dag, u):
    need(not dag.samples)
    outputs, taps, options = window(dag, u)
    shape = [outputs, u.shape[1] // options["groups"], *taps]
    result = dag.op("conv", u, dag.parameter(shape, plain(u)), **options).shape
    v = dag.weight(result, dag.like(u), math.prod(result) // outputs)
    options |= rewrites(dag, u, v, taps, options["stride"])
    return dag.op("conv_filter", u, v, size=taps, split=maybe(dag, 2, 5), **options)


@step(2)
def dense(dag, u):
    need(len(u.shape) - 1 in dag.free_axes(u))
    outputs = dag.rng.choice([*CHANNELS, 67, min(u.shape[-1], 40)])
    w = dag.weight([outputs, u.shape[-1]], dag.like(u), u.shape[-1])
    return dag.op("dense", u, w, bias(dag, outputs, u, w), product=product(dag, u, w))


@step(2)
def matmul(dag, u):
    rng = dag.rng
    need(len(u.shape) >= (3 if dag.samples else 2) and not dag.batch_axis)
    *leading, rows, columns = u.shape
    is_left, other = rng.random() < 0.6, rng.choice(CHANNELS)
    matrix, terms = ([columns, other], columns) if is_left else ([other, rows], rows)
    bounds = {"low": -(terms**-0.5), "high": terms**-0.5}
    match rng.choice(["itself", "whole", "shared"]):
        case "itself":
            v = dag.op("transpose", u, axes=[*range(len(leading)), -1, -2])
            v = dag.op("mul", v, dag.number(bounds["high"], u))
        case "whole":
            v = dag.exactly([*leading, *matrix], dag.like(u), **bounds)
        case "shared":
            own = [1 if i == dag.batch_axis else rng.choice([1, n]) for i, n in enumerate(leading)]
            v = dag.fixed([*own[rng.randint(0, len(own)) :], *matrix], dag.like(u), **bounds)
    return dag.op("matmul", *([u, v] if is_left else [v, u]), product=product(dag, u, v))


@step(3)
def batch_norm(dag, u):
    need(len(u.shape) >= 2 and not dag.batch_axis)
    norm = maybe(dag, None, None, "own", *SIGMA, "split", "whiten")
    shape = [u.shape[1], *{"split": [len(u.parts)], "whiten": [3]}.get(norm, [])]
    scale = dag.parameter(shape, plain(u) if shape[1:] else u)
    shift, mean = (dag.parameter(shape[:1], u) for _ in range(2))
    variance = dag.random(shape, kind(PLAIN, "f64") if norm == "whiten" else plain(u), 0.5, 1.5)
    if norm == "whiten":
        variance = variance.each(lambda t: t * torch.tensor([1, 0.3, 1]))
    options = {"eps": maybe(dag, 0.25, 0.01), "momentum": maybe(dag, 0.3)}
    options |= {"norm": norm, "unbiased": maybe(dag, True, False)}
    return dag.op("batch_norm", u, scale, shift, mean, dag.graph.parameter(variance), **options)


def pooling(dag, u):
    """A kind of pool and its options."""
    rng = dag.rng
    need(3 <= len(u.shape) <= 5 and not dag.batch_axis)
    name = rng.choice(["avg", "max"])
    size = [min(n, rng.choice([1, 2, 2, 2, 3, 5])) for n in u.shape[2:]]
    match rng.choice(["tiling", "tiling", "sliding", "sliding", "adaptive"]):
        case "tiling":
            return name, {"size": size}
        case "sliding":
            stride = rng.choice([1, 2, [rng.randint(1, 3) for _ in size]])
            return name, {"size": size, "stride": stride, "padding": padding(dag, size)}
    return f"adaptive_{name}", {"size": [rng.randint(1, min(n + 2, 9)) for n in u.shape[2:]]}


@step(4)
def pool(dag, u):
    name, options = pooling(dag, u)
    key = None
    if name.endswith("max") and dag.rng.random() < 0.35:
        key = dag.op("norm", u) if dag.rng.random() < 0.5 else dag.exactly(u.shape, u)
    return dag.op(f"{name}_pool", u, key, **options)


@step()
def unpool(dag, u):
    name, options = pooling(dag, u)
    pooled = dag.op(f"{name}_pool", u, **options)
    pooled = dag.op("mul", pooled, dag.broadcasting(pooled.shape, u))
    return dag.op("unpool", pooled, dag.rng.choice([u, real(dag, u)]), kind=name, **options)


@step(3)
def with_the_batch_inside(dag, u):
    """Takes any step that keeps the rank while the samples lie along another axis."""
    need(dag.batch_axis == 0 and len(u.shape) > 1)
    axes = list(range(len(u.shape)))
    dag.batch_axis = axis = dag.rng.choice(axes[1:])
    axes[0], axes[axis] = axis, 0
    v = dag.rng.choice(STEPS)(dag, dag.op("transpose", u, axes=axes))
    dag.batch_axis = 0
    return dag.op("transpose", v, axes=axes)
