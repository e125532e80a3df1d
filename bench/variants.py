"""hc as a contender: as it chooses, or with each of the paper's rewrites on and off."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import tools
from .reference.weights import save_weights
from .timing import STEPS_ALONE, Contender
from .workloads import OUTPUT, SGD, Case, TrainingCase

HC = "hc"


@dataclass(frozen=True)
class Variant:
    passes: tuple[str, ...] = ()  # For hc-opt.
    flags: tuple[str, ...] = ()  # For hc-translate.


def rewrites(algebra: str) -> dict[str, Variant]:
    """All but the first fold batch norm, and only the last may use Winograd's transforms."""
    direct = "--no-winograd", "--no-diagonalize"
    variants = {
        "unfolded": Variant(flags=("--strict", "--no-fold-batch-norm")),
        "schoolbook": Variant(("--hc-fold-batch-norm",), ("--strict",)),
    }
    if algebra != "real":
        variants["grouped"] = Variant(("--hc-fold-batch-norm", "--hc-group-convolutions"), direct)
    if algebra == "complex":
        variants["karatsuba"] = Variant(("--hc-fold-batch-norm", "--hc-karatsuba"), direct)
    if algebra == "double":
        variants["diagonal"] = Variant(
            ("--hc-fold-batch-norm", "--hc-diagonalize"), ("--no-winograd",)
        )
    return variants | {HC: Variant()}


def compiled(
    case: Case, variants: Mapping[str, Variant], threads: int, folder: Path
) -> Iterator[Contender]:
    algebra = case.network.algebra
    inputs = [tools.save_array(folder / "input.npy", case.input)]
    weights = save_weights(folder / "weights.safetensors", case.network)
    run_flags = "--weights", weights, "--threads", threads

    def contender(name: str, variant: Variant) -> Contender:
        text, flags = case.description, [f"--batch={len(case.input)}", f"--threads={threads}"]
        if variant.passes:
            passes = f"--hc-set-algebra={algebra}", f"--hc-specialize=batch={len(case.input)}"
            text = tools.call("hc-opt", "-", *passes, *variant.passes, stdin=text)
        else:
            flags.append(f"--algebra={algebra}")
        model = tools.translate(text, folder / f"{name}.so", *flags, *variant.flags)
        return Contender(
            name,
            {OUTPUT: tools.run(model, inputs, *run_flags)[0]},
            lambda seconds: tools.median_ms(
                "hc-run", model, "--input", *inputs, *run_flags, seconds=seconds
            ),
        )

    return (contender(name, variant) for name, variant in variants.items())


def compiled_for_training(case: TrainingCase, threads: int, folder: Path) -> Contender:
    sizes = (
        f"--algebra={case.network.algebra}",
        f"--batch={len(case.input)}",
        f"--threads={threads}",
    )
    training = "--train", f"--loss={case.loss}", "--optimizer=sgd"
    start = time.perf_counter()
    model = tools.translate(case.description, folder / "train.so", *sizes, *training)
    compile_seconds = time.perf_counter() - start
    flags = (
        *("--input", tools.save_array(folder / "input.npy", case.input)),
        *("--labels", tools.save_array(folder / "labels.npy", case.labels)),
        *("--weights", save_weights(folder / "weights.safetensors", case.network)),
        *("--lr", SGD["lr"], "--momentum", SGD["momentum"], "--threads", threads),
    )
    [metrics], state = tools.train(model, *flags, "--no-shuffle")
    return Contender(
        HC,
        case.results(metrics["loss"], state),
        lambda seconds: tools.median_ms("hc-train", model, *flags, seconds=seconds),
        tools.command_line("hc-train", model, *flags, "--epochs", STEPS_ALONE),
        compile_seconds,
    )
