import os
import subprocess
import sys

from click.testing import CliRunner

from runtime.cli import main
from tests.llm_adapters.provider_server import ProviderServer, Reply


def test_the_deep_model_is_used_only_when_the_flag_asks(tmp_path):
    def sleep(*flags, **variables):
        line = [sys.executable, "-m", "runtime", "sleep", "--data", tmp_path, *flags]
        return subprocess.run(line, capture_output=True, text=True, env=os.environ | variables, check=False)

    for text in ("I keep bees.", "The shed leaks.", "Marisol runs a bakery.", "The train leaves at six."):
        CliRunner().invoke(main, ["memory", "store", text, "--conversation", "a", "--data", str(tmp_path)])
    with ProviderServer() as server:
        server.script(Reply(status=500), Reply("The shed leaks."))
        url = server.url("compatible")
        assert "nothing to do" in sleep("--light", CLARION_DEEP="compatible:m", CLARION_DEEP_URL=url).stdout
        assert not server.requests
        failed = sleep("--deep", "compatible:m", "--deep-url", url)
        assert (failed.returncode, failed.stderr.startswith("Error: ")) == (1, True)
        assert sleep("--deep", "compatible:m", "--deep-url", url).stdout == "default: summary 1\n"
        assert "bakery" in str(server.requests[-1].body)
