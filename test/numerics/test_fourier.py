"""Fourier transforms of every kind of length, in every place and layout."""

import random

import pytest

from derived import Differentiated
from graph import Graph
from harness import ROUTES
from oracle import PLAIN

TOLERANCE = {"f32": 1e-6, "f64": 1e-14}
scalars = pytest.mark.parametrize("scalar", ["f32", "f64"])


@scalars
@pytest.mark.parametrize(
    "lengths", [(1, 2, 3, 4, 8, 9, 31), (33, 64, 100, 343), (37, 257), (320, 4096)], ids=str
)
def test_lengths(hc, scalar, lengths):
    graph = Graph("complex", scalar)
    for i, n in enumerate(lengths):
        graph.give_op("fft", graph.random_input(5, n), axes=[-1], inverse=i % 2 == 1)
    hc.check(graph, tolerance=TOLERANCE)


@pytest.mark.parametrize("n", [1, 2, 15, 74, 96, 512])
def test_real_transforms(hc, n):
    graph = Graph("complex")
    graph.give_op("rfft", graph.random_input(3, n, algebra=PLAIN), axes=[1], norm="ortho")
    graph.give_op("irfft", graph.random_input(3, n // 2 + 1), axes=[1], size=n)
    hc.check(graph, tolerance=TOLERANCE)


@scalars
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_inverse_real_transforms_in_pairs(hc, scalar, norm):
    graph = Graph("complex", scalar)
    for shape, axes in (([33, 5], [0]), ([3, 4, 38], [0, 2]), ([2, 51, 19], [2, 1])):
        graph.give_op("irfft", graph.random_input(*shape), axes=axes, norm=norm)
    graph.give_op("irfft", graph.random_input(2, 40, algebra=PLAIN), axes=[1], norm=norm)
    hc.check(graph, tolerance=TOLERANCE)


@pytest.mark.seeds(4)
def test_random_axes_and_norms(hc, seed):
    draw = random.Random(seed)
    graph = Graph("complex", draw.choice(["f32", "f64"]), seed=seed)
    shape = [draw.choice([1, 2, 3, 5, 12, 16, 18, 40, 41, 48]) for _ in range(3)]
    axes = draw.sample(range(3), draw.randint(1, 2))
    options = {"axes": axes, "norm": draw.choice(["backward", "ortho", "forward"])}
    graph.give_op("fft", graph.random_input(*shape), inverse=draw.random() < 0.5, **options)
    half = graph.op("rfft", graph.random_input(*shape, algebra=PLAIN), **options)
    graph.give(half, graph.op("irfft", graph.op("relu", half), size=shape[axes[-1]], **options))
    hc.check(graph, ROUTES[draw.choice(["default", "linalg"])], TOLERANCE)


def test_a_prime_length_down_a_large_matrix(hc):
    graph = Graph("complex")
    graph.give_op("fft", graph.random_input(2, 37, 3555), axes=[1])
    hc.check(graph, tolerance=TOLERANCE)


def test_centred_transform_between_layers(hc):
    graph = Graph("complex", batch=2)
    u = graph.op("conv", graph.random_input(2, 3, 12, 40), graph.weight(17, 3, 3, 3), padding=1)
    shift = {"axes": [2, 3], "shift": [6, 20]}
    u = graph.op("fft", graph.op("roll", u, **shift), axes=[2, 3], norm="ortho")
    u = graph.op("mul", graph.op("roll", u, **shift), graph.random_input(2, 1, 12, 40))
    u = graph.op("fft", u, axes=[2, 3], inverse=True)
    graph.give(graph.op("conv", u, graph.weight(2, 17, 1, 1)), graph.op("sum", u, axes=[1]))
    hc.check(Differentiated(graph))


def test_short_time_transform_and_its_inverse(hc):
    graph = Graph()
    window = graph.random_parameter(48)
    frames = graph.op("frames", graph.random_input(2, 300), axis=1, size=48, step=20)
    spectra = graph.op("rfft", graph.op("mul", frames, window), axes=[2])
    frames = graph.op("mul", graph.op("irfft", spectra, axes=[2]), window)
    graph.give(spectra, graph.op("overlap_add", frames, axis=1, step=20))
    hc.check(Differentiated(graph))


def test_a_parameter_is_transformed_when_it_is_loaded(hc):
    graph = Graph("complex")
    response = graph.op("fft", graph.random_parameter(60))
    graph.give_op("mul", graph.op("fft", graph.random_input(3, 60), axes=[1]), response)
    hc.check(graph, tolerance=TOLERANCE)
