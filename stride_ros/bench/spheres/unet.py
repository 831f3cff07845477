"""A small temporal U-Net, for the comparison models' denoiser."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_WIDTHS = 48, 64, 96


class _Block(nn.Module):
    """A residual convolution over three neighbouring waypoints, scaled and shifted by the denoising step."""

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.mix, self.out = nn.Linear(3 * width, width), nn.Linear(width, width)
        self.film = nn.Embedding(steps, 2 * width)
        nn.init.zeros_(self.film.weight)

    def forward(self, x: Tensor, step: Tensor) -> Tensor:
        padded = nn.functional.pad(nn.functional.layer_norm(x, x.shape[-1:]), (0, 0, 1, 1))
        mixed = self.mix(torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=-1))
        scale, shift = self.film(step)[:, None].to(mixed.dtype).chunk(2, dim=-1)
        result: Tensor = x + self.out(nn.functional.silu(torch.addcmul(shift, mixed, 1 + scale)))
        return result


class UNet(nn.Module):
    """Maps (batch, waypoints, inputs) to (batch, waypoints, outputs), for a multiple of eight waypoints."""

    def __init__(self, inputs: int, outputs: int, waypoints: int, steps: int) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.first, self.last = nn.Linear(inputs, fine), nn.Linear(fine, outputs)
        nn.init.zeros_(self.last.weight)
        self.places = nn.Parameter(torch.zeros(waypoints, fine))
        self.downs = nn.ModuleList([nn.Linear(2 * fine, middle), nn.Linear(4 * middle, coarse)])
        self.ups = nn.ModuleList([nn.Linear(middle, 2 * fine), nn.Linear(coarse, 4 * middle)])
        self.early = nn.ModuleList(_Block(width, steps) for width in _WIDTHS)
        self.late = nn.ModuleList(_Block(width, steps) for width in _WIDTHS)

    def forward(self, x: Tensor, step: Tensor) -> Tensor:
        x = self.first(x)
        result: Tensor = self.last(self._level(0, x + self.places.to(x.dtype), step))
        return result

    def _level(self, depth: int, x: Tensor, step: Tensor) -> Tensor:
        x = self.early[depth](x, step)
        if depth < len(self.downs):
            merged = self.downs[depth](x.reshape(len(x), -1, 2 ** (depth + 1) * x.shape[-1]))
            x = x + self.ups[depth](self._level(depth + 1, merged, step)).reshape(x.shape)
        result: Tensor = self.late[depth](x, step)
        return result
