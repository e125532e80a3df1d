"""Error and time on scikit-learn's tables, beside a ridge and gradient boosting."""

import time
from functools import partial

import numpy as np
from sklearn import datasets, ensemble, linear_model, model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hc.pairnet import PairNetClassifier, PairNetRegressor

PENALTIES = np.logspace(-3, 4, 15)
REGRESSIONS = {
    "diabetes": partial(datasets.load_diabetes, return_X_y=True),
    "friedman1": partial(datasets.make_friedman1, 5000, n_features=30, noise=1, random_state=0),
}
CLASSIFICATIONS = {
    name: partial(getattr(datasets, f"load_{name}"), return_X_y=True)
    for name in ("iris", "wine", "breast_cancer", "digits")
}


def compare(name: str) -> None:
    """Prints the mean test error of five folds, and the mean time of a fit."""
    if name in REGRESSIONS:
        x, y = REGRESSIONS[name]()
        split, ours = model_selection.KFold, PairNetRegressor()
        ridge = linear_model.RidgeCV(PENALTIES)
        boosting = ensemble.HistGradientBoostingRegressor(random_state=0)
    else:
        x, y = CLASSIFICATIONS[name]()
        split, ours = model_selection.StratifiedKFold, PairNetClassifier()
        ridge = linear_model.RidgeClassifierCV(PENALTIES)
        boosting = ensemble.HistGradientBoostingClassifier(random_state=0)

    cells = []
    for model in (ours, make_pipeline(StandardScaler(), ridge), boosting):
        errors, seconds = [], []
        for train, test in split(5, shuffle=True, random_state=0).split(x, y):
            start = time.perf_counter()
            model.fit(x[train], y[train])
            seconds.append(time.perf_counter() - start)
            got = model.predict(x[test])
            wrong = (got - y[test]) ** 2 if name in REGRESSIONS else 100.0 * (got != y[test])
            errors.append(wrong.mean())
        unit = "" if name in REGRESSIONS else "%"
        cells.append(f"{np.mean(errors):9.4g}{unit:1} {1e3 * np.mean(seconds):7.0f} ms")
    print(f"{name:<14}{len(x):>5} x {x.shape[1]:<3}", *cells, flush=True)


def run() -> None:
    print(f"{'':<25}", *(f"{name:>21}" for name in ("PairNet", "ridge", "boosting")))
    for name in (*REGRESSIONS, *CLASSIFICATIONS):
        compare(name)
