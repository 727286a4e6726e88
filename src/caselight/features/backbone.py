"""The vision transformers that caselight runs itself, described as data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backbone:
    """A pretrained transformer with DINOv2's kind of block, and weights under timm's names."""

    name: str
    """Its name in timm, and on the hub under `timm/`."""
    sha256: str
    patch: int
    head_width: int
    mean: tuple[float, float, float]
    spread: tuple[float, float, float]
    taps: tuple[int, ...]
    """The blocks, counted from 1, whose tokens are pooled into the features."""


DINOV2_SMALL = Backbone(
    name="vit_small_patch14_dinov2.lvd142m",
    sha256="04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    patch=14,
    head_width=64,
    mean=(0.485, 0.456, 0.406),
    spread=(0.229, 0.224, 0.225),
    taps=(4, 8, 12),  # early blocks see haze and texture, late ones see structures
)
BACKBONES = (DINOV2_SMALL,)
