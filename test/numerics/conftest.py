"""Tests of compiled code against PyTorch in float64.

HC_BIN names the folder of the tools. HC_TEST_SCALE multiplies the number of random cases, and
HC_TEST_SEED shifts their seeds.
"""

import os

import pytest

pytest.register_assert_rewrite("harness")

# hc-translate's flags for each target. Every test that uses `hc` runs on each.
TARGETS = {"cpu": ()}


def pytest_configure(config):
    config.addinivalue_line("markers", "seeds(count): runs the test with `count` values of `seed`")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("seeds"):
        count = max(1, round(marker.args[0] * float(os.environ.get("HC_TEST_SCALE", "1"))))
        first = int(os.environ.get("HC_TEST_SEED", "0")) * 100_000
        metafunc.parametrize("seed", range(first, first + count))


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    from harness import EmulatedHarness

    return EmulatedHarness(tmp_path, monkeypatch)


@pytest.fixture(params=TARGETS)
def hc(request, tmp_path):
    from harness import Harness

    return Harness(tmp_path, TARGETS[request.param])
