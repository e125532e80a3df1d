"""A compiled model with its data, its files and its float64 results."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from torch import Tensor

from .. import tools, workloads
from ..reference.algebra import relative_error
from ..reference.weights import save_weights
from ..workloads import OUTPUT, SGD, Case, TrainingCase
from .plan import Job

AnyCase = TypeVar("AnyCase", bound=Case)

# TF32 keeps 11 bits of each factor, and so moves far more values across a ReLU's kink.
TF32_TOLERANCES = {OUTPUT: 1e-2, "loss": 1e-2, "statistics": 1e-2, "update": 0.3}


def moved(case: AnyCase, device: str) -> AnyCase:
    case = replace(
        case, network=copy.deepcopy(case.network).to(device), input=case.input.to(device)
    )
    if isinstance(case, TrainingCase):
        return replace(case, labels=case.labels.to(device))
    return case


class Data:
    """What the jobs share that differ only in how they were compiled."""

    def __init__(self, job: Job, folder: Path, device: str):
        self.case: Case
        folder.mkdir()
        if job.training:
            self.case = case = workloads.training_case(job.workload, job.algebra, job.batch)
            labels = tools.save_array(folder / "labels.npy", case.labels)
            more = ["--labels", labels, "--lr", SGD["lr"], "--momentum", SGD["momentum"]]
        else:
            [self.case], more = (
                workloads.network_cases(job.workload, [job.algebra], [job.batch]),
                [],
            )
        self.weights = save_weights(folder / "weights.safetensors", self.case.network)
        inputs = tools.save_array(folder / "input.npy", self.case.input)
        self.flags = ["--input", inputs, "--weights", self.weights, *more]
        self.want = {key: t.cpu() for key, t in moved(self.case, device).exact().items()}


@dataclass(frozen=True)
class Subject:
    job: Job
    data: Data

    @property
    def model(self) -> Path:
        return self.job.model(tools.ROOT)

    @property
    def tool(self) -> str:
        return "hc-train" if self.job.training else "hc-run"

    def errors(self, results: Mapping[str, Tensor]) -> dict[str, float]:
        return {key: relative_error(results[key].cpu(), t) for key, t in self.data.want.items()}

    def require_close(self, results: Mapping[str, Tensor]) -> dict[str, float]:
        errors = self.errors(results)
        limits = TF32_TOLERANCES if self.job.precision == "tf32" else self.data.case.tolerances
        for key, error in errors.items():
            if not error <= limits[key]:
                raise ValueError(f"the {key} is off by {error:.1e}, over {limits[key]:.0e}")
        return errors

    def run_once(self) -> dict[str, Tensor]:
        """In a process of its own, which a kernel's fault cannot take the session down with."""
        case = self.data.case
        if isinstance(case, TrainingCase):
            [metrics], state = tools.train(self.model, *self.data.flags, "--no-shuffle")
            return case.results(metrics["loss"], state)
        return {OUTPUT: tools.run(self.model, [], *self.data.flags)[0]}
