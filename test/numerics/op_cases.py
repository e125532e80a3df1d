"""Uses of every op, in families that each fill one graph. All keep clear of kinks and poles."""

import torch

from bench import description
from bench.reference.algebra import SIGMA, join
from oracle import PLAIN

BINARY = ("add", "sub", "mul", "div")
NORMS = ("own", *SIGMA, "split", "whiten")


def positive(graph, *shape, algebra=None):
    """An input that has a reciprocal, a logarithm and a root in every algebra."""
    x, *rest = graph.skewed(shape, algebra).parts
    return graph.input(graph.data(join((x + 2.5, *(y / 2 for y in rest))), algebra))


def elementwise(graph):
    def fresh():
        return graph.skewed_input(3, 7)

    for name in ("neg", "conj", "swap", "relu", "norm", "squared_norm", "exp", "sigmoid"):
        graph.give_op(name, fresh())
    for name in ("split_sigmoid", "split_tanh", "split_sign"):
        graph.give_op(name, fresh())
    for name in ("log", "sqrt", "tanh"):
        graph.give_op(name, positive(graph, 3, 7))
    if graph.algebra == "complex":
        graph.give(graph.op("log", fresh()), graph.op("sqrt", fresh()))
    graph.give_op("rsqrt", positive(graph, 19, algebra=PLAIN))
    graph.give_op("dropout", fresh(), rate=0.5)
    for index in (0, 1):
        graph.give_op("part", fresh(), index=index)
    wide = graph.op("cast", fresh(), type="f64")
    graph.give_op("cast", graph.op("mul", wide, wide), type=graph.scalar)
    if graph.algebra in SIGMA:
        reinterpreted(graph, fresh(), description.number_type("dual", graph.scalar))
        reinterpreted(
            graph, fresh(), description.number_type("double", graph.scalar, diagonal=True)
        )
    if graph.algebra == "double":
        diagonal = graph.op("change_basis", fresh())
        graph.give_op("mul", graph.op("relu", diagonal), diagonal)
        reinterpreted(graph, diagonal, description.number_type("complex", graph.scalar))


def reinterpreted(graph, u, type):
    v = graph.op("reinterpret", u, type=type)
    graph.give_op("mul", v, v)


def broadcasting(graph):
    """Each op meets operands of other shapes, and real ones on either side."""
    for name in BINARY:
        graph.give_op(name, graph.skewed_input(3, 1, 17), positive(graph, 5, 1))
        graph.give_op(name, graph.skewed_input(2, 9), positive(graph, 9, algebra=PLAIN))
        graph.give_op(name, graph.skewed_input(algebra=PLAIN), positive(graph, 2, 9))
    for test in (graph.skewed_input(2, 9), graph.skewed_input(3, 1, 9, algebra=PLAIN)):
        graph.give_op("gate", graph.skewed_input(2, 9), test)
    x, y = (graph.skewed_input(*shape, algebra=PLAIN) for shape in [(3, 1), (19,)])
    if graph.algebra != PLAIN:
        graph.give_op("make", x, y, algebra=graph.algebra)
    less = graph.op("compare", x, y, predicate="lt")
    graph.give(less, graph.op("select", less, graph.skewed_input(19), graph.skewed_input(2, 1, 1)))
    graph.give_op("select", less, y, graph.skewed_input(3, 19))
    indices = graph.op("iota", shape=[4, 5], axis=0, type=graph.scalar)
    factor = graph.op("add", indices, graph.constant(graph.random([5], PLAIN)))
    graph.give_op("mul", graph.random_parameter(5), factor)


def functions(graph):
    def real(*shape):
        return graph.skewed_input(*shape, algebra=PLAIN)

    for name in ("sin", "cos"):
        graph.give_op(name, graph.skewed_input(3, 7))
    for name in ("erf", "expm1", "floor"):
        graph.give_op(name, real(19))
    graph.give_op("log1p", positive(graph, 19, algebra=PLAIN))
    for name in ("atan2", "maximum", "minimum"):
        graph.give_op(name, real(3, 1), real(19))
    graph.give_op("pow", positive(graph, 3, 7), graph.skewed_input(7))
    graph.give_op("pow", positive(graph, 3, 7), real())
    graph.give_op("pow", positive(graph, 3, 1, algebra=PLAIN), graph.skewed_input(7))


def indices(graph, size, *shape, scalar="i64"):
    """An input that indexes an axis of `size`, from either end."""
    drawn = torch.randint(-size, size, shape, generator=graph.generator)
    return graph.input(graph.data(drawn, PLAIN, scalar))


def indexing(graph):
    fresh = graph.skewed_input
    graph.give_op("roll", fresh(3, 5, 19), axes=[-1, 1], shift=[7, -2])
    graph.give_op("assign", fresh(2, 9, 5), fresh(3, 1), axis=1, start=1, stop=-1, step=3)
    graph.give_op("assign", fresh(2, 19), fresh(2, 4, algebra=PLAIN), axis=-1, stop=4)
    graph.give_op("frames", fresh(2, 29, 3), axis=-2, size=7, step=3)
    graph.give_op("overlap_add", fresh(2, 5, 6), axis=-2, step=4, size=29)
    graph.give_op("cumsum", fresh(3, 37), axis=-1)
    graph.give_op("cumsum", fresh(2, 7, 35), axis=1)
    graph.give_op("gather", fresh(11, 18), indices(graph, 11, 7, 1), axis=0)
    graph.give_op("gather", fresh(1, 11), indices(graph, 11, 3, 19, scalar="i32"), axis=-1)
    graph.give_op("scatter_add", fresh(9, 1, 5), indices(graph, 4, 9, 2, 5), axis=0, size=4)
    edges = graph.constant(graph.data([-0.5, 0.25, 1.0], PLAIN))
    graph.give_op("bucketize", fresh(19, algebra=PLAIN), edges)


