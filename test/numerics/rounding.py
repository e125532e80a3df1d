"""Finds how far rounding may move each result of a graph, by adding noise to every op.

A fixed tolerance would have to suit the worst graph. These suit each result, and show where a
value lies so near a kink or a tie that either answer would be right.
"""

import torch

import oracle
from derived import holds_floats

# Several times the relative error that an op is expected to have.
NOISE = {"f32": 1e-6, "f64": 1e-14}
# A sum's error is a share of all its results together, and Winograd's tiles add to it.
SUM_NOISE = {"f32": 1e-5, "f64": 1e-11}
SUMS = {"conv", "conv_transpose", "conv_filter", "dense", "matmul", "fft", "rfft", "irfft"}
EXACT = {
    *("param", "iota", "uniform", "detach", "neg", "relu", "gate", "select", "floor", "split_sign"),
    *("maximum", "minimum", "max", "max_pool", "adaptive_max_pool", "part", "make", "concat_parts"),
    *("reshape", "transpose", "slice", "assign", "concat", "pad", "broadcast", "flip", "roll"),
    *("frames", "gather", "conj", "swap", "custom_gradient"),
}
# No result is given more room than this share of its norm.
LOOSEST = {"f32": 3e-4, "f64": 1e-8}
# A run that diverges past this may overflow in f32 on the way.
LARGEST = 1e30


def root_mean_square(t):
    return t.detach().square().mean().sqrt()


def noisy_evaluation(seed, sign):
    """Stands for `oracle.evaluate`. It also disturbs the gradient that reaches each result."""
    generator = torch.Generator().manual_seed(seed)

    def disturb(t, size):
        unit = torch.rand(t.shape, generator=generator, dtype=torch.float32) - 0.5
        return t + sign * size * (unit + unit.sign() / 2)

    def disturb_gradient(v, share):
        for t in v.parts:
            if t.requires_grad:
                t.register_hook(
                    lambda g: g if g is None else disturb(g, share * root_mean_square(g))
                )

    def evaluate(name, *operands, **options):
        # The two shares of this gradient cancel only if nothing is added between them.
        if name == "sub" and operands[0] is operands[1]:
            operands = operands[0].each(lambda t: t.view_as(t)), operands[1]
            disturb_gradient(operands[0], NOISE.get(operands[0].scalar))
        v = oracle.evaluate(name, *operands, **options)
        if not holds_floats(v) or not all(map(holds_floats, operands[:1])):
            return v
        share = (SUM_NOISE if name in SUMS else NOISE)[v.scalar]
        if name in EXACT and not any(u.diagonal for u in operands):
            v = v.each(lambda t: t.view_as(t))
        else:
            # The diagonal basis and Karatsuba's product mix the components' errors.
            size = sum(t.detach().abs() for t in v.parts)
            if name in ("add", "sub"):
                size = sum(t.detach().abs() for u in operands for t in u.parts)
            elif name in (*SUMS, "sum", "mean", "batch_norm"):
                size = root_mean_square(size) + root_mean_square(operands[0].components())
            # Tensor cores round towards zero, so a part of the error does not average out.
            bias = sign * NOISE[v.scalar] * (name in SUMS)
            v = v.each(lambda t: disturb(t * (1 + bias), share * size))
        disturb_gradient(v, share)
        return v

    return evaluate


def tolerances(compute, scalar):
    """The exact results of `compute(evaluate)`, and the L2 error that each may have.

    `scalar` is the narrowest on the way. Returns None if any result is too sensitive to test.
    """
    exact = [t.detach() for t in compute(oracle.evaluate)]
    if not all((t.double().abs() < LARGEST).all() for t in exact):
        return None
    allowed = [NOISE[scalar] * t.double().norm().clamp(min=0.1) for t in exact]
    for seed, sign in [(0, 1), (0, -1), (1, 1)]:
        for i, t in enumerate(compute(noisy_evaluation(seed, sign))):
            error = (t.detach().double() - exact[i].double()).norm()
            most = LOOSEST[scalar] * exact[i].norm().clamp(min=1) if t.is_floating_point() else 0
            if not error <= most:
                return None
            allowed[i] = max(allowed[i], 2 * error)
    return exact, [float(a) * t.is_floating_point() for a, t in zip(allowed, exact, strict=True)]
