"""The back end of torch.compile(module, backend="hc")."""

from collections.abc import Callable, Mapping, Sequence

from torch import fx, nn

from .compiled import Dispatcher
from .program import Options
from .rules.table import Argument


class Graph(nn.Module):
    """Runs node by node, so that an error can name the line behind the node."""

    def __init__(self, graph: fx.GraphModule):
        super().__init__()
        self.graph = graph

    def forward(self, *args: Argument) -> Argument:
        return fx.Interpreter(self.graph).run(*args)


def compile_graph(
    graph: fx.GraphModule, examples: Sequence[Argument], options: Mapping[str, bool] | None = None
) -> Callable[..., Argument]:
    """Dynamo passes weights and dynamic sizes as arguments, so each call sees the live ones."""
    if unknown := set(options or ()) - {"strict"}:
        raise ValueError(f"hc's only option is 'strict', but got {sorted(unknown)}")
    numbers = _unwrap_numbers(graph)
    dispatcher = Dispatcher(Graph(graph), Options(**options or {}))

    def run(*args: Argument) -> Argument:
        given = [a.item() if i in numbers else a for i, a in enumerate(args)]
        return dispatcher.call(tuple(given), {})

    return run if numbers else lambda *args: dispatcher.call(args, {})


def _unwrap_numbers(graph: fx.GraphModule) -> set[int]:
    """Dynamo wraps a float that varies in a tensor. Makes the graph take those as floats."""
    numbers = set()
    for index, node in enumerate(graph.graph.find_nodes(op="placeholder")):
        if node.users and all(user.target == "item" for user in node.users):
            numbers.add(index)
            for user in list(node.users):
                user.replace_all_uses_with(node)
                graph.graph.erase_node(user)
    return numbers