def transforms(graph):
    """Their data is real or complex in every algebra."""
    algebra = "complex" if graph.algebra == "complex" else PLAIN
    graph.give_op("fft", graph.skewed_input(2, 6, 37, algebra=algebra), axes=[1, 2], norm="ortho")
    graph.give_op("fft", graph.skewed_input(40, algebra=algebra), inverse=True)
    graph.give_op("rfft", graph.skewed_input(3, 6, algebra=PLAIN), norm="forward")
    for size in (6, 7):
        graph.give_op("irfft", graph.skewed_input(4, 3, algebra="complex"), axes=[1, 0], size=size)


def shapes(graph):
    def give(name, **options):
        graph.give_op(name, graph.skewed_input(2, 7, 3, 5), **options)

    give("reshape", shape=[6, -1])
    give("transpose", axes=[2, 0, 3, 1])
    give("slice", axis=1, start=1, stop=-1, step=3)
    give("pad", before=[0, 2, 0, 1], after=[1, 0, 0, 3])
    give("flip", axes=[1, -1])
    give("concat_parts", axis=1)
    give("sum", axes=[2, -1])
    give("mean", axes=[1], keep=True)
    give("mean")
    u = graph.skewed_input(2, 3, 5)
    graph.give_op("concat", u, graph.skewed_input(2, 4, 5, algebra=PLAIN), u, axis=1)
    graph.give_op("broadcast", graph.skewed_input(3, 1), shape=[2, 3, 17])
    graph.give_op("flip", graph.skewed_input(2, 17))
    for options in ({}, {"axes": [0, 2]}, {"axes": [1], "keep": True}):
        graph.give_op("max", graph.skewed_input(3, 19, 2, algebra=PLAIN), **options)
    # A sum's gradient is constant along its axes, which the rule before it has to allow for.
    product = graph.op("mul", graph.skewed_input(4, 1), graph.skewed_input(3, 4, 5))
    graph.give_op("sum", graph.op("flip", graph.op("transpose", product, axes=[1, 2, 0])), axes=[1])


def pools(graph):
    def fresh(*size, **options):
        return graph.skewed_input(2, 5, *size, **options)

    sliding = {"size": [3, 2], "stride": [2, 1], "padding": [[1, 2], [0, 1]]}
    for kind in ("avg", "max"):
        graph.give_op(f"{kind}_pool", fresh(11), size=2)
        graph.give_op(f"{kind}_pool", fresh(6, 5), **sliding)
        graph.give_op(f"adaptive_{kind}_pool", fresh(5, 2, 7), size=[3, 3, 2])
        graph.give_op("unpool", fresh(4, 5), fresh(6, 5), kind=kind, **sliding)
    graph.give_op("unpool", fresh(3), fresh(7), kind="adaptive_max", size=3)
    u = fresh(6, 5)
    graph.give_op("max_pool", u, graph.op("norm", u), **sliding)
    graph.give_op("max_pool", fresh(9), fresh(9), size=2, stride=3)
    graph.give_op("adaptive_max_pool", fresh(7), fresh(7, algebra=PLAIN), size=3)


def layers(graph):
    fresh, bias = graph.skewed_input, graph.random_parameter
    window = {"stride": [2, 1], "dilation": [1, 2], "padding": [[1, 0], [2, 1]], "groups": 2}
    graph.give_op("conv", fresh(2, 4, 6, 5), graph.weight(6, 2, 3, 2), bias(6), **window)
    graph.give_op("dense", fresh(2, 3, 7), graph.weight(5, 7), bias(5))
    graph.give_op("matmul", fresh(2, 1, 3, 4, 7), fresh(2, 3, 7, 5))
    u, weight = fresh(2, 6, 3, 4), graph.weight(6, 2, 3, 2)
    graph.give_op("conv_transpose", u, weight, bias(4), output_padding=[1, 0], **window)
    graph.give_op("conv_filter", fresh(2, 4, 6, 5), fresh(2, 6, 3, 6), size=[3, 2], **window)
    graph.give_op("conv_filter", fresh(3, 7), fresh(3, 5), size=[])


def norms(graph):
    shapes = [(5, 3, 7), (5, 17), (5, 16, 2, 3)]
    for index, norm in enumerate(NORMS):
        u = graph.skewed_input(*shapes[index % 3])
        options = [{}, {"eps": 0.25, "momentum": 0.3, "unbiased": True}][index % 2]
        graph.give(graph.normalize(u, norm=norm, **options))


FAMILIES = (
    elementwise,
    functions,
    broadcasting,
    shapes,
    indexing,
    transforms,
    pools,
    layers,
    norms,
)
