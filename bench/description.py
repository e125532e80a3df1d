"""Writes model descriptions in hc's syntax."""

from collections.abc import Mapping, Sequence

from .reference.geometry import Geometry
from .reference.networks import SingleLayer


def number_type(algebra: str, scalar: str = "f32", *, diagonal: bool = False) -> str:
    return f"!hc.number<{algebra}, {scalar}{', diagonal' * diagonal}>"


def tensor_type(shape: Sequence[int | str], element: str) -> str:
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


def option_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(option_value, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    # MLIR's floats need a point.
    return f"{value:.17e}" if isinstance(value, float) else str(value)


def operation(result: str, name: str, operands: Sequence[str], **options: object) -> str:
    """One line of a model. Options that are None are left out."""
    given = [f"{key} = {option_value(v)}" for key, v in options.items() if v is not None]
    words = [result, "=", f"hc.{name}", ", ".join(operands)]
    return " ".join([*words, f"{{{', '.join(given)}}}"] if given else words)


def model(inputs: Mapping[str, str], body: Sequence[str], results: Sequence[str]) -> str:
    arguments = ", ".join(f"{name}: {type_}" for name, type_ in inputs.items())
    lines = "".join(f"  {line}\n" for line in [*body, f"hc.return {', '.join(results)}"])
    return f"hc.model @model({arguments}) {{\n{lines}}}\n"


def layer_options(geometry: Geometry) -> dict[str, object]:
    keys = ("stride", "dilation", "padding", "groups") if geometry.rank else ()
    return {key: getattr(geometry, key) for key in keys}


def single_layer(network: SingleLayer) -> str:
    geometry = network.layer.geometry
    name = "conv" if geometry.rank else "dense"
    body = [
        operation("%weight", "param", ['"layer.weight"'], shape=geometry.weight_shape),
        operation("%bias", "param", ['"layer.bias"']),
        operation("%v", name, ["%u", "%weight", "%bias"], **layer_options(geometry)),
    ]
    input_type = tensor_type(["?", *network.sample_shape], number_type(network.algebra))
    return model({"%u": input_type}, body, ["%v"])
