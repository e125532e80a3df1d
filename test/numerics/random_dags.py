"""Draws whole graphs, in which every kind of op meets every other."""

import math

import random_graphs
from bench.reference.algebra import SIGMA
from oracle import PLAIN

# Values beyond these limits are not built on.
MOST_ELEMENTS = 30_000
LARGEST_MAGNITUDE = 100
CHANNELS = (1, 2, 3, 4, 8, 9, 16, 17, 24)


class Dag:
    """A step makes a value from `u` and earlier values, or returns None if it cannot."""

    def __init__(self, algebra, seed):
        self.rng, self.graph, _ = random_graphs.start(algebra, "dag", seed)
        self.graph.batch = None  # Any op may then work on the first axis too.
        self.op = self.graph.op
        self.values = []

    def kind(self):
        return self.rng.choice([self.graph.algebra] * 4 + [PLAIN])

    def source(self, shape):
        """An input, a parameter, or a value computed from parameters alone."""
        graph, algebra = self.graph, self.kind()
        match self.rng.choice(["input", "input", "parameter", "computed"]):
            case "input" if shape:
                return graph.random_input(*shape, algebra=algebra)
            case "computed" if shape:
                u = graph.random_parameter(*shape[::-1], algebra=algebra)
                u = self.op("transpose", u, axes=list(range(len(shape)))[::-1])
                return self.op("mul", u, graph.random_parameter(shape[-1]))
        return graph.random_parameter(*shape or [1], algebra=algebra)

    def partner(self, shape, fits):
        earlier = [v for v in self.values if fits(v.shape)]
        if earlier and self.rng.random() < 0.75:
            return self.rng.choice(earlier)
        return self.source(shape)

    def unary(self, u):
        return self.op(self.rng.choice(["relu", "relu", "conj", "split_sigmoid", "norm"]), u)

    def binary(self, u):
        def broadcasts(shape):
            pairs = zip(shape[::-1], u.shape[::-1], strict=False)
            return len(shape) <= len(u.shape) and all(m in (1, n) for m, n in pairs)

        shape = [self.rng.choice([n, n, 1]) for n in u.shape[self.rng.choice([0, 0, 1]) :]]
        operands = self.rng.sample([u, self.partner(shape, broadcasts)], 2)
        return self.op(self.rng.choice(["add", "add", "sub", "mul"]), *operands)

    def divide(self, u):
        divisor = self.op("add", self.op("norm", u), self.graph.constant(self.graph.data(1, PLAIN)))
        return self.op("div", u, divisor)

    def parts(self, u):
        if u.algebra == PLAIN:
            return self.op("make", u, self.op("relu", u), algebra=self.graph.algebra)
        if u.algebra in SIGMA and self.rng.random() < 0.3:
            return self.op("concat_parts", u, axis=self.axis(u))
        x, y = (self.op("part", u, index=i) for i in (0, 1))
        return x if self.rng.random() < 0.3 else self.op("make", y, x, algebra=u.algebra)

    def axis(self, u):
        return self.rng.randrange(len(u.shape))

    def reshape(self, u):
        kept = self.rng.randrange(min(3, len(u.shape)))
        shape, rest = list(u.shape[:kept]), math.prod(u.shape[kept:])
        for _ in range(self.rng.randint(0, 4 - kept)):
            shape.append(self.rng.choice([n for n in range(1, 25) if rest % n == 0]))
            rest //= shape[-1]
        return self.op("reshape", u, shape=[*shape, rest])

    def transpose(self, u):
        return self.op("transpose", u, axes=self.rng.sample(range(len(u.shape)), len(u.shape)))

    def slice(self, u):
        axis = self.axis(u)
        start = self.rng.randrange((u.shape[axis] + 1) // 2)
        stop = self.rng.randint(max(start + 1, u.shape[axis] // 2), u.shape[axis])
        step = self.rng.choice([1, 1, 2, 3])
        return self.op("slice", u, axis=axis, start=start, stop=stop, step=step)

    def concat(self, u):
        axis = self.axis(u)

        def others(shape):
            return len(shape), shape[:axis], shape[axis + 1 :]

        operands = [u]
        for _ in range(self.rng.randint(1, 2)):
            shape = [*u.shape[:axis], self.rng.randint(1, 9), *u.shape[axis + 1 :]]
            operands.append(self.partner(shape, lambda s: others(s) == others(u.shape)))
        self.rng.shuffle(operands)
        return self.op("concat", *operands, axis=axis)

    def pad(self, u):
        before, after = ([self.rng.choice([0, 0, 0, 1, 2]) for _ in u.shape] for _ in range(2))
        return self.op("pad", u, before=before, after=after)

    def reduce(self, u):
        rank = len(u.shape)
        axes = sorted(self.rng.sample(range(rank), self.rng.randint(1, min(rank, 2))))
        keep = len(axes) == rank or self.rng.random() < 0.6
        return self.op(self.rng.choice(["sum", "mean"]), u, axes=axes, keep=keep)

    def bias(self, outputs, like):
        if self.rng.random() < 0.5:
            return self.graph.random_parameter(outputs, algebra=like.algebra)
        return None

    def dense(self, u):
        if len(u.shape) < 2:
            return None
        outputs = self.rng.choice([*CHANNELS, min(u.shape[-1], 40)])
        weight = self.graph.weight(outputs, u.shape[-1], algebra=self.kind())
        return self.op("dense", u, weight, self.bias(outputs, weight))

    def normalize(self, u):
        return self.graph.normalize(u) if len(u.shape) >= 2 else None

    def conv(self, u):
        rng, rank = self.rng, len(u.shape) - 2
        if rank < 1:
            return None
        inputs = u.shape[1]
        divisors = [n for n in range(1, inputs + 1) if inputs % n == 0]
        groups = rng.choice([1, 1, 1, inputs, rng.choice(divisors)])
        outputs = groups * rng.choice([inputs // groups, rng.choice(CHANNELS) // groups + 1])
        taps = [rng.choice([1, 2, 3, 3]) for _ in range(rank)]
        stride = [rng.choice([1, 1, 1, 2]) for _ in range(rank)]
        options = {"groups": groups, "stride": stride, "dilation": rng.choice([1, 1, 1, 2])}
        if rng.random() < 0.4:
            points = random_graphs.accurate_points("real", rank)
            options |= random_graphs.tiling(rng, taps, stride, points)
        weight = self.graph.weight(outputs, inputs // groups, *taps, algebra=self.kind())
        return self.op("conv", u, weight, self.bias(outputs, weight), padding="same", **options)

    def pool(self, u):
        rng = self.rng
        if len(u.shape) < 3:
            return None
        name = rng.choice(["avg_pool", "max_pool"])
        size = [min(n, rng.choice([1, 2, 2, 3])) for n in u.shape[2:]]
        match rng.choice(["tiling", "tiling", "sliding", "adaptive"]):
            case "tiling":
                return self.op(name, u, size=size)
            case "sliding":
                return self.op(name, u, size=size, stride=rng.choice([1, 2]), padding="same")
        return self.op(f"adaptive_{name}", u, size=size)

    STEPS = (
        *(unary, binary, conv) * 3,
        *(pool, concat) * 2,
        *(divide, parts, reshape, transpose, slice, pad, reduce, dense, normalize),
    )

    def grow(self, steps):
        rng = self.rng
        rank = rng.choice([1, 2, 2, 2, 3])
        size = [rng.randint(2, {1: 40, 2: 12, 3: 6}[rank]) for _ in range(rank)]
        self.values.append(self.graph.random_input(rng.randint(1, 3), rng.choice(CHANNELS), *size))
        if rng.random() < 0.3:
            self.values.append(self.graph.random_parameter(*self.values[0].shape))
        used = set()
        for _ in range(steps):
            u = self.values[-1] if rng.random() < 0.75 else rng.choice(self.values)
            v = rng.choice(self.STEPS)(self, u)
            if v is not None and is_modest(v):
                used.add(u)
                self.values.append(v)
        self.graph.give(*(v for v in self.values if v not in used or rng.random() < 0.1))
        return self.graph


def is_modest(value):
    return math.prod(value.shape) <= MOST_ELEMENTS and all(
        part.abs().max() <= LARGEST_MAGNITUDE for part in value.parts
    )


def draw(algebra, seed, steps=14):
    return Dag(algebra, seed).grow(steps)
