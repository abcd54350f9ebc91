import ssl
import stat
from dataclasses import replace

import pytest

from runtime.access import listening, tls
from runtime.access.folder import make_private
from runtime.settings import Settings
from tests.runtime.access.house import key_command, running, until


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_other_addresses_need_a_key(tmp_path, capsys):
    settings = Settings(host="0.0.0.0", port=0, data=tmp_path)
    with pytest.raises(ValueError, match=f"clarion key create USER --data {tmp_path}"):
        listening.open_port(settings)
    key_command(tmp_path, "create", "ann")
    listening.open_port(settings)[0].close()
    assert "without --tls" in capsys.readouterr().err


def test_tls_serves_the_api_and_the_socket_under_a_certificate_that_is_kept(tmp_path, capsys):
    settings = Settings(port=0, data=tmp_path, tls=True)
    listener, context = listening.open_port(settings)
    listener.close()
    file = tmp_path / tls.FILE_NAME
    shown = tls.fingerprint(file)
    assert shown in capsys.readouterr().err
    trusting = ssl.create_default_context(cafile=file)
    with running(tmp_path, context, trusting) as house, house.socket(ssl=trusting, origin=house.url) as connection:
        assert house.texts(None) == []
        assert until(connection, "session.created")
    assert mode(file) == 0o600
    assert tls.fingerprint(tls.self_signed(tmp_path, "0.0.0.0")) == shown
    assert tls.fingerprint(tls.self_signed(tmp_path, "home.example")) != shown
    listening.open_port(replace(settings, tls=False, tls_cert=file))[0].close()


def test_a_bad_certificate_is_named(tmp_path):
    (junk := tmp_path / "junk.pem").write_text("junk")
    with pytest.raises(ValueError, match="must be a PEM certificate"):
        listening.open_port(Settings(port=0, data=tmp_path, tls_cert=junk))
    with pytest.raises(ValueError, match="needs --tls-cert"):
        listening.open_port(Settings(port=0, data=tmp_path, tls_key=junk))


def test_the_data_folder_becomes_private_unless_it_is_everyones(tmp_path):
    tmp_path.chmod(0o755)
    key_command(tmp_path, "create", "ann")
    assert (mode(tmp_path), {mode(file) for file in tmp_path.iterdir()}) == (0o700, {0o600})
    tmp_path.chmod(0o1777)
    assert (make_private(tmp_path), mode(tmp_path)) == (False, 0o1777)
