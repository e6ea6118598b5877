"""archive://NAME.zip/path: the members of a zip file, read-only."""

from pathlib import Path
from zipfile import ZipFile

from modfs import Backend, Chunk, Info, Page, Plugin, Query, Root, Want, hookimpl


class Archive(Backend):
    def __init__(self, root: Root, directory: str = ".") -> None:
        self._file = Path(directory, root.host).expanduser().absolute()

    def stat(self, path: str) -> Info:
        with ZipFile(self._file) as archive:
            return _describe(archive, path)

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk:
        with ZipFile(self._file) as archive:  # an open member outlives its archive
            info = _describe(archive, path)
            return Chunk(archive.open(path), info.size, info.version, whole=True)

    def scan(self, query: Query) -> Page:
        with ZipFile(self._file) as archive:
            names = sorted({n for n in archive.namelist() if n.startswith(query.prefix)})
            page = [name for name in names if name > (query.token or "")][: query.limit]
            token = page[-1] if len(page) == query.limit else None
            return Page([_describe(archive, name) for name in page], token)


def _describe(archive: ZipFile, path: str) -> Info:
    if not (member := archive.NameToInfo.get(path)):
        raise FileNotFoundError
    return Info(path, member.file_size, version=f"{member.date_time}{member.CRC}")


@hookimpl
def modfs_plugins() -> list[Plugin]:
    return [Plugin("archive", Archive)]
