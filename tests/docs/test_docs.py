"""The manual's generated page and its examples are true of the code."""

import re
import sys

import pytest

from testkit.programs import ROOT, check_call


@pytest.mark.parametrize("name", ["operators", "structs"])
def test_a_generated_page_is_current(name):
    page = check_call(sys.executable, ROOT / f"tools/{name}_page.py")
    assert page == (ROOT / f"docs/{name}.md").read_text(), f"run tools/{name}_page.py"


def test_the_python_example_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/usage.md").read_text(), re.DOTALL)
    assert "assert" in code
    check_call(sys.executable, "-c", code)


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text() if anchor else "", re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {target}#{anchor}"
