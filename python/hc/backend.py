"""The back end of torch.compile(module, backend="hc")."""

from collections.abc import Callable, Sequence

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


def compile_graph(graph: fx.GraphModule, examples: Sequence[Argument]) -> Callable[..., Argument]:
    """Dynamo passes weights and dynamic sizes as arguments, so each call sees the live ones."""
    dispatcher = Dispatcher(Graph(graph), Options())
    return lambda *args: dispatcher(args, {})
