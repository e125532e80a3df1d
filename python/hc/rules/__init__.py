"""How each ATen op becomes hc ops. Importing a topic fills the tables of `table`."""

from . import (
    activations,
    arithmetic,
    fourier,
    indexing,
    norms,
    pools,
    products,
    random,
    recurrent,
    reductions,
    resampling,
    shapes,
    table,
    views,
)

__all__ = [
    "activations",
    "arithmetic",
    "fourier",
    "indexing",
    "norms",
    "pools",
    "products",
    "random",
    "recurrent",
    "reductions",
    "resampling",
    "shapes",
    "table",
    "views",
]
