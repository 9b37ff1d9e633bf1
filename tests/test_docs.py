import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page):
    examples, names = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL), {}
    exec("\n".join(examples), names)
    assert "warfast" in names
