"""What hc-pairnet fits, against the paper and against its model in NumPy."""

import json

import numpy as np
import pytest
import torch

from bench import tools
from bench.pairnet.command import fit, paper_flags, predict
from bench.pairnet.paper import ALPHA, TABLE_1, TEST, TRAIN, NumpyPairNet, evaluate

# Training and test errors of f1, f2 and f3.
TABLE_2 = {
    2: ("1.926 0.9404", "0.1713 0.1325", "258.0 148.4"),
    4: ("0.5344 0.7024", "0.01109 0.01598", "31.96 37.60"),
    5: ("0.2910 0.5634", "0.004131 0.008455", "14.39 23.27"),
}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def random():
    return np.random.default_rng(0)


def outputs(folder, x):
    return predict(folder, x)[0]


def design(folder):
    return json.loads((folder / "pairnet.json").read_text())["design"]


@pytest.mark.parametrize("intervals", TABLE_2)
def test_table_2(folder, intervals):
    x = np.vstack([TRAIN, TEST])
    y = np.column_stack([evaluate(name, x) for name in TABLE_1])
    fit(folder, TRAIN, y[: len(TRAIN)], *paper_flags([intervals] * 3, ALPHA))
    train, test = (e.mean(axis=0) for e in np.split((outputs(folder, x) - y) ** 2, [len(TRAIN)]))
    assert (
        tuple(f"{a:#.4g} {b:#.4g}" for a, b in zip(train, test, strict=True)) == TABLE_2[intervals]
    )


@pytest.mark.parametrize("name", TABLE_1)
def test_defaults_halve_the_errors_of_table_1(folder, name):
    fit(folder, TRAIN, evaluate(name, TRAIN))
    assert np.mean((outputs(folder, TEST)[:, 0] - evaluate(name, TEST)) ** 2) < TABLE_1[name] / 2


@pytest.mark.parametrize(
    ("partition", "alpha"),
    [
        ((5,), (1,)),
        ((3, 2), (0.3, 0.7)),
        ((2, 3, 2), (0.5, 0, 0.5)),
        ((2, 1, 1, 2, 1, 1, 1), (0.1, 0.2, 0.1, 0.05, 0.25, 0.2, 0.1)),
    ],
)
def test_the_reduced_basis_predicts_what_the_full_one_does(folder, random, partition, alpha):
    x = random.uniform(-3, 5, (2000, len(alpha)))
    y = np.sin(x).sum(axis=1) + random.normal(size=len(x))
    fit(folder, x, y, *paper_flags(partition, alpha))
    want = NumpyPairNet(x, y, partition, alpha).predict(x)
    np.testing.assert_allclose(outputs(folder, x)[:, 0], want, atol=1e-9)


def test_empty_and_thin_cells_follow_the_coarse_fit(folder, random):
    def product(x):
        return 3 + x[:, 0] * x[:, 1]

    x = np.vstack([random.uniform(0, 1, (150, 2)), [[0, 0], [1, 1]]])
    fit(folder, x, product(x) + random.normal(0, 0.01, len(x)), *paper_flags((12, 12), (0.5, 0.5)))
    anywhere = random.uniform(0, 1, (5000, 2))
    np.testing.assert_allclose(outputs(folder, anywhere)[:, 0], product(anywhere), atol=0.05)


def test_inputs_are_held_to_the_training_range(folder):
    fit(folder, TRAIN, evaluate("f1", TRAIN), "--effort", 0.1)
    assert any(axis["bend"] for axis in design(folder))
    outside = np.array([[-1e300, 5, 5], [21, 0, 1e300]])
    got = outputs(folder, np.vstack([outside, outside.clip(1, 20)]))
    np.testing.assert_array_equal(got[:2], got[2:])


