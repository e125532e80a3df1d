"""PairNets as scikit-learn estimators. See docs/pairnet.md."""

import json
import numbers
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _pairnet
from .cache import translate
from .entry import PathLike
from .model import Array, Model

__all__ = ["PairNetClassifier", "PairNetRegressor"]


class _Folder:
    """The files of a fitted model. It is compiled on first use, and pickled without its code."""

    def __init__(self, files: dict[str, bytes], threads: int):
        self.files, self.threads = files, threads

    def __reduce__(self) -> tuple[object, ...]:
        return _Folder, (self.files, self.threads)

    @property
    def about(self) -> Any:  # noqa: ANN401
        return json.loads(self.files["pairnet.json"])

    @cached_property
    def model(self) -> Model:
        about = self.about
        outputs = about["classes"] or about["targets"]
        batch = _pairnet.choose_batch(len(about["inputs"]), len(outputs))
        library = translate(self.files["model.mlir"].decode(), [f"--batch={batch}"])
        with tempfile.TemporaryDirectory() as scratch:
            self.save(Path(scratch))
            return Model(library, Path(scratch) / "model.safetensors", threads=self.threads)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for name, contents in self.files.items():
                Path(scratch, name).write_bytes(contents)
            for name in self.files:
                Path(scratch, name).replace(folder / name)


class _PairNet(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        partition: Sequence[int] | None = None,
        input_weights: Sequence[float] | None = None,
        *,
        candidates: int = 16,
        effort: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int = -1,
    ):
        self.partition = partition
        # Not `alpha`, which scikit-learn takes for a ridge penalty.
        self.input_weights = input_weights
        self.candidates = candidates
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def save(self, folder: PathLike) -> None:
        """Writes a folder for `hc-pairnet predict` and `hc-translate`."""
        check_is_fitted(self)
        self._folder.save(Path(folder))

    def _options(self, threads: int) -> _pairnet.Options:
        def per_input(name: str, kinds: str) -> Any:  # noqa: ANN401
            if (given := getattr(self, name)) is None:
                return []
            values = np.asarray(given)
            if values.ndim != 1 or values.dtype.kind not in kinds:
                raise ValueError(f"{name} needs a number for each input, but is {given!r}")
            return values.tolist()

        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        partition, alpha = per_input("partition", "iu"), per_input("input_weights", "iuf")
        return _pairnet.Options(partition, alpha, self.candidates, self.effort, int(seed), threads)

    def _fit(
        self, fit: Callable[..., None], x: Array, y: Array, targets: list[str], classes: list[str]
    ) -> Self:
        inputs = getattr(self, "feature_names_in_", range(x.shape[1]))
        schema = _pairnet.Schema(list(map(str, inputs)), targets, classes)
        threads = effective_n_jobs(self.n_jobs)
        with tempfile.TemporaryDirectory() as scratch:
            fit(x, y, self._options(threads), schema, Path(scratch))
            files = {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
        self._folder = _Folder(files, threads)
        self.design_ = self._folder.about["design"]
        self.held_out_r2_ = self._folder.about.get("held_out_r2")
        return self

    def _run(self, x: ArrayLike) -> Array:
        check_is_fitted(self, "design_")
        return np.asarray(self._folder.model(validate_data(self, x, reset=False, dtype=np.float64)))


class PairNetRegressor(MultiOutputMixin, RegressorMixin, _PairNet):  # type: ignore[misc]
    """Fits one or more targets.

    With both `partition` (equal intervals for each input) and `input_weights` (the alphas, which
    sum to 1) it is the paper's model. Selection on held-out rows chooses what is left as None.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, values = validate_data(
            self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True
        )
        self._target_shape = values.shape[1:]
        values = np.ascontiguousarray(values.reshape(len(x), -1), np.float64)
        targets = [f"y{k}" for k in range(values.shape[1])] if self._target_shape else ["y"]
        return self._fit(_pairnet.fit_regressor, x, values, targets, [])

    def predict(self, X: ArrayLike) -> Array:
        return self._run(X).reshape(-1, *self._target_shape)


class PairNetClassifier(ClassifierMixin, _PairNet):  # type: ignore[misc]
    """Fits an output for each class, and ends in a softmax. The parameters are the regressor's."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        classes = list(map(str, self.classes_))
        return self._fit(_pairnet.fit_classifier, x, indices.astype(np.intc), ["y"], classes)

    def predict_proba(self, X: ArrayLike) -> Array:
        return self._run(X)

    def predict(self, X: ArrayLike) -> Array:
        best = self._run(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
