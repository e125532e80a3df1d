"""Rewrites a reference network for training, as an expert would by hand.

| Form     | Each layer is                                                                   |
|----------|---------------------------------------------------------------------------------|
| layers   | the schoolbook's real layers, on one tensor for each component                  |
| block    | one real layer over both components, which stay in one tensor                   |
| lean     | the fewest real layers that the algebra allows                                  |
| stacked  | a layer for each component of the weight, with x and y as one batch             |
| diagonal | lean, with double weights kept as (a + b, a - b), so that no step rebuilds them |
| native   | one layer of torch.complex64                                                    |
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .forms import InForm, in_two_axes
from .reference.algebra import SIGMA, Parts, add, butterfly, join, product, split
from .reference.layers import BatchNorm, Layout, Linear, per_channel
from .reference.networks import Network

FORMS = {
    "real": ["layers"],
    "complex": ["layers", "block", "lean", "stacked", "native"],
    "dual": ["layers", "block", "lean", "stacked"],
    "double": ["layers", "block", "lean", "diagonal"],
}
FORM_NAMES = sorted({form for forms in FORMS.values() for form in forms})


class TrainableLinear(nn.Module):
    """Each tensor that an engine's layer reads is a parameter of its own, where it can be."""

    def __init__(self, layer: Linear, form: str, layout: Layout):
        super().__init__()
        self.algebra, self.form, self.layout = layer.algebra, form, layout
        self.shape, self.bias = layer.weight.shape, layer.bias
        self.geometry = in_two_axes(layer.geometry)
        parts = split(self.algebra, layer.weight.detach())
        parts = tuple(t.reshape(self.geometry.weight_shape) for t in parts)
        if form == "diagonal":
            parts = tuple(t / 2 for t in butterfly(parts))
        elif form == "native":
            parts = (join(parts),)  # Fused optimisers take no complex tensors.
        self.weights = nn.ParameterList(t.contiguous() for t in parts)

    def stored_weight(self) -> Tensor:
        parts = tuple(self.weights)
        return join(butterfly(parts) if self.form == "diagonal" else parts).reshape(self.shape)

    def weight_parts(self) -> Parts:
        return split(self.algebra, self.stored_weight().view(*self.geometry.weight_shape, 2))

    def of_real(self, x: Tensor) -> Parts:
        f = self.geometry.apply
        if self.form == "block":
            return (f(x, torch.cat(tuple(self.weights))),)
        parts = self.weight_parts() if self.form in ("diagonal", "native") else self.weights
        return self.layout.pack(tuple(f(x, t) for t in parts))

    def of_numbers(self, u: Parts) -> Parts:
        f = self.geometry.apply
        if self.form == "native":
            return (f(u[0], torch.view_as_complex(self.weights[0])),)
        a, b = self.weights
        if self.form == "block":
            # Joins of 4-D tensors keep their channels last.
            rows = torch.cat([a, SIGMA[self.algebra] * b], 1), torch.cat([b, a], 1)
            return (f(u[0], torch.cat(rows)),)
        x, y = u
        match self.form, self.algebra:
            case "layers", _:
                return product(self.algebra, f, u, (a, b))
            case "stacked", "dual":
                ax, ay = f(torch.cat(u), a).chunk(2)
                return ax, ay + f(x, b)
            case "stacked", _:
                both = torch.cat(u)
                (ax, ay), (bx, by) = f(both, a).chunk(2), f(both, b).chunk(2)
                return ax - by, ay + bx
            case _, "complex":
                # Of the three-product forms, this one does the least work on the weights.
                ax, by = f(x, a), f(y, b)
                return ax - by, f(x + y, a + b) - (ax + by)
            case _, "dual":
                return f(x, a), f(x, b) + f(y, a)
            case "lean", _:
                return tuple(t / 2 for t in butterfly((f(x + y, a + b), f(x - y, a - b))))
            case _:
                return butterfly((f(x + y, a), f(x - y, b)))

    def forward(self, u: Parts) -> Parts:
        if self.algebra == "real":
            return (self.geometry.apply(u[0], self.weights[0], self.bias),)
        is_real = len(u) == 1 and not u[0].is_complex() and u[0].shape[1] == self.geometry.inputs
        v = self.of_real(u[0]) if is_real else self.of_numbers(u)
        if self.bias is None:
            return v
        return add(v, self.layout.pack(tuple(t[None] for t in split(self.algebra, self.bias))))


