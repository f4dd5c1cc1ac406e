import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.workspace import TOOLS


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_suite_cannot_tell_the_proxy_from_the_server(era, tool, offline):
    tool(TOOLS / f"conformance-{era}")
    found = json.loads(
        subprocess.check_output([*offline, sys.executable, Path(__file__).with_name("conformance.py"), era])
    )
    assert list(found["direct"].values()).count("SUCCESS") > 5
    assert found["proxied"] == found["direct"]
