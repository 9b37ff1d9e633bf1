import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from warfast.cli import app

PAGE = (Path(__file__).parent.parent / "docs/tutorial.md").read_text("utf-8")


def test_its_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, script in re.findall(r"```py\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(script)
    printed = ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(arguments[0])
        else:
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.stderr
            printed += result.output

    assert re.search(r"```text\n(.*?)```", PAGE, re.DOTALL)[1] in printed
    assert Path("status.png").stat().st_size > 10_000
    result = pd.read_csv("hardness.csv")
    assert len(result) == 2000
    assert 140 < result.hardness.count() <= 160
    assert result.hardness_spread.median() < 3
