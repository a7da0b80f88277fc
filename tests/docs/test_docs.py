"""The manual's generated pages are current, and its links lead somewhere."""

import re
import sys

import pytest

from testkit.manual import PAGES
from testkit.programs import ROOT, check_call


@pytest.mark.parametrize("name", ["operators", "structs"])
def test_a_generated_page_is_current(name):
    page = check_call(sys.executable, ROOT / f"tools/{name}_page.py")
    assert page == (ROOT / f"docs/{name}.md").read_text(), f"run tools/{name}_page.py"


def test_links_lead_to_files():
    for page in (ROOT / name for name in PAGES):
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text() if anchor else "", re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {target}#{anchor}"
