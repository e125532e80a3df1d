"""hc as a contender: as it chooses, or with each of the paper's rewrites on and off."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import tools
from .reference.weights import save_weights
from .timing import Contender
from .workloads import Case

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
            tools.run(model, inputs, *run_flags)[0],
            lambda seconds: tools.median_ms(model, inputs, *run_flags, seconds=seconds),
        )

    return (contender(name, variant) for name, variant in variants.items())
