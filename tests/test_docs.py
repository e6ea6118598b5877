"""Runs the code in the docs, and checks that their links and names are real."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import modfs
from modfs.settings import Arguments

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def code_of(page):
    return "\n".join(code for skipped, code in BLOCK.findall(page.read_text()) if not skipped)


def name_of(page):
    return str(page.relative_to(CHECKOUT))


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=name_of)
def test_the_code_runs(page, minio_server, tmp_path):
    bucket = minio_server.outside
    if "bucket" not in [found["Name"] for found in bucket.list_buckets()["Buckets"]]:
        bucket.create_bucket(Bucket="bucket")
    with modfs.FileSystem(options={"s3": minio_server.options}) as fs:
        fs.rmtree("s3://bucket", allow_root=True)
    (tmp_path / "page.py").write_text(code_of(page))
    # Importing conftest would replace the endpoint, so the page takes only the guard.
    guarded = "import runpy, tests.support.loopback; runpy.run_path('page.py', run_name='__main__')"
    ended = subprocess.run(
        [sys.executable, "-c", guarded],
        cwd=tmp_path,
        env=os.environ | {"AWS_ENDPOINT_URL": minio_server.url, "PYTHONPATH": str(CHECKOUT)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_leads_to_every_page():
    index = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in CHECKOUT.glob("docs/*.md") if page.name not in index] == []


def test_the_reference_names_every_function_and_setting():
    reference = (CHECKOUT / "docs/api.md").read_text()
    methods = [name for name in vars(modfs) if inspect.ismethod(getattr(modfs, name))]
    names = [*methods, *Arguments.__annotations__, *modfs.Stats.__annotations__]
    assert [name for name in names if not re.search(rf"`(modfs\.)?{name}\b", reference)] == []
