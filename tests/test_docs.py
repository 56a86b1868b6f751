"""Every Python block in the docs, and every example, runs."""

import inspect
import re
import runpy
from importlib.util import find_spec

import pytest

import nearmean
from support import ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]
EXAMPLES = {
    "customer_segments": "scale=standard: agreement with the true groups 0.9",
    "iris": "setosa",
    "colour_quantisation": "error: 10.",
    "shapes": "KernelKMeans on rings: 1.00",
    "sentences": "by_all",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_blocks_run_in_order(page, tmp_path, monkeypatch):
    """The blocks hold their own assertions."""
    monkeypatch.chdir(tmp_path)
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    if "import onnxruntime" in code:
        pytest.importorskip("onnxruntime")
    exec(compile(code, page.name, "exec"), {"__name__": "docs"})


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in nearmean.__all__ if f"`{name}" not in text] == []
    assert all(getattr(nearmean, name) is not None for name in nearmean.__all__)


@pytest.mark.parametrize("name", [name for name in nearmean.__all__ if name != "__version__"])
def test_annotations_can_be_read_at_run_time(name):
    """They are evaluated lazily, so a name that only a type checker knows fails no import."""
    public = getattr(nearmean, name)
    methods = inspect.getmembers(public, inspect.isroutine) if inspect.isclass(public) else []
    for each in [public, *(method for label, method in methods if not label.startswith("_"))]:
        assert isinstance(inspect.get_annotations(each), dict)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs(path, tmp_path, monkeypatch, capsys):
    if path.stem == "sentences" and find_spec("sentence_transformers") is None:
        pytest.skip("needs sentence-transformers")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert EXAMPLES[path.stem] in capsys.readouterr().out
