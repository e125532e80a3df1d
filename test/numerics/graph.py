"""Builds a model description, its data and its expected results together."""

import math

import torch

import oracle
from bench import description
from bench.reference.algebra import ALGEBRAS, SIGMA, join, part_count, split
from oracle import DTYPES, PLAIN, Value

# Every kind of floating-point element.
KINDS = (*ALGEBRAS, PLAIN)


def element_type(value):
    if value.algebra == PLAIN:
        return value.scalar
    return description.number_type(value.algebra, value.scalar)


def stored(value):
    """The tensor as a file holds it."""
    return join(value.parts).to(DTYPES[value.scalar])


class Graph:
    """With `batch`, the model is compiled for that many samples, and inputs start with `?`."""

    def __init__(self, algebra=PLAIN, scalar="f32", *, seed=0, batch=None):
        self.algebra, self.scalar, self.batch = algebra, scalar, batch
        self.generator = torch.Generator().manual_seed(seed)
        self.inputs, self.parameters, self.results = [], {}, []
        self.names, self.lines = {}, {}

    def data(self, data, algebra=None, scalar=None):
        """A value from data in the form that files hold, rounded as it would be there."""
        algebra, scalar = algebra or self.algebra, scalar or self.scalar
        tensor = torch.as_tensor(data, dtype=DTYPES[scalar])
        tensor = tensor.double() if tensor.is_floating_point() else tensor
        return Value(algebra, scalar, split(algebra, tensor))

    def random(self, shape, algebra=None, low=-2.0, high=2.0):
        algebra = algebra or self.algebra
        trailing = [2] if algebra in SIGMA else []
        unit = torch.rand([*shape, *trailing], generator=self.generator, dtype=torch.float64)
        return self.data(low + (high - low) * unit, algebra)

    def input(self, value):
        self.names[value] = f"%input{len(self.inputs)}"
        self.inputs.append(value)
        return value

    def random_input(self, *shape, **options):
        return self.input(self.random(shape, **options))

    def parameter(self, value):
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return self.define(
            value, "param", [f'"{name}"'], shape=value.shape, type=element_type(value)
        )

    def random_parameter(self, *shape, **options):
        return self.parameter(self.random(shape, **options))

    def weight(self, *shape, algebra=None):
        """Keeps a layer's results about as large as its input."""
        bound = math.sqrt(3 / (math.prod(shape[1:]) * part_count(algebra or self.algebra)))
        return self.random_parameter(*shape, algebra=algebra, low=-bound, high=bound)

    def constant(self, value):
        """From a plain value."""
        tensor_type = description.tensor_type(value.shape, value.scalar)
        literal = description.option_value(value.parts[0].tolist())
        if value.shape:
            return self.define(value, "constant", [], value=f"dense<{literal}> : {tensor_type}")
        return self.define(value, "constant", [], value=literal, type=value.scalar)

    def define(self, result, op, operands, **options):
        self.names[result] = f"%{len(self.lines)}"
        self.lines[result] = description.operation(self.names[result], op, operands, **options)
        return result

    def op(self, name, *operands, **options):
        operands = [u for u in operands if u is not None]
        result = oracle.evaluate(name, *operands, **options)
        fresh = result.holding(*result.parts)
        return self.define(fresh, name, [self.names[u] for u in operands], **options)

    def normalize(self, u, **options):
        """Batch norm with random operands."""
        channels = u.shape[1]
        operands = [self.random_parameter(channels, algebra=u.algebra) for _ in range(3)]
        variance = self.random_parameter(channels, algebra=PLAIN, low=0.5, high=1.5)
        return self.op("batch_norm", u, *operands, variance, **options)

    def give(self, *values):
        self.results.extend(values)

    def give_op(self, name, *operands, **options):
        self.give(self.op(name, *operands, **options))

    def text(self):
        def input_type(u):
            shape = ["?", *u.shape[1:]] if self.batch else u.shape
            return description.tensor_type(shape, element_type(u))

        inputs = {self.names[u]: input_type(u) for u in self.inputs}
        results = [self.names[v] for v in self.results]
        return description.model(inputs, list(self.lines.values()), results)
