"""Each family of PyTorch's ops, with gradients. One graph holds a family, to compile it once."""

import pytest
import torch
from torch import fft, nn
from torch.nn import functional as F

import hc
from agreement import Function, assert_near, check, cplx, real


def writes(u, w):
    out = torch.zeros(4, 6, dtype=u.dtype)
    out[1:3, ::2] = u[:2, :3]
    out[-1] += w[0]
    row = out.T[2]
    out[0, 2] = 2j
    out.real[0] = w.imag[1]
    copy = u.clone()
    copy.view(-1)[3:9].mul_(w[0])
    copy.diagonal().add_(1)
    copy.conj()[3].sub_(w[2] * 1j)
    return out, row, copy


def writes_at_indices(u, x):
    masked, placed, summed = x.clone(), u.clone(), u.clone()
    masked[x > 0] = 0.5
    placed[torch.tensor([2, 0]), torch.tensor([1, -1])] = u[1, :2]
    summed.index_put_((torch.tensor([1, 1, 3]),), u[:3] * 2, accumulate=True)
    return masked, placed, summed, x.scatter(1, x.argmax(1, keepdim=True), 9.0)


def without_gradients(x):
    y = x * 2
    with torch.no_grad():
        scale = x.abs().max()
    y.data.add_(1)
    return x / scale, x.detach() * x, y


def few_modes(x, u):
    """As the two common Fourier neural operators do, and with zeros from padding and joining."""
    spectrum = fft.rfft2(x, norm="ortho")
    corners = torch.zeros_like(spectrum)
    corners[..., :3, :4] = spectrum[..., :3, :4] * 1j
    corners[..., -2:, :4] = spectrum[..., -2:, :4]
    centre = fft.fftshift(fft.fftn(x, dim=(1, 3), norm="forward"), (1, 3))[:, 3:6, :, 3:8:2]
    padded = fft.ifftshift(F.pad(centre, (3, 4, 0, 0, 2, 3)), (1, 3))
    highest = torch.cat([torch.zeros(2, 8), fft.ifft(u)[:, 5:8]], 1)
    return (
        fft.irfft2(corners),
        fft.ifftn(padded, dim=(1, 3), norm="forward"),
        *(fft.irfft(highest, size) for size in (20, 21)),
        fft.fft(u[:, :3], 16),
        fft.ifft(x[:, :, 0, :3] * 1j, 130),
    )


def by_magnitude(u):
    _, indices = F.max_pool2d(u.abs(), 2, return_indices=True)
    return u.flatten(2).gather(2, indices.flatten(2)).view_as(indices), indices


def speech(x):
    window = torch.hann_window(20)
    spectrum = torch.stft(x, 24, 5, 20, window, return_complex=True)
    plain = torch.stft(
        x,
        16,
        center=False,
        normalized=True,
        onesided=False,
        window=torch.ones(16),
        return_complex=True,
    )
    return spectrum, plain, torch.istft(spectrum * spectrum.abs(), 24, 5, 20, window, length=58)


