"""SFTP, on the connection that fsspec's driver opens.

The driver waits for each 32 KiB before it asks for the next, and waits for ever on a dead server.
"""

import socket
import stat
from typing import Any

from modfs.errors import TransientError
from modfs_plugins.fsspec_bridge.session import Details, Session, pieces

# Seconds of silence, as in fsspec's FTP driver.
_TIMEOUT = 30


class SftpSession(Session):
    def __init__(self, driver: Any, options: dict[str, Any]) -> None:
        options = {"timeout": _TIMEOUT, **options}
        super().__init__(driver, options)
        self._sftp = self.fs.ftp
        channel = self._sftp.get_channel()
        channel.settimeout(options["timeout"])
        # Or a small request that follows a pipelined one waits 40 ms for an acknowledgement.
        if isinstance(link := channel.get_transport().sock, socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def info(self, path: str) -> Details:
        return _details(path, self._sftp.stat(path))

    def ls(self, path: str) -> list[Details]:
        return [_details(found.filename, found) for found in self._sftp.listdir_attr(path)]

    def read(self, path: str, start: int, stop: int | None) -> bytes:
        with self._sftp.open(path, "rb") as file:
            size = file.stat().st_size  # `readv` must not be asked for bytes past the end
            count = min(size, stop or size) - start
            return b"".join(file.readv([(start, count)])) if count > 0 else b""

    def store(self, path: str, data: memoryview, like: Details | None) -> None:
        with self._sftp.open(path, "wb", 0) as file:
            if like:
                file.chmod(like["mode"])
            for piece in pieces(data):
                # paramiko drops the errors of requests that are unanswered at a close. A write
                # that is not pipelined collects them.
                file.set_pipelined(True)
                file.write(memoryview(piece)[:-1])
                file.set_pipelined(False)
                file.write(piece[-1:])

    def move(self, source: str, target: str) -> None:
        self._sftp.posix_rename(source, target)

    def remove(self, path: str) -> None:
        self._sftp.remove(path)  # the driver takes a link to a directory for the directory

    def close(self) -> None:
        self.fs.client.close()

    @classmethod
    def translate(cls, error: Exception) -> Exception:
        from paramiko import ssh_exception as ssh

        if isinstance(error, ssh.AuthenticationException | ssh.BadHostKeyException) or any(
            words in str(error) for words in ("known_hosts", "No authentication methods")
        ):
            return PermissionError(str(error))
        lost = isinstance(error, ssh.SSHException | ssh.NoValidConnectionsError)
        if lost or str(error) == "Socket is closed":
            return TransientError(str(error))
        return super().translate(error)


def _details(name: str, found: Any) -> Details:
    kinds = {stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}
    return {
        "name": name,
        "type": kinds.get(stat.S_IFMT(found.st_mode), "file"),
        "size": found.st_size,
        "mtime": found.st_mtime,
        "mode": stat.S_IMODE(found.st_mode),
    }
