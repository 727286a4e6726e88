"""The peer of `read`: Pillow and timm as their own examples use them, with the same network."""

import sys
from pathlib import Path

import timm
import torch
from PIL import Image

network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
source = Path(sys.argv[1])
files = sorted(source.iterdir()) if source.is_dir() else [source]
with torch.inference_mode():
    for file in files:  # on a processor, batches are no quicker
        print(network(prepare(Image.open(file).convert("RGB"))[None]).shape)
