import json
import socket

import pytest

from tests.coloured_cases import coloured_rows, write_table

KEYS = {
    *("source", "status", "reason", "patient", "eye", "grade", "probabilities", "plausible"),
    *("nearest", "suggested_keywords", "draft", "sentences", "warnings", "model"),
}
UNASKED = {"alembic", "fastapi", "matplotlib", "pydicom"}


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    table = write_table(folder / "cases.csv", coloured_rows(folder / "images", 12))
    for name in ("untrained", "trained"):
        cli("add", folder / name, table)
    output = cli("train", folder / "trained", "--features", "dinov2-small", "--grader", "vote")
    assert "Grader: vote" in output.stdout
    return folder


@pytest.fixture
def offline(tmp_path):
    """No cached weights, and a hub that refuses the connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        caches = dict.fromkeys(("HF_HUB_CACHE", "XDG_CACHE_HOME"), str(tmp_path))
        yield caches | {"HF_ENDPOINT": endpoint, "NO_PROXY": "127.0.0.1"}


def imported(result):
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_help_imports_nothing_heavy(cli):
    result = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "typer" in imported(result)
    assert imported(result).isdisjoint({"numpy", "sqlalchemy", "PIL", "torch", "fastapi"})


def test_a_trained_library_reads_without_pytorch_or_the_hub(cli, folder, offline):
    env = offline | {"PYTHONPROFILEIMPORTTIME": "1", "CASELIGHT_BACKEND": "onnx"}
    result = cli("read", folder / "trained", folder / "images" / "0-left.png", env=env)
    assert "Grade:     mild" in result.stdout
    assert "onnxruntime" in imported(result)
    assert imported(result).isdisjoint(
        {"torch", "onnx", "huggingface_hub", "sklearn", "scipy", *UNASKED}
    )


@pytest.mark.parametrize("command", ["info trained", "add untrained images/0-left.png"])
def test_a_command_without_a_model_imports_nothing_that_learns(cli, folder, command):
    result = cli(*command.split(), cwd=folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "sqlalchemy" in imported(result)
    assert not imported(result) & {"scipy", "sklearn", "onnxruntime", *UNASKED}


def test_json_has_a_line_for_every_image_and_a_bad_one_exits_with_1(cli, folder):
    files = [folder / "missing.png", folder / "images" / "1-left.png"]
    result = cli("read", folder / "trained", *files, "--json", code=1)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["status"] for line in lines] == ["unreadable", "read"]
    assert all(line.keys() >= KEYS for line in lines)
    assert "missing.png" in result.stderr


def test_info_counts(cli, folder):
    facts = json.loads(cli("info", folder / "trained", "--json", "--verify").stdout)
    assert (facts["cases"], facts["retired"], facts["model"], facts["problems"]) == (24, 0, 1, [])


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("read untrained images/0-left.png", "Run `caselight train"),
        ("info nowhere", "caselight add"),
        ("prune trained", "--keep"),
        ("read trained images/0-left.png --eye up", "'up'"),
        ("demo images", "Name a new folder"),
    ],
)
def test_a_command_that_cannot_start_says_what_to_do(cli, folder, arguments, advice):
    result = cli(*arguments.split(), cwd=folder, code=2)
    assert advice in result.stderr
    assert result.stdout == ""


def test_no_network_for_the_first_download_is_one_message(cli, folder, offline):
    result = cli("train", folder / "untrained", env=offline, code=2)
    [message] = result.stderr.splitlines()
    assert "CASELIGHT_WEIGHTS" in message


def test_weights_in_a_folder_need_no_network(cli, folder, offline):
    env = offline | {"CASELIGHT_WEIGHTS": str(folder / "trained" / "weights")}
    assert cli("audit", folder / "untrained", env=env).stdout
