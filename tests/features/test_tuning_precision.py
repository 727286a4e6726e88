import pytest


@pytest.mark.torch
@pytest.mark.parametrize("is_native", [False, True])
def test_a_gpu_tunes_in_bfloat16_only_if_it_need_not_emulate_it(monkeypatch, is_native):
    import torch

    from caselight.features.tuning import _has_quick_bfloat16

    def is_supported(including_emulation=True):
        return is_native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_supported)
    assert _has_quick_bfloat16(torch.device("cuda")) == is_native
