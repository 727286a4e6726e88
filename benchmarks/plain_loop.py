"""The peer of `read`: Pillow and timm as their own examples use them, with the same network."""

import sys
from pathlib import Path

import timm
import torch
from PIL import Image

network = timm.create_model(
    "vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224
).eval()
prepare = timm.data.create_transform(input_size=224, crop_pct=1.0, interpolation="bicubic")
source = Path(sys.argv[1])
files = sorted(source.iterdir()) if source.is_dir() else [source]
with torch.inference_mode():
    for start in range(0, len(files), 16):
        batch = [prepare(Image.open(file).convert("RGB")) for file in files[start : start + 16]]
        print(network(torch.stack(batch)).shape)
