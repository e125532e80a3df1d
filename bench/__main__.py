"""Times hc beside its peers, in turns, after checking each against float64.

With no options: ResNet18 at batch 8 in all four algebras. A ratio is how many times faster hc is,
than the best peer and than the fastest form in PyTorch eager. With --train: one step of training.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from . import memory, peers, report, results, timing, tools, training_peers, variants, workloads
from .reference.algebra import ALGEBRAS, SIGMA
from .training_forms import FORM_NAMES
from .workloads import BATCHES, LAYERS, TRAINING_BATCHES, Case, TrainingCase


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    engines = [variants.HC, *peers.ENGINES]
    add("--all", action="store_true", help="every workload at each of its batch sizes")
    add("--rewrites", action="store_true", help="hc alone, with each rewrite on and off")
    add("--train", action="store_true", help="one step of SGD with momentum, beside PyTorch")
    add("--workload", nargs="+", choices=[*(BATCHES | TRAINING_BATCHES), LAYERS])
    add("--algebra", nargs="+", choices=ALGEBRAS, help="default: all, but no real single layers")
    add("--batch", nargs="+", type=positive)
    add("--engines", nargs="+", choices=engines, default=engines, help="inductor compiles slowly")
    add("--forms", nargs="+", choices=FORM_NAMES, help="with --train, only these forms as peers")
    add("--costs", action="store_true", help="with --train, also peak memory and hc's compile time")
    add("--layers", type=positive, default=40, help="how many single layers to draw")
    add("--seed", type=int, default=0, help="for the shapes of the single layers")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    add("--seconds", type=float, default=0.3, help="for each contender in each round")
    add("--verbose", action="store_true", help="list every contender's time and error")
    add("--json", type=Path, help="write every measurement to this file")
    add("--plot", type=Path, help="draw the ratios to the best peer in this .svg file")
    args = parser.parse_args()
    if args.rewrites:
        args.workload = args.workload or ["resnet18", "deepconvnet"]
    known = [*TRAINING_BATCHES] if args.train else [*BATCHES, LAYERS]
    args.workload = args.workload or (known if args.all else ["resnet18"])
    if args.train and (args.rewrites or not set(args.workload) <= set(known)):
        parser.error(f"--train takes no --rewrites, and only the workloads {', '.join(known)}")
    if (args.forms or args.costs) and not args.train:
        parser.error("--forms and --costs need --train")
    return args


def cases(workload: str, args: argparse.Namespace) -> Iterator[Case]:
    if workload == LAYERS:
        return workloads.layer_cases(args.layers, args.seed, args.algebra or [*SIGMA], args.batch)
    algebras = args.algebra or ALGEBRAS
    if args.train:
        batches = args.batch or TRAINING_BATCHES[workload][: None if args.all else 1]
        return (workloads.training_case(workload, a, n) for a in algebras for n in batches)
    batches = args.batch or (BATCHES.get(workload, [8]) if args.all else [8])
    return workloads.network_cases(workload, algebras, batches)


def with_costs(row: results.Row, contenders: Sequence[timing.Contender]) -> results.Row:
    """Of hc and the two peers that the table shows."""
    shown = variants.HC, row.best_peer(), row.best_peer("eager")
    peak_mb = {c.name: memory.peak_mb(c.alone) for c in contenders if c.name in shown}
    peak_mb["idle PyTorch"] = memory.peak_mb([sys.executable, "-c", "import torch._dynamo"])
    seconds = next((c.compile_seconds for c in contenders if c.name == variants.HC), None)
    return replace(row, compile_seconds=seconds, peak_mb=peak_mb)


@torch.no_grad()
def measure(case: Case, args: argparse.Namespace) -> results.Row:
    algebra = case.network.algebra
    ours = {variants.HC: variants.Variant()} if variants.HC in args.engines else {}
    if args.rewrites:
        ours = variants.rewrites(algebra)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(case, TrainingCase):
            contenders = [
                variants.compiled_for_training(case, args.threads, Path(folder)) for _ in ours
            ]
            contenders += training_peers.peers(case, args.engines, args.threads, args.forms)
        else:
            contenders = list(variants.compiled(case, ours, args.threads, Path(folder)))
            if not args.rewrites:
                contenders += peers.peers(case, args.engines, args.threads)
        errors = timing.check(contenders, case.exact(), case.tolerances)
        times = timing.take_turns(contenders, args.seconds, keep=ours)
        row = results.Row(case.workload, case.label, algebra, len(case.input), times, errors)
        return with_costs(row, contenders) if args.costs else row


def main() -> None:
    args = parse_arguments()
    machine = results.machine(args.threads)
    print(machine)
    rows: list[results.Row] = []
    for workload in args.workload:
        print("\n" + report.heading(workload, rewrites=args.rewrites), flush=True)
        for case in cases(workload, args):
            rows.append(measure(case, args))
            print(report.measurements(rows[-1], rewrites=args.rewrites), flush=True)
            if args.costs:
                print(report.costs(rows[-1]), flush=True)
            if args.verbose:
                print(report.contenders(rows[-1]), flush=True)
            if args.json:
                results.save(args.json, machine, rows)
    if summary := report.layer_summary(rows):
        print("\n" + summary)
    if args.plot:
        from .plot import plot

        plot(machine, rows, args.plot)


if __name__ == "__main__":
    try:
        main()
    except tools.ToolError as error:
        raise SystemExit(str(error)) from None
