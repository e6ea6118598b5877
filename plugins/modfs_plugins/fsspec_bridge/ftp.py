"""FTP, on the connection that fsspec's driver opens.

The driver lists a directory that it may not read as empty, lists the whole parent to describe
one file, and can lose step with the server when it cuts a download short.
"""

import errno
import ftplib
import re
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from modfs.errors import TransientError
from modfs_plugins.fsspec_bridge.session import Details, Session, pieces

# FTP has the one code 550 for "missing" and "forbidden", so only the words tell them apart.
_FORBIDDEN = re.compile(r"^53[02]|permission denied|access (is )?denied|privileges", re.IGNORECASE)
# The kind, the size and the name, which may begin with a space.
_LONG_LINE = re.compile(r"(\S)\S{9,10} +\d+ +(?:\S+ +){1,2}(\d+) +\S+ +\d+ +[\d:]+ (.+)")
_TYPES = {"d": "dir", "l": "link"}


class FtpSession(Session):
    def __init__(self, driver: Any, options: dict[str, Any]) -> None:
        super().__init__(driver, options)
        self._ftp: ftplib.FTP = self.fs.ftp
        self._has_facts = False
        with suppress(ftplib.error_perm):
            self._has_facts = "MLST" in self._ftp.sendcmd("FEAT").upper()
            self._ftp.sendcmd("OPTS MLST type;size;modify;unique;unix.mode;")

    def info(self, path: str) -> Details:
        if path == "/":
            return {"name": path, "type": "directory"}
        try:
            if self._has_facts:
                facts = self._ftp.sendcmd(f"MLST {path}").split("\n")[1].lstrip().partition(" ")[0]
                pairs = (fact.partition("=") for fact in facts.split(";"))
                details = _details(path, {name.lower(): value for name, _, value in pairs})
                if details["type"] != "link":  # or the size would be that of the link
                    return details
            return self._info_without_facts(path)
        except ftplib.error_perm as error:
            if _is_forbidden(error, path) or str(error)[:3] != "550":
                raise
            raise FileNotFoundError from error

    def ls(self, path: str) -> list[Details]:
        if not self._has_facts:
            return [_details(*entry) for entry in self._long_listing(path).items()]
        found = [
            _details(name, facts)
            for name, facts in self._ftp.mlsd(path)
            if facts["type"].lower() not in ("cdir", "pdir")
        ]
        # MLSD may show a link to a directory as that directory, which `rmtree` would then empty.
        if any(details["type"] == "directory" for details in found):
            listed = self._long_listing(path)
            for details in found:
                details["islink"] = listed.get(details["name"], {}).get("type") == "link"
        return found

    def read(self, path: str, start: int, stop: int | None) -> bytes:
        self._ftp.voidcmd("TYPE I")
        with self._ftp.transfercmd(f"RETR {path}", start or None) as connection:
            with connection.makefile("rb") as stream:
                data = stream.read(None if stop is None else stop - start)
                ended = not stream.read(1)
            if ended and isinstance(connection, ssl.SSLSocket):
                connection.unwrap()
        # Closing the data connection early gets one reply, where ABOR gets one or two.
        with suppress(*() if ended else (ftplib.error_temp, ftplib.error_perm)):
            self._ftp.voidresp()
        return data

    def store(self, path: str, data: memoryview, like: Details | None) -> None:
        self._ftp.voidcmd("TYPE I")
        if like and "mode" in like:
            self._send(path, data[:0])
            with suppress(ftplib.error_perm):  # the server has no such command
                self._ftp.voidcmd(f"SITE CHMOD {like['mode'] | 0o200:03o} {path}")
        self._send(path, data)

    def move(self, source: str, target: str) -> None:
        self._ftp.rename(source, target)

    def close(self) -> None:
        self._ftp.close()

    @classmethod
    def translate(cls, error: Exception) -> Exception:
        if isinstance(error, ftplib.error_perm):
            if str(error).startswith("552"):
                return OSError(errno.ENOSPC, str(error))
            return (PermissionError if _is_forbidden(error) else OSError)(str(error))
        if isinstance(error, ftplib.Error | ssl.SSLEOFError):
            return TransientError(str(error))
        if isinstance(error, ValueError) and "newline" in str(error):
            return OSError(errno.EINVAL, "FTP cannot carry a name with a line break")
        return super().translate(error)

    def _send(self, path: str, data: memoryview) -> None:
        with self._ftp.transfercmd(f"STOR {path}") as connection:
            for piece in pieces(data):
                connection.sendall(piece)
            if isinstance(connection, ssl.SSLSocket):
                connection.unwrap()
        self._ftp.voidresp()

    def _info_without_facts(self, path: str) -> Details:
        try:
            self._ftp.voidcmd(f"CWD {path}")
        except ftplib.error_perm as error:
            if _is_forbidden(error, path):
                raise
        else:
            return {"name": path, "type": "directory"}
        self._ftp.voidcmd("TYPE I")
        facts = {"type": "file", "size": str(self._ftp.size(path))}
        with suppress(ftplib.error_perm):
            facts["modify"] = self._ftp.sendcmd(f"MDTM {path}")[4:]
        return _details(path, facts)

    def _long_listing(self, path: str) -> dict[str, dict[str, str]]:
        """The type and size of each name, from LIST."""
        # LIST may expand patterns in its argument, and may omit dot files without `-a`.
        self._ftp.voidcmd(f"CWD {path}")
        lines: list[str] = []
        try:
            self._ftp.retrlines("LIST -a", lines.append)
        except ftplib.error_perm:
            self._ftp.retrlines("LIST", lines.append)
        found = {}
        for line in lines:
            if fields := _LONG_LINE.fullmatch(line):
                kind, size, name = fields.groups()
                name = name.partition(" -> ")[0] if kind == "l" else name
                found[name] = {"size": size, "type": _TYPES.get(kind, "file")}
            elif line and not line.startswith("total "):
                raise OSError(errno.EPROTO, "The server's listing is not in the form of ls -l")
        return found


def _is_forbidden(error: Exception, path: str = "") -> bool:
    return bool(_FORBIDDEN.search(str(error).replace(path, "")))


def _details(name: str, facts: dict[str, str]) -> Details:
    kind = facts["type"].lower()
    details: Details = {
        "name": name,
        "type": "directory" if kind in ("dir", "cdir") else "link" if "link" in kind else "file",
        "size": int(facts["size"]) if "size" in facts else None,
        "ino": facts.get("unique"),
    }
    with suppress(KeyError, ValueError):
        details["mtime"] = datetime.strptime(facts["modify"][:14], "%Y%m%d%H%M%S").replace(
            tzinfo=UTC
        )
    with suppress(KeyError, ValueError):
        details["mode"] = int(facts["unix.mode"], 8) & 0o777
    return details
