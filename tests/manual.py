"""The manual's commands and examples, run as they stand."""

import re
import subprocess
import sys
from pathlib import Path

from tests.servers import PATIENCE

ROOT = Path(__file__).parent.parent


def run_page(page, language, api, folder):
    script = "\n".join(re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE))
    assert script
    environment = api.site.environment(url=api.base_url)
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    command = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}[language]
    result = subprocess.run(
        [*command, script], cwd=folder, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
