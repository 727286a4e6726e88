"""Measures what each layer of the backbone is usually given, for `features/evening.py`.

python -m benchmarks.usual_inputs

It writes the product's own file, from synthetic pictures alone. Other numbers in that file make
other features, so they need a new edition in `features/transformer_extractor.py`.
"""

from collections import defaultdict
from unittest import mock

import numpy as np
from safetensors.numpy import load_file, save_file

from caselight.features import vit_torch
from caselight.features.backbone import BACKBONES
from caselight.features.evening import usual_inputs_file
from caselight.features.patches import Patches
from caselight.features.vit import Transformer
from caselight.features.weights import find_weights
from caselight.images import drawing
from caselight.images.field import crop_to_field

LAYERS = ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2")
SIDE = 224


def pictures():
    rng = np.random.default_rng(0)
    yield from (drawing.draw_fundus(haze, rng.random() < 0.5, rng) for haze in (0, 0.2, 0.5))
    yield from (drawing.draw_retina(n, n > 1, n % 2, n == 3, rng) for n in range(5))
    yield from (drawing.draw_esophagus(severity, rng) for severity in (1, 3))
    yield from (drawing.draw_stomach(rng), drawing.draw_duodenum(rng))


def inputs_of(backbone):
    """Returns each layer's (tokens, channels) input."""
    patches, seen, build = Patches(backbone, SIDE), defaultdict(list), vit_torch.torch_block

    def watched(transformer, index):
        block = build(transformer, index)
        for name in LAYERS:
            its = seen[f"blocks.{index}.{name}"]
            block.get_submodule(name).register_forward_pre_hook(
                lambda _, given, its=its: its.append(given[0][0].cpu().numpy())
            )
        return block

    weights = load_file(find_weights(backbone.name).path)
    with mock.patch.object(vit_torch, "torch_block", watched):
        network = vit_torch.torch_network(Transformer(weights, patches, backbone.taps))
    for picture in pictures():
        network(patches.of(crop_to_field(picture, SIDE)))
    return {name: np.concatenate(each) for name, each in seen.items()}


def usual(name, inputs):
    # The hidden channels are mostly near zero, with rare peaks that the fourth power brings out.
    size = np.mean(inputs**4, axis=0) ** 0.25 if name.endswith("fc2") else inputs.std(axis=0)
    return np.array([inputs.mean(axis=0), size], np.float16)


if __name__ == "__main__":
    for backbone in BACKBONES:
        found = {name: usual(name, inputs) for name, inputs in inputs_of(backbone).items()}
        save_file(found, usual_inputs_file(backbone))
