"""Paths that only particular shapes take."""

import re

import pytest

from bench import tools
from bench.reference.algebra import ALGEBRAS
from graph import Graph
from harness import NETWORK_TOLERANCE, ROUTES, Route

# These paths are the CPU's, and their sizes are slow to emulate.
pytestmark = pytest.mark.emulated(0)
algebras = pytest.mark.parametrize("algebra", ALGEBRAS)


def kernel_count(graph):
    return tools.call("hc-translate", "-", "--emit=vector", stdin=graph.text()).count("func.func")


def scheme(graph):
    return tools.call("hc-translate", "-", "--explain", stdin=graph.text())


def rectified(graph, *shape):
    """An input with a large mean, on which the rounding errors of tiles do not cancel."""
    return graph.random_input(*shape, low=0.0, high=2.0)


@pytest.mark.parametrize(
    ("size", "tile", "window"),
    [([23], [6], [3]), ([9, 11], [4, 2], [2, 2]), ([5, 4, 7], [2, 2, 2], [2, 1, 2])],
)
@algebras
def test_pool_in_an_epilogue(hc, algebra, size, tile, window):
    graph = Graph(algebra)
    u, taps = graph.random_input(2, 9, *size), [3] * len(size)
    for name in ("max_pool", "avg_pool"):
        v = graph.op("conv", u, graph.weight(19, 9, *taps), padding=1, tile=tile)
        if name == "max_pool":
            v = graph.op("add", graph.normalize(v), graph.random_input(*v.shape))
        # The mean keeps the pool's result in the compiler's own layout.
        v = graph.op(name, graph.op("conj", v), size=window)
        graph.give_op("mean", graph.op("mul", v, graph.random_input(*v.shape)), axes=[1])
    hc.check(graph, ROUTES["diagonal" if algebra == "double" else "default"])


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_pool_in_whole_tiles_needs_no_kernel(hc, name):
    def pooled(tile):
        graph = Graph("double")
        u = graph.random_input(2, 16, 9, 11)
        v = graph.op("conv", u, graph.weight(16, 16, 3, 3), padding=1, tile=tile)
        v = graph.op(name, graph.op("relu", v), size=2)
        graph.give_op("conv", v, graph.weight(8, 16, 1, 1), pixels=False)
        return graph

    assert kernel_count(pooled(4)) == kernel_count(pooled(3)) - 1
    hc.check(pooled(4))


