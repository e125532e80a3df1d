"""Recurrent networks, which are unrolled into slices and many layers with one weight."""

import re

import pytest

from bench import tools
from derived import Differentiated
from graph import Graph


def recurrent(steps, *, live=False):
    graph = Graph("complex")
    sequence = graph.op("dense", graph.random_input(2, steps, 5), graph.weight(32, 5))
    weight = graph.random_input(32, 16, low=-0.2, high=0.2) if live else graph.weight(32, 16)
    state, states = graph.random_input(2, 1, 16), []
    for step in range(steps):
        now = graph.op("slice", sequence, axis=1, start=step, stop=step + 1)
        both = graph.op("add", now, graph.op("dense", state, weight))
        gate = graph.op("split_sigmoid", graph.op("slice", both, axis=2, stop=16))
        value = graph.op("split_tanh", graph.op("slice", both, axis=2, start=16))
        states.append(state := graph.op("mul", gate, value))
    graph.give_op("concat", *states, axis=1)
    return graph


@pytest.mark.parametrize("live", [False, True])
def test_steps_and_their_gradients(hc, live):
    hc.check(Differentiated(recurrent(11, live=live)))


def test_steps_share_their_kernels_and_packed_weights(cpu):
    def measure(steps):
        text = recurrent(steps).text()
        kernels = tools.call("hc-translate", "-", "--emit=vector", "-o", "-", stdin=text)
        report = tools.call("hc-translate", "-", "--explain", "-o", cpu.path(".so"), stdin=text)
        return kernels.count("func.func"), int(re.search(r"(\d+) bytes of packed", report)[1])

    assert measure(32) == measure(64)


def test_gradients_of_slices_that_overlap_or_leave_gaps(hc):
    graph = Graph("dual")
    u = graph.random_input(4, 40)
    for start, stop in [(3, 9), (20, 37), (8, 21), (9, 12), (3, 9)]:
        graph.give_op("slice", u, axis=1, start=start, stop=stop)
    graph.give(graph.op("slice", u, axis=0, start=1), graph.op("slice", u, axis=1, step=3), u)
    hc.check(Differentiated(graph))
