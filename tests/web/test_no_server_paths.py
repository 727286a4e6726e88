import pytest

from tests.tiny_networks import convolution
from tests.web.running import API


@pytest.mark.parametrize("option", ["features", "drafter_features"])
def test_the_browser_cannot_name_a_network_on_the_server(client, tmp_path, option):
    body = {option: str(convolution(tmp_path / "net.onnx"))}
    refused = client.post(f"{API}/jobs/train", json=body)
    assert refused.status_code == 422
    assert option in refused.text