@pytest.mark.parametrize(
    ("inputs", "outputs", "groups", "taps", "stride"),
    [(1, 1, 1, 5, 1), (3, 13, 1, 3, 2), (12, 18, 3, 3, 1), (9, 7, 1, 1, 1), (6, 6, 6, 3, 2)],
)
@algebras
def test_vectors_of_pixels(hc, algebra, inputs, outputs, groups, taps, stride):
    """At the boundary, and between layers that have their channels innermost."""
    graph = Graph(algebra)
    u = graph.random_input(2, inputs, 5, 83)
    options = {"groups": groups, "stride": stride, "padding": taps // 2, "pixels": True}
    for inner in (False, True):
        v = graph.op("conv", u, graph.weight(inputs, inputs, 1, 1), pixels=False) if inner else u
        v = graph.op("conv", v, graph.weight(outputs, inputs // groups, taps, taps), **options)
        v = graph.op("max_pool", graph.op("relu", v), size=[1, 3], stride=2, padding=[0, 1])
        graph.give(
            graph.op("conv", v, graph.weight(5, outputs, 1, 1), pixels=False) if inner else v
        )
    hc.check(graph)


@pytest.mark.parametrize(("channels", "expected"), [(2, True), (64, False)])
def test_narrow_layers_choose_pixels(channels, expected):
    graph = Graph("complex")
    u = graph.random_input(1, channels, 64, 64)
    graph.give_op("conv", u, graph.weight(channels, channels, 3, 3), padding=1)
    assert ("along pixels" in scheme(graph)) == expected


@pytest.mark.parametrize("length", [100, 907])
@pytest.mark.parametrize("algebra", ["real", "complex"])
def test_rows_share_a_kernel(hc, algebra, length):
    def centred(rows):
        graph = Graph(algebra)
        u = graph.op("exp", graph.random_input(rows, 24, length))
        v = graph.op("sub", u, graph.op("mean", u, axes=[2], keep=True))
        graph.give_op(
            "div",
            graph.op("roll", v, axes=[2], shift=[21]),
            graph.op("sum", u, axes=[2], keep=True),
        )
        graph.give_op("flip", u, axes=[1])  # Reads other rows, which must then outlive the kernel.
        return graph

    assert kernel_count(centred(3)) <= 3  # With the one that measures the peak.
    hc.check(centred(3))


@pytest.mark.parametrize("rows", [1, 4])
@algebras
def test_few_rows_read_live_weights_in_place(hc, algebra, rows):
    graph = Graph(algebra)
    graph.batch = None
    u, weight = graph.random_input(rows, 907), graph.random_input(37, 907)
    graph.give_op("dense", u, weight, graph.random_parameter(37))
    assert "direct" not in scheme(graph)
    hc.check(graph)


def slices(graph):
    passes = f"--hc-specialize=batch={graph.batch}", "--hc-slice-batch=threads=1"
    found = re.search(r"hc.slices = (\d+)", tools.call("hc-opt", "-", *passes, stdin=graph.text()))
    return int(found[1]) if found else 1


class PartlyBatched(Graph):
    """Only the first input has a batch axis."""

    def text(self):
        head, body = super().text().split("%input1: tensor<?", 1)
        return f"{head}%input1: tensor<{self.inputs[1].shape[0]}{body}"


ONE_CORE = Route(flags=("--threads=1",))


@pytest.mark.parametrize("algebra", ["real", "complex"])
def test_sliced_batch(hc, algebra):
    graph = PartlyBatched(algebra, batch=12)
    u, shared = graph.random_input(13, 2, 96, 96), graph.random_input(16, 1, 1)
    v = graph.op("conv", u, graph.weight(16, 2, 3, 3), padding=1)
    v = graph.op("max_pool", graph.op("relu", graph.op("mul", v, shared)), size=8)
    graph.give_op("reshape", v, shape=[-1, 16 * 12 * 12])
    graph.give_op("conj", shared)
    graph.give_op("sum", graph.op("transpose", v, axes=[1, 0, 2, 3]), axes=[0])
    assert slices(graph) > 1
    hc.check(graph, ONE_CORE)


def test_batch_that_a_reshape_names_is_sliced_too(hc):
    graph = Graph("complex", batch=8)
    u = graph.op("relu", graph.random_input(8, 4, 128, 128))
    graph.give_op("mean", graph.op("reshape", u, shape=[8, 4, -1]), axes=[2])
    assert slices(graph) > 1
    hc.check(graph, ONE_CORE)


@pytest.mark.parametrize("threads", [1, 16])
@pytest.mark.parametrize("algebra", ["real", "complex"])
def test_grouped_layers_with_many_rows(hc, algebra, threads):
    graph = Graph(algebra)
    u = graph.random_input(3, 24, 37, 41)
    graph.give_op("conv", u, graph.weight(51, 8, 3, 3), padding=1, groups=3)
    graph.give_op("conv", graph.op("relu", u), graph.weight(24, 3, 1, 1), groups=8)
    hc.check(graph, Route(flags=(f"--threads={threads}",)))


@pytest.mark.parametrize(
    ("algebra", "channels", "threads"),
    [("real", 4099, 1), ("complex", 2048, 64), ("dual", 1031, 16), ("double", 1536, 1)],
)
def test_deep_reductions(hc, algebra, channels, threads):
    graph = Graph(algebra)
    graph.give_op("dense", rectified(graph, 13, 4 * channels), graph.weight(21, 4 * channels))
    u, weight = rectified(graph, 2, channels, 6, 7), graph.weight(21, channels, 3, 3)
    for tile in (1, 2):
        graph.give_op("conv", u, weight, padding=1, tile=tile)
    hc.check(graph, Route(flags=(f"--threads={threads}",)))


@pytest.mark.parametrize(
    ("size", "tile", "name"), [(7, 7, r"C\(7,3\)"), (8, 8, r"C\(8,3\)"), (30, 14, r"F\(14,3\)")]
)
def test_largest_complex_tiles(hc, size, tile, name):
    graph = Graph("complex")
    u = rectified(graph, 2, 64, size, size)
    graph.give_op("conv", u, graph.weight(24, 64, 3, 3), padding=1, tile=tile)
    assert re.search(name, scheme(graph))
    hc.check(graph)


@pytest.mark.parametrize(("channels", "size", "taps"), [(256, [16, 16], 3), (128, [200], 9)])
@algebras
def test_chosen_tiles_are_accurate_on_rectified_inputs(hc, algebra, channels, size, taps):
    graph = Graph(algebra)
    weight = graph.weight(64, channels, *[taps] * len(size))
    graph.give_op("conv", rectified(graph, 4, channels, *size), weight, padding="same")
    hc.check(graph)


def test_long_chain_of_elementwise_ops(hc):
    graph = Graph("dual")
    u = v = graph.random_input(3, 17)
    for _ in range(40):
        v = graph.op("add", graph.op("conj", v), graph.op("relu", u))
    graph.give(v)
    hc.check(graph, tolerance={"f32": NETWORK_TOLERANCE})


def test_slices_of_one_sample_keep_their_batch_axis(hc):
    graph = Graph(batch=4)
    u = graph.op("reshape", graph.random_input(4, 1 << 20), shape=[1, -1, 1 << 20])
    graph.give_op("transpose", u, axes=[1, 0, 2])
    hc.check(graph, ONE_CORE)


@pytest.mark.parametrize(
    ("size", "taps", "groups"), [([67], 1, 1), ([9, 15], 3, 2), ([5, 3, 7], 1, 1)]
)
@algebras
def test_direct_layers_write_the_callers_layout(hc, algebra, size, taps, groups):
    graph = Graph(algebra)
    weight = graph.weight(19 * groups, 5, *[taps] * len(size))
    u = graph.random_input(3, 5 * groups, *size)
    v = graph.op("conv", u, weight, padding="same", groups=groups, tile=1)
    graph.give_op("relu", graph.op("add", v, graph.random_input(*v.shape)))
    assert "2 launches" in scheme(graph)
    hc.check(graph)


@pytest.mark.parametrize("stride", [2, 3, 4])
@algebras
def test_strided_layers_of_one_tap(hc, algebra, stride):
    graph = Graph(algebra)
    u = graph.random_input(2, 21, 9, 70)
    graph.give_op("conv", u, graph.weight(17, 21, 1, 1), stride=stride)
    hc.check(graph)
