"""Descriptions at and past the limits of docs/limits.md, under a cap on memory and time."""

import re
import subprocess

import pytest

from bench import description, tools

HUGE = 10**11
NUMBER = description.number_type("complex")


def translate(source, output, *flags):
    """The time is the processors', so a busy machine does not matter."""
    caps = "prlimit", f"--data={1536 << 20}", "--cpu=30", "--core=0"
    command = tools.command_line("hc-translate", source, *flags, "-o", output)
    return subprocess.run([*caps, *command], capture_output=True, text=True)


def model(shape, *body, element="f32"):
    return description.model({"%u": description.tensor_type(shape, element)}, body, ["%v"])


def layer(name, shape, weight, options):
    return model(
        shape, f'%w = hc.param "w" {{shape = {weight}}}', f"%v = hc.{name} %u, %w {options}"
    )


def chain(shape, count, *step):
    """Each step makes `%h@` from `%h#`."""
    body = [
        line.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count) for line in step
    ]
    return model(shape, "%h0 = hc.relu %u", *body, f"%v = hc.relu %h{count}")


def doubling_cells(depth, last="hc.relu %u"):
    cells = [
        f"hc.cell @c{i}(%u) {{\n%a = hc.call @c{i + 1} (%u)\n%v = hc.call @c{i + 1} (%a)\n"
        "hc.return %v\n}\n"
        for i in range(depth)
    ]
    cells.append(f"hc.cell @c{depth}(%u) {{\n%v = {last}\nhc.return %v\n}}\n")
    return model([2], "%v = hc.call @c0 (%u)") + "".join(cells)


REFUSED = {
    "cells": (doubling_cells(60), "expands to more than 200000 ops"),
    "operands": (
        doubling_cells(15, f"hc.concat {', '.join(['%u'] * 20_000)} {{axis = 0}}"),
        "expands to more than 2000000 operands",
    ),
    "lists": (model([2], "%v = hc.constant {value = " + "[" * 10**5), "line 2 .* than 100 deep"),
    "types": ("hc.model @m(%u: " + "tuple<" * 10**5, "line 1 .* than 100 deep"),
    "regions": ("module {\n" * 10**5, "line 101 .* than 100 deep"),
    "affine": ("#m = affine_map<(d) -> (" + "-" * 10**5 + "d)>", "line 1 .* affine expression"),
    "axes": (model([1] * 5000, "%v = hc.relu %u"), ":1:.* more than 32 axes"),
    "components": (model([2**40], "%v = hc.relu %u", element=NUMBER), r":1:.* 2\^40 elements"),
    "overflow": (model([2**32, 2**32], "%v = hc.relu %u"), r":1:.* 2\^40 elements"),
    "growth": (chain([3], 70, "%h@ = hc.concat %h#, %h# {axis = 0}"), r":41:.* 2\^40 elements"),
    "transform": (
        model([2**39 - 7], "%v = hc.fft %u"),
        ":2:.* one of the steps of this op",
    ),
    "stride": (
        layer("conv", [1, 2, 8, 8], "[2, ?, 3, 3]", f"{{stride = {HUGE}, padding = {HUGE}}}"),
        r":3:.* one of the steps of this op .* 2\^40 elements",
    ),
    "window": (
        model([1, 2, 8, 8], f"%v = hc.max_pool %u {{size = {HUGE}, padding = same}}"),
        r":2:.* window of more than 2\^24 elements",
    ),
}

# What the compiler spends on these must not grow with their sizes, or faster than their length.
ACCEPTED = {
    "stride": layer("conv", [1, 2, 8], "[2, ?, 3]", f"{{stride = {HUGE}}}"),
    "dilation": layer("conv", [1, 2, 8], "[2, ?, 3]", f"{{dilation = {HUGE}, padding = same}}"),
    "filter": layer("conv", [1, 2, 10**5], "[2, ?, 65536]", "{padding = same}"),
    "pool": model([1, 2, 10**9], "%v = hc.max_pool %u {size = 2}"),
    "sliding": model([1, 2, 10**5], "%v = hc.avg_pool %u {size = 50000, stride = 1}"),
    "adaptive": model([1, 2, 10**10], "%v = hc.adaptive_avg_pool %u {size = 7}"),
    "transform": model([2**39], "%v = hc.fft %u"),
    "squares": chain([40], 500, "%h@ = hc.mul %h#, %h#"),
    "mirrors": chain([40], 300, "%a# = hc.flip %h#", "%h@ = hc.add %h#, %a#"),
    "rolls": chain([37, 5], 100, "%h@ = hc.roll %h# {shift = 3}"),
    "copies": chain([33], 20_000, "%h@ = hc.concat %h# {axis = 0}"),
}


@pytest.fixture
def compile_text(tmp_path):
    def run(text):
        (tmp_path / "model.mlir").write_text(text)
        return translate(tmp_path / "model.mlir", tmp_path / "model.so", "--backward=u")

    return run


@pytest.mark.parametrize("case", REFUSED)
def test_refused(compile_text, case):
    text, message = REFUSED[case]
    done = compile_text(text)
    assert done.returncode == 1
    assert re.search(message, done.stderr.partition("\n")[0])


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(compile_text, case):
    done = compile_text(ACCEPTED[case])
    assert (done.returncode, done.stderr) == (0, "")


def test_an_endless_description_is_refused(tmp_path):
    done = translate("/dev/zero", tmp_path / "model.so")
    assert done.returncode == 1
    assert "more than 256 MB" in done.stderr
