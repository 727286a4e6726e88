"""A timm architecture with a checkpoint's weights: all that it needs, and no layer left over."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

import timm

from caselight.domain.errors import CaselightError
from caselight.features.own.checkpoint_file import Tensors
from caselight.features.own.network_file import NetworkFile

_USUAL_WRAPPERS = ("teacher", "model", "state_dict")
"""Of several networks in one file, the first of these is meant."""
_CLASSIFIER = re.compile(r"(^|\.)(head|head_dist|fc|classifier|classif|last_linear|AuxLogits)\.")
_CHUNK = re.compile(r"(?<=\bblocks)\.\d+(?=\.\d+\.)")
"""DINOv2 trains with its blocks in chunks: blocks.0.5 is blocks.5."""
_PATCHES = "patch_embed.proj.weight"


def published_config(file: NetworkFile) -> Any:
    """Returns timm's account of the architecture's weights, which has their size and colours."""
    arch, name = file.arch or "", file.path.name
    if not arch:
        raise CaselightError(
            f"Say which timm architecture {name} has, as in {name},arch=vit_large_patch16_224."
        )
    # With a colon, timm would fetch the architecture from the hub or a folder.
    if not (re.fullmatch(r"[\w.-]+", arch) and timm.is_model(arch)):
        like = get_close_matches(arch, timm.list_models())
        raise CaselightError(
            f"timm has no architecture '{arch}'."
            + (f" It has {', '.join(like)}." if like else " timm.list_models() names them.")
        )
    try:
        return timm.get_pretrained_cfg(arch) or timm.models.PretrainedCfg()
    except RuntimeError as error:
        raise CaselightError(f"timm has no '{arch}'. Leave out what follows the dot.") from error


def network_with(tensors: Tensors, file: NetworkFile) -> Any:
    """Returns the network without its classifier. `file` has an architecture and a size."""
    if file.key:
        tensors = _under(tensors, f"{file.key}.") or _refuse(
            file, f"it has nothing under '{file.key}', only under {_some(_tops(tensors))}."
        )
    network = _built(file, any(name.endswith("fc_norm.weight") for name in tensors))
    wanted = network.state_dict()
    if "blocks.0.norm1.weight" in wanted:
        tensors = {_CHUNK.sub("", name): value for name, value in tensors.items()}
    given = _translated(_under(tensors, _wrapper(tensors, wanted, file)), network, file)
    # Older files lack this count, which only training uses.
    given = {name: v for name, v in wanted.items() if name.endswith("num_batches_tracked")} | given
    if missing := [name for name in wanted if name not in given]:
        _refuse(
            file,
            f"it lacks {len(missing)} of the {len(wanted)} weights ({_some(missing)}). Its own "
            f"have names such as {next(iter(tensors))}.",
        )
    _check_shapes(given, wanted, list(wanted), file)
    # A ResNet-34 has all of a ResNet-18's weights. Decoders and heads lie outside the network.
    spare = [n for n in given if n not in wanted and hasattr(network, n.partition(".")[0])]
    if spare := [name for name in spare if not _CLASSIFIER.search(name)]:
        _refuse(file, f"it has {len(spare)} weights that would go unused ({_some(spare)}).")
    network.load_state_dict({name: given[name] for name in wanted})
    return network.eval()


def _built(file: NetworkFile, has_fc_norm: bool) -> Any:
    """A transformer normalises where the checkpoint's did: its tokens, or else their mean."""
    pool = file.pool or ("avg" if has_fc_norm else None)
    settings: dict[str, Any] = {"img_size": file.size, "fc_norm": has_fc_norm}
    settings["use_fc_norm"] = has_fc_norm
    while True:
        try:
            return timm.create_model(str(file.arch), num_classes=0, global_pool=pool, **settings)
        except Exception as error:  # timm checks its settings by assertions and look-ups
            if not (unknown := [name for name in settings if f"argument '{name}'" in str(error)]):
                raise CaselightError(
                    f"timm cannot build {file.arch} with size={file.size}"
                    f"{f' and pool={pool}' if pool else ''}. Most transformers take pool=token, "
                    f"avg or max, and other networks avg or max. {error}".strip()
                ) from error
            del settings[unknown[0]]


def _wrapper(tensors: Tensors, wanted: Tensors, file: NetworkFile) -> str:
    """Returns what stands before the network's own names, such as "teacher.backbone."."""
    matches = Counter[str]()
    for name in tensors:
        for start in (0, *(dot.end() for dot in re.finditer(r"\.", name))):
            matches[name[:start]] += name[start:] in wanted
    best = [prefix for prefix, count in matches.items() if count == max(matches.values()) > 0]
    for usual in _USUAL_WRAPPERS:
        best = [prefix for prefix in best if usual in prefix.split(".")] or best
    if len(best) > 1 and 2 * matches[best[0]] > len(wanted):
        keys = " or ".join(f"key={prefix.removesuffix('.')}" for prefix in best if prefix)
        raise CaselightError(f"{file.path.name} holds several such networks. Give {keys}.")
    if len(best) == 1:
        return best[0]
    return next((f"{each}." for each in _USUAL_WRAPPERS if each in _tops(tensors)), "")


def _translated(given: Tensors, network: Any, file: NetworkFile) -> Tensors:
    """Returns the weights under timm's names, with position embeddings for the network's size."""
    wanted = network.state_dict()
    if _PATCHES in given and _PATCHES in wanted:
        _check_shapes(given, wanted, [_PATCHES], file)  # or timm would resample them
        if (file.size or 0) % (patch := wanted[_PATCHES].shape[-1]) and "pos_embed" in wanted:
            _refuse(file, f"the size must be a multiple of its patches' {patch} pixels.")
    translate = getattr(sys.modules[type(network).__module__], "checkpoint_filter_fn", None)
    try:
        return dict(translate(given, network)) if translate else given
    except Exception as error:
        _refuse(file, f"timm cannot convert its weights ({error}).")


def _check_shapes(given: Tensors, wanted: Tensors, names: Sequence[str], file: NetworkFile) -> None:
    for name in names:
        if (shape := list(given[name].shape)) != (right := list(wanted[name].shape)):
            _refuse(file, f"its {name} has the shape {shape}, and not {right}.")


def _under(tensors: Tensors, prefix: str) -> Tensors:
    return {n.removeprefix(prefix): v for n, v in tensors.items() if n.startswith(prefix)}


def _tops(tensors: Tensors) -> list[str]:
    return list(dict.fromkeys(name.partition(".")[0] for name in tensors))


def _some(names: Sequence[str]) -> str:
    return ", ".join([*names[:3], *["…"] * (len(names) > 3)])


def _refuse(file: NetworkFile, fault: str) -> NoReturn:
    raise CaselightError(f"{file.path.name} does not fit {file.arch}: {fault}")