U, X, IMAGE, PLANES = (cplx, 4, 6), (real, 4, 6), (cplx, 2, 4, 7, 6), (real, 2, 3, 7, 6)
CASES = {
    "arithmetic": (
        lambda u, w, x: (u * w.conj() + x, 2j / u - x * u, torch.sub(1, w, alpha=2), -u / x),
        U,
        U,
        X,
    ),
    "analytic": (lambda u: (u.exp(), u.log(), u.sqrt(), u.tanh(), u.sigmoid(), u.rsqrt()), U),
    "trigonometric": (
        lambda u, x: (u.sin(), u.cos(), u.tan(), u.sinh(), u.cosh(), x.sinh(), x.cosh(), x.tan()),
        U,
        X,
    ),
    "inverse trigonometric": (
        lambda x: (x.atan(), (x / 4).asin(), (x / 4).acos(), x.atan2(x[0])),
        X,
    ),
    "inverse hyperbolic": (
        lambda u, x: (x.asinh(), (x * x + 1.1).acosh(), (x / 4).atanh(), u.log1p(), u.expm1()),
        U,
        X,
    ),
    "few modes": (few_modes, (real, 2, 8, 12, 10), (cplx, 2, 20)),
    "flattened image": (
        lambda x, w: F.gelu(F.conv1d(x.flatten(2), w, w[:, 0, 0])) * x[:, :1].flatten(2),
        PLANES,
        (real, 5, 3, 1),
    ),
    "polar": (
        lambda u, x: (u.abs(), u.angle(), u.sgn(), torch.polar(x.abs(), x), torch.complex(x, -x)),
        U,
        X,
    ),
    "powers": (
        lambda u, x: (u**2, u**-1, u**1.5, u**u, x.abs() ** x, 2**x, x.square(), x.abs().log10()),
        U,
        X,
    ),
    "rounding": (
        lambda x: (x.floor(), x.ceil(), (x * 2).round(), x.trunc(), x % 0.7, x.fmod(0.7), x.sign()),
        X,
    ),
    "comparisons": (
        lambda u, x: (
            u == u[0],
            (x > 0) & (x < 1),
            ~(x >= x[1]) | x.isnan(),
            torch.where(x > 0, u, 2),
        ),
        U,
        X,
    ),
    "bounds": (
        lambda x: (x.clamp(-0.5, 0.7), x.clamp(min=x[0]), x.maximum(-x), x.masked_fill(x < 0, 3)),
        X,
    ),
    "types": (
        lambda u, x: (
            u.to(torch.complex128) * x,
            x.double(),
            x.to(u.dtype),
            (x * 5).long() // 2 - 1,
            x.bool(),
        ),
        U,
        X,
    ),
    "activations": (
        lambda x: (
            F.relu(x),
            F.gelu(x),
            F.gelu(x, approximate="tanh"),
            F.silu(x),
            F.prelu(x, x[0]),
            F.leaky_relu(x, 0.2),
        ),
        X,
    ),
    "more activations": (
        lambda x: (
            F.elu(x),
            F.softplus(x),
            F.relu6(x * 4),
            F.mish(x),
            F.hardswish(x),
            F.logsigmoid(x),
            F.glu(x),
        ),
        X,
    ),
    "complex activations": (
        lambda u: (
            F.relu(u.abs() - 0.5) * torch.exp(1j * u.angle()),
            u * ((u.real > 0) & (u.imag > 0)),
            0.5 * (1 + u.angle().cos()) * u,
            torch.complex(u.real.relu(), u.imag.relu()),
        ),
        U,
    ),
    "softmax": (lambda x: (x.softmax(0), x.log_softmax(-1), x.logsumexp(1)), X),
    "norms": (
        lambda x: (
            F.layer_norm(x, (7, 6), x[0, 0], x[1, 1]),
            F.group_norm(x, 3, x[0, :, 0, 0]),
            F.instance_norm(x),
            F.normalize(x),
        ),
        PLANES,
    ),
    "sums": (
        lambda u: (
            u.sum(),
            u.mean(0),
            u.sum(-1, keepdim=True),
            u.var(1),
            u.std(),
            u.norm(dim=0),
            u.cumsum(1),
            u.prod(1),
        ),
        U,
    ),
    "extremes": (
        lambda x: (x.amax(0), x.min(), *x.max(1), x.argmin(), (x > 1).any(1), (x > -1).all()),
        X,
    ),
    "losses": (
        lambda x: (F.mse_loss(x, x.flip(0)), F.cross_entropy(x, torch.tensor([0, 5, 2, 2]))),
        X,
    ),
    "shapes": (
        lambda u: (
            u.T.reshape(2, 12),
            u[1:, None, ::2],
            u.expand(2, 4, 6),
            u.repeat(2, 1, 2),
            u.flip(1),
            *u.chunk(2, 1),
            u.tril(1),
        ),
        U,
    ),
    "joins": (
        lambda u, x: (
            torch.cat([u, x, u[:0]]),
            torch.stack([x, -x], -1),
            torch.view_as_real(u),
            torch.view_as_complex(x.view(4, 3, 2)),
        ),
        U,
        X,
    ),
    "padding": (
        lambda u: (
            F.pad(u, (2, -1, 0, 1)),
            F.pad(u.real, (1, 2), value=3),
            *(F.pad(u, (1, 2, 3, 0), m) for m in ("reflect", "replicate", "circular")),
            *(F.pad(u, (-1, 2, 1, -1), m) for m in ("reflect", "replicate", "circular")),
        ),
        IMAGE,
    ),
    "writes": (writes, U, U),
    "writes at indices": (writes_at_indices, U, X),
    "no gradient": (without_gradients, X),
    "indexing": (
        lambda u: (
            u[:, [3, 0, -1]],
            u[[0, 1], :, [2, -3]],
            u[:, torch.arange(4) > 1],
            u.gather(3, u.real.argmax(3, keepdim=True)),
            u.unfold(2, 3, 2),
        ),
        IMAGE,
    ),
    "products": (
        lambda u, w: (
            u @ w.mH,
            u[0] @ w.T,
            u @ w[0],
            torch.vdot(u[0], w[1]),
            torch.outer(u[0], w[0]),
            torch.addmm(u[0, :4], u, w.T, beta=2),
        ),
        U,
        U,
    ),
    "batched products": (
        lambda u: (
            u @ u.mH,
            u[0] @ u[:, :1].mT,
            torch.einsum("bixy,ioxy->boxy", u, u[0, :, None] * u[1]),
        ),
        IMAGE,
    ),
    "thin products": (lambda u: (u[..., :2] @ u[0, :, :2], u[:, :, :2] @ u.mT[..., :2]), IMAGE),
    "determinants": (lambda u: (u[..., :2, :2].det(), torch.linalg.det(u[..., :3, :3])), IMAGE),
    "attention": (
        lambda x: (
            F.scaled_dot_product_attention(x, x, x, is_causal=True),
            F.scaled_dot_product_attention(x, x, x, torch.ones(7, 7).triu() > 0),
        ),
        PLANES,
    ),
    "convolutions": (
        lambda u, w: (
            F.conv2d(u, w, w[:, 0, 0, 0], 2, 1, groups=2),
            F.conv2d(u[0, :2], w, padding="same"),
            F.conv1d(u[:, :2, 0], w[:, :, 0], dilation=2),
        ),
        IMAGE,
        (cplx, 4, 2, 3, 2),
    ),
    "transposed": (
        lambda u, w: (
            F.conv_transpose2d(u, w, w[0, :, 0, 0], 2, 1, (1, 0)),
            F.conv_transpose1d(u[:, :, 0], w[:, :, 0], groups=2),
        ),
        IMAGE,
        (cplx, 4, 2, 3, 2),
    ),
    "max pools": (
        lambda x: (
            F.max_pool2d(x, 3, 2, 1),
            F.max_pool2d(x[0], 2, ceil_mode=True),
            F.adaptive_max_pool2d(x, (3, 4)),
            F.max_pool1d(x[0], 2),
        ),
        PLANES,
    ),
    "average pools": (
        lambda x: (
            F.avg_pool2d(x, 2),
            F.avg_pool2d(x, 3, 2, 1, True, False),
            F.adaptive_avg_pool2d(x, (None, 4)),
            F.avg_pool1d(x[0], 3, 1, 1),
        ),
        PLANES,
    ),
    "pooling by magnitude": (by_magnitude, IMAGE),
    "upsampling": (
        lambda x: (
            F.interpolate(x, scale_factor=2),
            F.interpolate(x, (9, 4), mode="nearest-exact"),
            F.interpolate(x, scale_factor=1.7, mode="bilinear"),
            F.interpolate(x, (10, 5), mode="bicubic", align_corners=True),
            F.pixel_unshuffle(x[:, :, 1:], 2),
        ),
        PLANES,
    ),
    "fft": (
        lambda u: (
            fft.fft(u, 11),
            fft.ifftn(u, norm="forward"),
            fft.fftshift(fft.fft2(fft.ifftshift(u), norm="ortho")),
        ),
        IMAGE,
    ),
    "real fft": (
        lambda x, u: (
            fft.rfft2(x),
            fft.fft(x, dim=2),
            fft.irfft2(u, (6, 9), norm="ortho"),
            fft.irfft(u, dim=1),
            fft.hfft(u),
        ),
        PLANES,
        IMAGE,
    ),
    "stft": (speech, (real, 2, 60)),
    "constants": (
        lambda x: (
            x * torch.linspace(0, 1, 24).view(4, 6),
            x + torch.eye(6)[:4] * (1 + 2j),
            torch.arange(3),
            x,
            x,
            None,
            3,
        ),
        X,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_ops(name):
    function, *inputs = CASES[name]
    check(function, *(make(*shape) for make, *shape in inputs))


def test_few_modes_need_no_transform(tmp_path):
    hc.export(Function(few_modes), (real(2, 8, 12, 10), cplx(2, 20)), tmp_path)
    assert "fft" not in (tmp_path / "model.mlir").read_text()


def test_gradients_at_kinks_and_ties():
    def each_on_its_own(rows):
        zero = rows[0].detach() * 0
        functions = [
            *(torch.abs, torch.relu, torch.std, torch.max, torch.amin, torch.norm, torch.asinh),
            *(F.leaky_relu, F.elu, F.relu6, F.hardtanh, F.hardswish, F.hardsigmoid, F.softsign),
            *(F.softshrink, F.hardshrink, F.selu, F.celu, torch.prod),
            *(lambda x: x.clamp(-1, 1), lambda x: x.clamp(min=0), lambda x: x.clamp_max(0)),
            *(lambda x: x.clamp(zero, zero + 1), lambda x: x.maximum(zero), lambda x: x.fmax(zero)),
            *(lambda x: x.max(0)[0], lambda x: x.cumprod(0), lambda x: F.threshold(x, 0, 2)),
            *(lambda x: F.huber_loss(x, zero), lambda x: F.max_pool1d(x[None], 3)),
            *(lambda x: (x * 1j).angle(), lambda x: (x * 1j).sgn(), lambda x: x.norm(torch.inf)),
        ]
        return [function(row) for function, row in zip(functions, rows, strict=True)]

    check(each_on_its_own, torch.tensor([-3, -1, -0.5, 0, 0.5, 1, 3, 6, 6]).repeat(33, 1))


LAYERS = {
    "lstm": lambda: nn.LSTM(6, 5, 2, batch_first=True, proj_size=3),
    "gru": lambda: nn.GRU(6, 5, bidirectional=True),
    "lstm cell": lambda: Function(lambda cell, x: cell(x[0]), cell=nn.LSTMCell(6, 4)),
    "gru cell": lambda: Function(lambda cell, x: cell(x[0]), cell=nn.GRUCell(6, 4, bias=False)),
    "transformer": lambda: nn.TransformerEncoderLayer(6, 2, 8, dropout=0, batch_first=True),
    "embedding": lambda: Function(lambda e, x: e((x > 0) + (x > 1) * 2), e=nn.Embedding(4, 3, 0)),
    "weight norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(6, 2)),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(6, 2)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers(name):
    check(LAYERS[name](), real(2, 3, 6), calls=2)


def test_frozen_weights_that_meet_a_constant_state_and_then_data():
    layer, x = LAYERS["gru"](), real(2, 3, 6)
    assert_near(hc.compile(layer, freeze=True)(x)[0], layer(x)[0])
