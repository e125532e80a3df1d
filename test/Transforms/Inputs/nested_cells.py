"""Prints a model of DEPTH cells, each of which calls the next CALLS times."""

import sys

depth, calls = map(int, sys.argv[1:])
print("hc.model @m(%u: tensor<2xf32>) {\n  %v = hc.call @c1 (%u)\n  hc.return %v\n}")
for level in range(1, depth):
    print(f"hc.cell @c{level}(%v0) {{")
    for i in range(calls):
        print(f"  %v{i + 1} = hc.call @c{level + 1} (%v{i})")
    print(f"  hc.return %v{calls}\n}}")
print(f"hc.cell @c{depth}(%u) {{\n  %v = hc.relu %u\n  hc.return %v\n}}")
