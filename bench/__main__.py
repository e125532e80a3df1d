"""Times hc beside its peers, in turns, after checking each against float64.

With no options: ResNet18 at batch 8 in all four algebras. A ratio is how many times faster hc is,
than the best peer and than the fastest form in PyTorch eager.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from . import peers, report, results, timing, tools, variants, workloads
from .reference.algebra import ALGEBRAS, SIGMA
from .workloads import BATCHES, LAYERS, Case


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
    add("--workload", nargs="+", choices=[*BATCHES, LAYERS])
    add("--algebra", nargs="+", choices=ALGEBRAS, help="default: all, but no real single layers")
    add("--batch", nargs="+", type=positive)
    add("--engines", nargs="+", choices=engines, default=engines, help="inductor compiles slowly")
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
    args.workload = args.workload or ([*BATCHES, LAYERS] if args.all else ["resnet18"])
    return args


def cases(workload: str, args: argparse.Namespace) -> Iterator[Case]:
    if workload == LAYERS:
        return workloads.layer_cases(args.layers, args.seed, args.algebra or [*SIGMA], args.batch)
    batches = args.batch or (BATCHES[workload] if args.all else [8])
    return workloads.network_cases(workload, args.algebra or ALGEBRAS, batches)


@torch.no_grad()
def measure(case: Case, args: argparse.Namespace) -> results.Row:
    algebra = case.network.algebra
    ours = {variants.HC: variants.Variant()} if variants.HC in args.engines else {}
    if args.rewrites:
        ours = variants.rewrites(algebra)
    with tempfile.TemporaryDirectory() as folder:
        contenders = list(variants.compiled(case, ours, args.threads, Path(folder)))
        if not args.rewrites:
            contenders += peers.peers(case, args.engines, args.threads)
        errors = timing.check(contenders, case.network.exact(case.input), case.tolerance)
        times = timing.take_turns(contenders, args.seconds, keep=ours)
    return results.Row(case.workload, case.label, algebra, len(case.input), times, errors)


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