@pytest.mark.parametrize("flags", [[], paper_flags((2, 2, 3, 1), (0.25,) * 4)])
def test_constant_duplicate_and_offset_columns(folder, random, flags):
    a, b = random.uniform(0, 1, (2, 500))
    x, y = np.column_stack([a, a, np.full(500, 7), 1e9 + b]), 1e6 + a * b
    fit(folder, x, np.column_stack([y, np.full(500, 2)]), *flags)
    got = outputs(folder, x)
    np.testing.assert_allclose(got[:, 0], y, rtol=0, atol=1e-4)
    np.testing.assert_array_equal(got[:, 1], 2)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_very_few_rows(folder, rows):
    x, y = TRAIN[::421][:rows], np.array([5.0, 6, 7])[:rows]
    fit(folder, x, y)
    np.testing.assert_allclose(outputs(folder, x)[:, 0], y, atol=1.01)


def test_selection_finds_a_pair_among_30_inputs(folder, random):
    x = random.normal(size=(1500, 30))
    y = x[:, 7] * x[:, 22] + x[:, 3]
    fit(folder, x[:1000], y[:1000] + random.normal(0, 0.1, 1000), "--effort", 0.2)
    assert {7, 22} <= {i for i, axis in enumerate(design(folder)) if axis["role"] == "paired"}
    inside = x[1000:].clip(-2.5, 2.5)
    want = inside[:, 7] * inside[:, 22] + inside[:, 3]
    assert np.mean((outputs(folder, inside)[:, 0] - want) ** 2) < 0.01


def test_selection_keeps_what_the_options_fix(folder):
    y = evaluate("f2", TRAIN)
    fit(folder, TRAIN, y, "--partition", "2,1,1", "--effort", 0.1)
    assert [axis["edges"] for axis in design(folder)] == [[10.5], [], []]
    fit(folder, TRAIN, y, "--alpha", "0.1,0.1,0.8", "--effort", 0.1)
    assert [axis["alpha"] for axis in design(folder)] == pytest.approx(ALPHA)


def test_threads_do_not_change_the_bits(tmp_path, random):
    x = random.uniform(1, 20, (100_000, 3))
    files = []
    for threads in (1, 3):
        fit(tmp_path / "model", x, evaluate("f3", x), "--threads", threads, "--effort", 0.03)
        files.append([path.read_bytes() for path in sorted((tmp_path / "model").iterdir())])
    assert files[0] == files[1]


def test_probabilities_are_calibrated(folder, random):
    x = random.uniform(-1, 1, (3000, 2))
    chance = 1 / (1 + np.exp(-3 * x[:, 0] * x[:, 1]))
    fit(folder, x, random.random(len(x)) < chance, "--classify", "--effort", 0.2)
    got = outputs(folder, x)
    np.testing.assert_allclose(got.sum(axis=1), 1)
    assert np.abs(got[:, 1] - chance).mean() < 0.03


def test_the_description_runs_like_any_other(hc, folder):
    labels = np.digitize(evaluate("f1", TRAIN), [15, 25])
    fit(folder, TRAIN, labels, "--classify", "--effort", 0.2)
    model = hc.compile((folder / "model.mlir").read_text(), batch=64)
    x = TEST[::41]
    inputs = [hc.array(torch.from_numpy(x))]
    [got] = tools.run(model, inputs, "--weights", folder / "model.safetensors")
    np.testing.assert_allclose(got.numpy(), outputs(folder, x), atol=1e-10)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--partition", "1000,1000,1000"], "too many cells: 1e\\+09"),
        (["--partition", "2000,1,1"], "too many cells along one input"),
        (["--partition", "2,0,2"], "at least 1"),
        (["--partition", "2,2"], "has 2 values, but there are 3 inputs"),
        (["--alpha", "0.5,0.5,0.5"], "sum to 1.5"),
        (["--alpha", "1.5,0,-0.5"], "from 0 to 1"),
        (["--effort", "0"], "above 0"),
        (["--classify"], "only one class"),
    ],
)
def test_bad_options(folder, flags, message):
    with pytest.raises(tools.ToolError, match=message):
        fit(folder, TRAIN[:50], np.zeros(50), *flags)
    assert not folder.exists()
