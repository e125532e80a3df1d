"""Random graphs of all ops, where fusion, layouts and guards meet."""

import pytest

import random_dags
from bench import tools
from bench.reference.algebra import ALGEBRAS
from harness import NETWORK_TOLERANCE, ROUTES, Route

TOLERANCE = {"f32": NETWORK_TOLERANCE}
algebras = pytest.mark.parametrize("algebra", ALGEBRAS)


@pytest.mark.seeds(4)
@algebras
def test_default_choices(hc, algebra, seed):
    hc.check(random_dags.draw(algebra, seed), tolerance=TOLERANCE)


@pytest.mark.seeds(1)
@pytest.mark.parametrize("route", ["no-rewrites", "diagonal", "linalg"])
def test_other_routes(hc, route, seed):
    hc.check(random_dags.draw("double", (route, seed)), ROUTES[route], TOLERANCE)


@pytest.mark.seeds(1)
@pytest.mark.parametrize("threads", [1, 16, 64])
def test_plans_for_other_core_counts(hc, threads, seed):
    graph = random_dags.draw("complex", (threads, seed))
    hc.check(graph, Route(flags=(f"--threads={threads}",)), TOLERANCE)


@pytest.mark.seeds(2)
@pytest.mark.parametrize("cpu", ["avx512", "neon"])
def test_kernels_for_other_processors_verify(tmp_path, cpu, seed):
    graph = random_dags.draw(ALGEBRAS[seed % len(ALGEBRAS)], (cpu, seed))
    kernels = tools.translate(graph.text(), tmp_path / "k.mlir", f"--cpu={cpu}", "--emit=vector")
    assert "func.func" in tools.call("hc-opt", kernels)
