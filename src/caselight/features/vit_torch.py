"""The transformer in PyTorch: for a GPU, and for tuning."""

import torch
from timm.layers.norm import LayerNorm
from timm.models.vision_transformer import Block

from caselight.features.vit import Array, Network, Transformer


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def torch_block(transformer: Transformer, index: int, *, fused: bool = True) -> torch.nn.Module:
    block = Block(
        transformer.width, transformer.heads, qkv_bias=True, init_values=1.0, norm_layer=LayerNorm
    )
    block.load_state_dict({name: torch.tensor(w) for name, w in transformer.block(index).items()})
    block.attn.fused_attn = fused  # type: ignore[assignment]
    return block


def torch_network(transformer: Transformer) -> Network:
    device = best_device()
    projection, offsets, class_token = (
        torch.tensor(array, device=device)
        for array in (*transformer.embedding(), transformer.class_token)
    )
    depth = max(transformer.taps)
    blocks = [torch_block(transformer, index).to(device).eval() for index in range(depth)]

    @torch.inference_mode()
    def run(patches: Array) -> list[Array]:
        embedded = torch.tensor(patches, device=device) @ projection.T + offsets
        tokens = torch.cat([class_token, embedded])[None]
        outputs = []
        for number, block in enumerate(blocks, start=1):
            tokens = block(tokens)
            if number in transformer.taps:
                outputs.append(tokens[0].cpu().numpy())
        return outputs

    return run
