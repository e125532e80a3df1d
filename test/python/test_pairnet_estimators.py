"""hc.pairnet against scikit-learn's conventions."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from bench.pairnet import command
from bench.pairnet.paper import ALPHA, TEST, TRAIN, NumpyPairNet, evaluate
from hc.pairnet import PairNetClassifier, PairNetRegressor


@parametrize_with_checks([PairNetRegressor(effort=0.02), PairNetClassifier(effort=0.02)])
def test_conventions(estimator, check):
    check(estimator)


def test_the_papers_model_pickled_and_saved(tmp_path):
    y = evaluate("f1", TRAIN)
    model = PairNetRegressor((2, 4, 5), ALPHA).fit(TRAIN, y)
    got = model.predict(TEST)
    np.testing.assert_allclose(got, NumpyPairNet(TRAIN, y, (2, 4, 5), ALPHA).predict(TEST))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(TEST), got)
    model.save(tmp_path / "model")
    np.testing.assert_allclose(command.predict(tmp_path / "model", TEST)[0][:, 0], got)


def test_classes_keep_their_labels():
    iris = load_iris()
    labels = iris.target_names[iris.target]
    model = PairNetClassifier().fit(iris.data[::2], labels[::2])
    assert model.score(iris.data[1::2], labels[1::2]) > 0.9


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"partition": (2.5, 1, 1)}, "partition needs"), ({"input_weights": (1, 1, 1)}, "sum to 3")],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        PairNetRegressor(**parameters).fit(TRAIN, TRAIN[:, 0])