def squared_norm(algebra: str, u: Parts) -> Tensor:
    """Quicker than the reference's, at the price of a NaN gradient at a dual 0."""
    x, y = u
    if algebra == "complex":
        return torch.addcmul(x * x, y, y)
    if algebra == "double":
        return (x.abs() + y.abs()).square()
    half = y / 2
    return (half.abs() + torch.addcmul(x * x, half, half).sqrt()).square()


class TrainableNorm(BatchNorm):
    """Works on the activations in whichever layout they come."""

    def __init__(self, norm: BatchNorm, form: str, layout: Layout):
        super().__init__(norm.algebra, len(norm.running_var), norm.eps, norm.momentum)
        self.load_state_dict(norm.state_dict())
        self.form, self.layout = form, layout

    def forward(self, u: Parts) -> Parts:
        if self.algebra == "real":
            operands = self.running_mean, self.running_var, self.weight, self.bias
            return (F.batch_norm(u[0], *operands, True, self.momentum, self.eps),)
        axes = [0, *range(2, u[0].dim())]
        count = u[0].numel() // u[0].shape[1]
        # A sum's gradient is a view, whereas a mean's is written out.
        negated_mean = tuple(t.sum(axes, keepdim=True) / -count for t in u)
        centred = add(u, negated_mean)
        variance = squared_norm(self.algebra, self.layout.unpack(centred)).sum(axes) / count
        self.move(tuple(-t.flatten() for t in self.layout.unpack(negated_mean)), variance, count)
        gain = tuple(t * torch.rsqrt(variance + self.eps) for t in self.weight.unbind(-1))
        return self.affine(centred, per_channel(gain, u), per_channel(self.bias.unbind(-1), u))

    def affine(self, u: Parts, gain: Parts, shift: Parts) -> Parts:
        if self.form == "native":
            return (torch.addcmul(torch.complex(*shift), u[0], torch.complex(*gain)),)
        (a, b), sigma = gain, SIGMA[self.algebra]
        if self.form == "block":
            both = u[0].unflatten(1, (2, -1))
            v = torch.addcmul(torch.stack(shift), both, a)
            return (torch.addcmul(v, both.flip(1), torch.stack([sigma * b, b])).flatten(1, 2),)
        x, y = (torch.addcmul(s, t, a) for s, t in zip(shift, u, strict=True))
        return torch.addcmul(x, u[1], sigma * b) if sigma else x, torch.addcmul(y, u[0], b)


class InTrainingForm(InForm):
    def __init__(self, network: Network, form: str):
        super().__init__(network, form)
        self.module.train()

    def rewrite(self, parent: nn.Module) -> None:
        for name, child in list(parent.named_children()):
            if isinstance(child, Linear):
                parent.add_module(name, TrainableLinear(child, self.form, self.layout))
            elif isinstance(child, BatchNorm):
                parent.add_module(name, TrainableNorm(child, self.form, self.layout))

    def linears(self) -> dict[str, TrainableLinear]:
        return {n: m for n, m in self.module.named_modules() if isinstance(m, TrainableLinear)}

    def sgd(self, lr: float, momentum: float) -> torch.optim.Optimizer:
        """Diagonal weights, held at half their size, take the same steps at half the rate."""
        weights = [t for layer in self.linears().values() for t in layer.weights]
        others = [t for t in self.module.parameters() if all(t is not w for w in weights)]
        rate = lr / 2 if self.form == "diagonal" else lr
        groups = [{"params": weights, "lr": rate}, {"params": others, "lr": lr}]
        return torch.optim.SGD(groups, momentum=momentum, fused=True)

    def state(self) -> dict[str, Tensor]:
        """Holds each tensor of the reference's state dict."""
        weights = {f"{n}.weight": m.stored_weight().detach() for n, m in self.linears().items()}
        return self.module.state_dict() | weights
