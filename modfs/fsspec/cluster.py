"""Carries `install` to a Dask cluster. Without it, a URL that a task opens would miss modfs."""

from typing import Any

from distributed import WorkerPlugin

import modfs.fsspec
from modfs import filesystem

NAME = "modfs"


class Installer(WorkerPlugin):
    def __init__(self, schemes: list[str]) -> None:
        self.schemes, self.state = schemes, filesystem.default.__getstate__()

    def install(self) -> None:
        vars(filesystem.default).update(self.state)
        # A plugin that the client registered by hand may be missing here.
        modfs.fsspec.install(schemes=set(self.schemes) & set(modfs.schemes()))

    def setup(self, worker: Any) -> None:
        self.install()


def spread(client: Any, schemes: list[str]) -> None:
    installer = Installer(schemes)
    client.register_plugin(installer, name=NAME)
    client.run_on_scheduler(installer.install)  # it lists files while it optimises a graph


def withdraw(client: Any) -> None:
    client.unregister_worker_plugin(NAME)
    client.run(modfs.fsspec.uninstall)
    client.run_on_scheduler(modfs.fsspec.uninstall)
