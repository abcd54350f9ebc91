"""What the commands say to a newcomer's mistakes."""

import socket
import ssl
from dataclasses import replace

import pytest
import soundfile
from click.testing import CliRunner

from memory.records import InvalidInput
from runtime import server
from runtime.access import tls
from runtime.app import create_app, running
from runtime.cli import main
from runtime.settings import Settings
from tests.plugged import free_port
from tests.runtime.access import house as houses
from tests.speech import silence

CLIENTS = pytest.mark.parametrize("client", [["trace"], ["talk", "--text"]], ids=["trace", "talk"])


def failure(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code
    return done.stderr


@CLIENTS
def test_a_client_names_a_wrong_address_or_key(house, client):
    key = house.key("ann")
    for flags, cause in [
        ([f"127.0.0.1:{free_port()}"], "Is `clarion serve` running?"),
        (["127.0.0.1:99999"], "Invalid value for '--url'"),
        (["ftp://127.0.0.1"], "Give an address such as"),
        ([f"{house.url}/elsewhere", "--key", key], "does not answer as Clarion does"),
        ([f"{house.url}/#/traces"], "Give one with --key"),
        ([f"ws://127.0.0.1:{house.port}/v1/realtime", "--key", "wrong"], "unknown to that server"),
        ([house.url, "--key", f"“{key}”"], "one word in ASCII"),
    ]:
        said = failure(*client, "--url", *flags)
        assert (cause in said, key in said) == (True, False), said


@CLIENTS
def test_a_client_says_how_to_trust_a_self_signed_certificate(tmp_path, client):
    file = tls.self_signed(tmp_path, "127.0.0.1")
    with houses.running(tmp_path, tls.context(file, None), ssl.create_default_context(cafile=file)) as house:
        assert "SSL_CERT_FILE" in failure(*client, "--url", house.url)


def test_a_recording_that_fails_leaves_the_file_for_the_replies_alone(house, tmp_path):
    (notes := tmp_path / "notes.wav").write_text("not audio")
    soundfile.write(quiet := tmp_path / "quiet.wav", silence(0.1), 24_000)
    for recording, cause in ((notes, "cannot be read as audio"), (quiet, "no reply")):
        assert cause in failure("talk", "--url", house.url, "--wav", recording, "--save", notes)
    assert notes.read_text() == "not audio"


def test_serve_names_what_it_cannot_open_before_it_loads_a_model(tmp_path):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, cause in [
            (["--port", taken.getsockname()[1]], "already in use. Try another --port."),
            (["--host", "a..b"], "--host must be an address"),
            (["--database", "mysql://localhost/clarion"], "--database must look like"),
            (["--data", tmp_path / "file/data"], "file/data: Not a directory"),
        ]:
            assert cause in failure("serve", "--port", 0, "--data", tmp_path, *flags)


async def test_a_bad_extra_is_named_before_a_model_is_loaded(tmp_path):
    (config := tmp_path / "mcp.json").write_text("{}")
    unloadable = Settings(data=tmp_path, local_model="/no/such/model")
    for flags, cause in [({"mcp_config": config}, "mcpServers"), ({"otlp_url": "localhost:4318"}, "--otlp-url")]:
        with pytest.raises(InvalidInput, match=cause):
            await running(create_app(unloadable), replace(unloadable, **flags)).__aenter__()


def test_a_flag_that_needs_another_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "serve", lambda _settings, listener, _tls: listener.close())
    flags = ["--port", "0", "--data", str(tmp_path), "--device", "cpu", "--wyoming-allow", "127.0.0.2"]
    said = CliRunner().invoke(main, ["serve", *flags]).stderr
    assert said == "Warning: --wyoming-allow does nothing without --wyoming-user.\n"


def test_only_a_start_with_an_empty_cache_speaks_of_downloading(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "1.6 GB" in server.loading_notice(Settings())
    cached = tmp_path / f"models--{Settings.local_model.replace('/', '--')}/snapshots/main"
    cached.mkdir(parents=True)
    (cached / "model.safetensors").touch()
    assert server.loading_notice(Settings()) == "Loading the models."
