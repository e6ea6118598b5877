"""Runs the code in the docs, and checks that their links and names are real."""

import inspect
import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import modfs
from modfs.backend import ABILITIES, abilities_of
from modfs.registry import registry
from modfs.settings import Arguments
from modfs_plugins.azure.account import AzureOptions
from modfs_plugins.gcs.account import GcsOptions
from modfs_plugins.http.client import HttpOptions
from modfs_plugins.s3.options import S3Options

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
BUILT_IN = ["file", "memory", "s3", "gs", "az", "http"]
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


def ability_table():
    plugins = dict.fromkeys(registry.find(scheme).plugin for scheme in BUILT_IN)
    rows = [
        ["Ability", *(f"`{plugin.scheme}`" for plugin in plugins)],
        ["---"] * (len(plugins) + 1),
    ]
    for ability in ABILITIES:
        marks = ("yes" * (ability in abilities_of(plugin.factory)) for plugin in plugins)
        rows.append([f"`{ability}`", *marks])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_the_table_of_abilities_is_the_one_that_the_plugins_give():
    table = ability_table()
    assert table in (CHECKOUT / "docs/stores/README.md").read_text(), f"it should be:\n{table}"


@pytest.mark.parametrize("record", [S3Options, GcsOptions, AzureOptions, HttpOptions, modfs.Traits])
def test_every_option_and_trait_is_described(record):
    text = "".join(page.read_text() for page in PAGES)
    assert [field.name for field in fields(record) if f"`{field.name}`" not in text] == []
