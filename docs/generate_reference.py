"""Prints the op and pass reference: python3 docs/generate_reference.py > docs/reference.md"""

import argparse
import html
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

INTRODUCTION = """\
<!-- Written by docs/generate_reference.py from dialect/*.td and lib/Passes.td. -->

# Reference

Every type, op and pass. [Model descriptions](language.md) explains the syntax that they share.
"""


def entries(llvm: Path, source: str, flag: str) -> list[tuple[str, str]]:
    """The name and text of each entry in mlir-tblgen's documentation."""
    command = [
        f"{llvm}/bin/mlir-tblgen",
        flag,
        f"-I{ROOT}",
        f"-I{llvm}/include",
        f"{ROOT}/{source}",
    ]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    return re.findall(r"^### `?([\w.-]+).*?\n(.*?)(?=^### |\Z)", text, re.M | re.S)


def prose(text: str) -> str:
    """The summary and the description, without what concerns only the C++ classes."""
    text = re.split(r"^(?:Traits:|Interfaces:|####)", text, flags=re.M)[0]
    text = re.sub(r"^Syntax:( `.*?`|\n+```.*?```)\n", "", text, flags=re.M | re.S)
    text = re.sub(r"^_(.*)_$", r"\1.", text, count=1, flags=re.M)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"| `{name}` | {html.unescape(meaning)} |" for name, meaning in rows]
    return "\n".join([f"| Option | {heading} |", "|---|---|", *lines]) if rows else ""


def describe_op(name: str, text: str) -> list[str]:
    operands = re.findall(r"^\| `(\w+)` \| (variadic)?", text.split("#### Results")[0], re.M)
    listed = ", ".join(f"`{operand}{'...' if many else ''}`" for operand, many in operands)
    # Attributes of other types are spelled by the op's own syntax.
    options = re.findall(r"<code>(\w+)</code></td><td>::mlir::Attribute</td><td>(.*?)</td>", text)
    return [f"### {name}", prose(text), listed and f"Operands: {listed}.", table("Value", options)]


def describe_pass(name: str, text: str) -> list[str]:
    options = re.findall(r"^-([\w-]+) +: (.*)", text, re.M)
    return [f"### -{name}", prose(text), table("Meaning", options)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-22"), help="LLVM's prefix")
    llvm = parser.parse_args().llvm

    blocks = [INTRODUCTION.strip(), "## Types"]
    for name, text in entries(llvm, "dialect/Dialect.td", "-gen-typedef-doc"):
        blocks += [f"### !hc.{name.removesuffix('Type').lower()}", prose(text)]
    blocks.append("## Ops")
    for name, text in entries(llvm, "dialect/Ops.td", "-gen-op-doc"):
        blocks += describe_op(name, text)
    blocks.append("## Passes")
    for name, text in entries(llvm, "lib/Passes.td", "-gen-pass-doc"):
        blocks += describe_pass(name, text)
    print("\n\n".join(filter(None, blocks)))


if __name__ == "__main__":
    main()
