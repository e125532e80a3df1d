"""Fourier transforms."""

import torch
from torch import Tensor
from torch.nn import functional

from ..graph import Value, emit
from .table import Result, Sizes, decomposition, rule

# ATen says whether to divide by 1, by the root of the length or by the length.
_FORWARD_NORMS = ("backward", "ortho", "forward")
_INVERSE_NORMS = _FORWARD_NORMS[::-1]


@rule("_fft_c2c")
def _fft(out: Result, u: Value, axes: Sizes, scaling: int, forward: bool) -> Value:
    norm = (_FORWARD_NORMS if forward else _INVERSE_NORMS)[scaling]
    return (
        emit("fft", [u], u.shape, out.dtype, axes=axes, inverse=not forward, norm=norm)
        if axes
        else u
    )


@rule("_fft_r2c")
def _rfft(out: Result, x: Value, axes: Sizes, scaling: int, onesided: bool) -> Value:
    if not onesided:
        return _fft(out, x, axes, scaling, forward=True)
    return emit("rfft", [x], out.shape, out.dtype, axes=axes, norm=_FORWARD_NORMS[scaling])


@rule("_fft_c2r")
def _irfft(out: Result, u: Value, axes: Sizes, scaling: int, size: int) -> Value:
    u = u.slice(axes[-1], 0, size // 2 + 1)
    return emit(
        "irfft", [u], out.shape, out.dtype, axes=axes, size=size, norm=_INVERSE_NORMS[scaling]
    )


@rule("unfold_backward")
def _overlap_add(
    out: Result, frames: Value, shape: Sizes, axis: int, size: int, step: int
) -> Value:
    axis %= len(shape)
    return emit("overlap_add", [frames], shape, axis=axis, step=step, size=shape[axis])


def _window(window: Tensor | None, length: int | None, size: int, like: Tensor) -> Tensor:
    length = length or size
    if window is None:
        window = torch.ones(length, dtype=like.dtype.to_real(), device=like.device)
    if window.shape != (length,) or length > size:
        raise ValueError(f"the window needs the shape ({length},), and at most {size} samples")
    return functional.pad(window, [(size - length) // 2, (size - length + 1) // 2])


@decomposition("stft.default")
def _stft(
    x: Tensor,
    size: int,
    hop: int | None = None,
    length: int | None = None,
    window: Tensor | None = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    if align_to_window:
        raise NotImplementedError("hc has no stft with align_to_window")
    frames = x.unfold(-1, size, hop or size // 4) * _window(window, length, size, x)
    onesided = not frames.is_complex() if onesided is None else onesided
    transform = torch.fft.rfft if onesided else torch.fft.fft
    spectrum: Tensor = transform(frames, norm="ortho" if normalized else None).mT
    return_complex = frames.is_complex() if return_complex is None else return_complex
    return spectrum if return_complex else torch.view_as_real(spectrum)


@decomposition("istft")
def _istft(
    spectrum: Tensor,
    size: int,
    hop: int | None = None,
    window_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    hop, (bins, count) = hop or size // 4, spectrum.shape[-2:]
    if bins != (size // 2 + 1 if (bins != size if onesided is None else onesided) else size):
        raise ValueError(f"{bins} frequencies do not fit n_fft = {size}")
    window = _window(window, window_length, size, spectrum)
    transform = torch.fft.ifft if return_complex else torch.fft.irfft
    frames = transform(spectrum.mT, size, norm="ortho" if normalized else None) * window
    total, start = size + hop * (count - 1), size // 2 * center
    stop = total - start if length is None else start + length

    def overlap(frames: Tensor) -> Tensor:
        shape = (*frames.shape[:-2], total)
        signal: Tensor = torch.ops.aten.unfold_backward(frames, shape, len(shape) - 1, size, hop)
        return signal[..., start:stop]

    signal = overlap(frames) / overlap((window * window).expand(count, size))
    return functional.pad(signal, [0, max(stop - total, 0)])
