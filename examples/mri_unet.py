"""A complex U-Net that reconstructs undersampled multi-coil MRI, in plain PyTorch.

    python examples/mri_unet.py [FOLDER]

trains it for a few steps through hc.compile, on random ellipses, and exports the U-Net to FOLDER.
"""

import argparse

import torch
from torch import Tensor, fft, nn
from torch.nn import functional

import hc


def to_kspace(image: Tensor) -> Tensor:
    kspace: Tensor = fft.fft2(fft.ifftshift(image, (-2, -1)), norm="ortho")
    return kspace.roll([size // 2 for size in image.shape[-2:]], (-2, -1))


def to_image(kspace: Tensor) -> Tensor:
    image: Tensor = fft.ifft2(fft.ifftshift(kspace, (-2, -1)), norm="ortho")
    return image.roll([size // 2 for size in kspace.shape[-2:]], (-2, -1))


class ModReLU(nn.Module):
    """Shrinks the magnitude and keeps the phase."""

    def __init__(self, channels: int):
        super().__init__()
        self.bias = nn.Parameter(torch.full((channels, 1, 1), -0.01))

    def forward(self, u: Tensor) -> Tensor:
        size = u.abs()
        return u * (functional.relu(size + self.bias) / (size + 1e-6))


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, dtype=torch.complex64),
        ModReLU(outputs),
        nn.Conv2d(outputs, outputs, 3, padding=1, dtype=torch.complex64),
        ModReLU(outputs),
    )


class UNet(nn.Module):
    def __init__(self, width: int, depth: int):
        super().__init__()
        widths = [width << level for level in range(depth)]
        self.stem = block(1, width)
        self.down = nn.ModuleList(block(w, 2 * w, stride=2) for w in widths)
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(2 * w, w, 2, 2, dtype=torch.complex64) for w in reversed(widths)
        )
        self.merge = nn.ModuleList(block(2 * w, w) for w in reversed(widths))
        self.head = nn.Conv2d(width, 1, 1, dtype=torch.complex64)

    def forward(self, image: Tensor) -> Tensor:
        u, skips = self.stem(image), []
        for down in self.down:
            skips.append(u)
            u = down(u)
        for up, merge in zip(self.up, self.merge, strict=True):
            u = merge(torch.cat([up(u), skips.pop()], 1))
        residual: Tensor = self.head(u)
        return image + residual


class Reconstruction(nn.Module):
    """Combines the coils, removes the aliasing, and restores the lines that were measured."""

    def __init__(self, width: int = 16, depth: int = 3):
        super().__init__()
        self.unet = UNet(width, depth)

    def forward(self, kspace: Tensor, coils: Tensor, measured: Tensor) -> Tensor:
        def combine(kspace: Tensor) -> Tensor:
            return (to_image(kspace) * coils.conj()).sum(1, keepdim=True)

        estimate = to_kspace(self.unet(combine(kspace)) * coils)
        return combine(torch.where(measured, kspace, estimate))


def scan(batch: int, size: int) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
    """The model's inputs for four coils, and the true images."""
    axis = torch.linspace(-1, 1, size)
    grid = torch.complex(*torch.meshgrid(axis, axis, indexing="ij"))
    centres, turns = 0.3 * torch.randn(2, batch, 6, 1, 1, dtype=torch.complex64)
    offsets = (grid - centres) * turns.sgn()
    inside = offsets.real**2 + 3 * offsets.imag**2 < turns.abs() ** 2 + 0.02
    image = inside.sum(1, keepdim=True) * torch.exp(1j * grid.real) / 2
    coils = torch.exp(-((grid - torch.tensor([1, 1j, -1, -1j])[:, None, None]).abs() ** 2) + 0j)
    coils = (coils / coils.norm(dim=0))[None]
    measured = (torch.arange(size) % 3 == 0) | (axis.abs() < 0.08)
    return (to_kspace(image * coils) * measured, coils, measured), image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    torch.manual_seed(0)
    model = Reconstruction()
    fast = hc.compile(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for step in range(options.steps):
        inputs, image = scan(4, 64)
        optimizer.zero_grad()
        loss = (fast(*inputs) - image).abs().square().mean()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.5f}")
    if options.folder:
        hc.export(model.unet, scan(1, 64)[1], options.folder)


if __name__ == "__main__":
    main()
