import os
from zipfile import ZipFile

import pytest

from modfs_conformance import Suite, Target


class TestArchive(Suite):
    @pytest.fixture
    def target(self, tmp_path):
        members = {}

        def pack():
            with ZipFile(tmp_path / "next.zip", "w") as archive:
                for name, data in members.items():
                    archive.writestr(name, data)
            os.replace(tmp_path / "next.zip", tmp_path / "test.zip")

        def seed(url, data):
            """The plugin cannot write, so the suite makes its files through this."""
            members[url.removeprefix("archive://test.zip/")] = data
            pack()

        pack()
        return Target("archive://test.zip", options={"archive": {"directory": tmp_path}}, seed=seed)
