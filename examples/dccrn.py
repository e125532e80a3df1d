"""A DCCRN-style speech enhancer in plain PyTorch: STFT, complex U-Net, LSTM, mask, inverse STFT.

    python examples/dccrn.py

trains it for a few steps through hc.compile, on noisy chords.
"""

import argparse
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

import hc

FFT_SIZE, HOP = 512, 128


class NormAndPReLU(nn.Module):
    """On the real and the imaginary part alone."""

    def __init__(self, channels: int):
        super().__init__()
        self.real, self.imag = (
            nn.Sequential(nn.BatchNorm2d(channels), nn.PReLU()) for _ in range(2)
        )

    def forward(self, u: Tensor) -> Tensor:
        return torch.complex(self.real(u.real), self.imag(u.imag))


class ComplexLSTM(nn.Module):
    """Two real LSTMs, combined as the parts of a complex product."""

    def __init__(self, features: int, hidden: int):
        super().__init__()
        self.real, self.imag = (nn.LSTM(features, hidden, batch_first=True) for _ in range(2))
        self.project = nn.Linear(hidden, features, dtype=torch.complex64)

    def forward(self, u: Tensor) -> Tensor:
        parts = torch.cat([u.real, u.imag])
        (rr, ri), (ir, ii) = self.real(parts)[0].chunk(2), self.imag(parts)[0].chunk(2)
        v: Tensor = self.project(torch.complex(rr - ii, ri + ir))
        return v


class DCCRN(nn.Module):
    window: Tensor

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 64, 128, 128), hidden: int = 128):
        super().__init__()
        self.register_buffer("window", torch.hann_window(FFT_SIZE))
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for narrow, wide in pairwise((1, *widths)):
            down = nn.Conv2d(narrow, wide, (5, 2), (2, 1), (2, 0), dtype=torch.complex64)
            up = nn.ConvTranspose2d(
                2 * wide, narrow, (5, 2), (2, 1), (2, 0), (1, 0), dtype=torch.complex64
            )
            self.encoder.append(nn.Sequential(down, NormAndPReLU(wide)))
            self.decoder.insert(0, nn.Sequential(up, NormAndPReLU(narrow)) if narrow > 1 else up)
        self.lstm = ComplexLSTM(widths[-1] * (FFT_SIZE // 2 >> len(widths)), hidden)

    def forward(self, noisy: Tensor) -> Tensor:
        spectrum = torch.stft(noisy, FFT_SIZE, HOP, window=self.window, return_complex=True)
        u, skips = spectrum[:, None, 1:], []
        for layer in self.encoder:
            u = layer(functional.pad(u, (1, 0)))  # No frame sees a later one.
            skips.append(u)
        u = self.lstm(u.flatten(1, 2).mT).mT.reshape(u.shape)
        for layer in self.decoder:
            u = layer(torch.cat([u, skips.pop()], 1))[..., :-1]
        mask = functional.pad(torch.polar(u.abs().tanh(), u.angle())[:, 0], (0, 0, 1, 0))
        return torch.istft(
            spectrum * mask, FFT_SIZE, HOP, window=self.window, length=noisy.shape[-1]
        )


def recording(batch: int, samples: int) -> tuple[Tensor, Tensor]:
    """Noisy and clean signals."""
    pitches = (0.05 + 0.1 * torch.rand(batch, 1, 1)) * torch.arange(1, 5)[:, None]
    clean = torch.sin(pitches * torch.arange(samples)).mean(1)
    return clean + 0.3 * torch.randn_like(clean), clean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    steps = parser.parse_args().steps
    torch.manual_seed(0)
    model = DCCRN()
    fast = hc.compile(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for step in range(steps):
        noisy, clean = recording(2, 4000)
        optimizer.zero_grad()
        loss = (fast(noisy) - clean).square().mean()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.5f}")


if __name__ == "__main__":
    main()
