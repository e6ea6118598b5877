"""Replaces a local file in one step, through a temporary file beside it."""

import errno
import fcntl
import io
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from modfs.backend import WriteOptions
from modfs.errors import FileChangedError

TEMPORARY_PREFIX = ".modfs-tmp-"
# These name an open descriptor, which a rename would take away from whoever holds it.
_DESCRIPTOR_PATHS = ("/dev/std", "/dev/fd/", "/proc/", "/sys/")
_COPY_STEP = 64 << 20


def version_of(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


@contextmanager
def directory_lock(path: str) -> Iterator[None]:
    """Excludes other modfs writers of `path`. The file cannot hold the lock: it gets replaced."""
    try:
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
    except PermissionError:  # a drop box, which can be written but not read
        yield
        return
    try:
        with suppress(OSError):  # NFS refuses to lock a directory
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        # Closing alone would leave it locked if a child was forked meanwhile.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def begin_replacement(path: str, options: WriteOptions, mode: int = 0o666) -> "Replacement | None":
    """None if `path` is a device, a pipe or the like. `mode` is for a file that is new."""
    path = os.path.join(os.getcwd(), path) if path[0] != "/" else path
    old = _status(path, os.lstat)
    if old and options.must_not_exist:
        raise FileExistsError
    if path.startswith(_DESCRIPTOR_PATHS) and old:
        return None
    if old and stat.S_ISLNK(old.st_mode):
        old, path = _status(path, os.stat), os.path.realpath(path)
    if old and stat.S_ISDIR(old.st_mode):
        raise IsADirectoryError
    if old and not stat.S_ISREG(old.st_mode):
        return None
    if options.if_version and (not old or version_of(old) != options.if_version):
        raise FileChangedError
    if old:
        if not os.access(path, os.W_OK, effective_ids=True):
            raise PermissionError
        if old.st_nlink > 1:
            raise _cannot_replace("has other hard links")
        if _is_mount_point(path, old):
            raise _cannot_replace("is a mount point")
    return Replacement(path, options, old, mode)


class Replacement:
    def __init__(
        self, path: str, options: WriteOptions, old: os.stat_result | None, mode: int
    ) -> None:
        self._path, self._options = path, options
        self._temporary = f"{path.rpartition('/')[0]}/{TEMPORARY_PREFIX}{os.urandom(8).hex()}"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            self._file = io.FileIO(os.open(self._temporary, flags, 0o600 if old else mode), "w")
        except PermissionError:
            if old:
                raise _cannot_replace("is in a directory that cannot be written") from None
            raise
        try:
            if old:
                self._take_over(old)
        except BaseException:
            self.abort()
            raise
        self._mode = stat.S_IMODE(old.st_mode) if old else None

    def write(self, data: memoryview, /) -> None:
        while data:
            data = data[self._file.write(data) :]

    def copy_from(self, source: int) -> None:
        """Copies all of a file inside the kernel."""
        try:
            while os.sendfile(self._file.fileno(), source, None, _COPY_STEP):
                pass
        except (OSError, TypeError) as error:
            # Only Linux sends to a file. Elsewhere the core streams it.
            if self._file.tell() or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise io.UnsupportedOperation from error

    def commit(self) -> str:
        descriptor, options = self._file.fileno(), self._options
        if self._mode is not None:
            os.fchmod(descriptor, self._mode)  # last, because a write clears set-user-ID
            os.fsync(descriptor)  # or a crash could leave neither the old bytes nor the new
        # The kernel's own stamp moves in ticks, within which a reused inode could repeat a version.
        with suppress(OSError):
            os.utime(descriptor, ns=(now := time.time_ns(), now))
        os.close(os.dup(descriptor))  # a network file system reports failed writes at a close
        with directory_lock(self._path):
            if options.if_version:
                current = _status(self._path, os.stat)
                if not current or version_of(current) != options.if_version:
                    raise FileChangedError
            if options.must_not_exist:
                self._link()
            else:
                os.replace(self._temporary, self._path)
            version = version_of(os.fstat(descriptor))
        self._file.close()
        return version

    def abort(self) -> None:
        with suppress(OSError):
            self._file.close()
        with suppress(FileNotFoundError):
            os.unlink(self._temporary)

    def _link(self) -> None:
        try:
            os.link(self._temporary, self._path)
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
                raise
            # No hard links here, as on FAT: claim the name, then fill it.
            os.close(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
            os.replace(self._temporary, self._path)
        else:
            os.unlink(self._temporary)

    def _take_over(self, old: os.stat_result) -> None:
        """Gives the new file the old one's owner and extended attributes."""
        descriptor = self._file.fileno()
        new = os.fstat(descriptor)
        try:
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.fchown(descriptor, old.st_uid, old.st_gid)
            for name in _attribute_names(self._path):
                value = os.getxattr(self._path, name)
                if (
                    name not in _attribute_names(descriptor)
                    or os.getxattr(descriptor, name) != value
                ):
                    os.setxattr(descriptor, name, value)
        except PermissionError:
            raise _cannot_replace("has an owner or attributes that a new file cannot get") from None
        except FileNotFoundError:  # removed meanwhile, so there is nothing to keep
            pass


def _attribute_names(file: str | int) -> list[str]:
    try:
        # The capability attribute is one that any write removes.
        return [name for name in os.listxattr(file) if name != "security.capability"]
    except AttributeError:  # Python offers them only on Linux
        return []
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def _is_mount_point(path: str, status: os.stat_result) -> bool:
    # On an overlay, files and directories differ in device anyway, and a bind mount need not.
    try:
        with open("/proc/self/mountinfo", "rb") as mounts:
            table = mounts.read()
    except OSError:
        return status.st_dev != os.stat(os.path.dirname(path)).st_dev
    name = os.fsencode(os.path.basename(path)).replace(b" ", rb"\040")
    if b"/%s " % name not in table:
        return False
    wanted = os.fsencode(os.path.realpath(path)).replace(b" ", rb"\040")
    return any(line.split(b" ")[4] == wanted for line in table.splitlines())


def _status(path: str, ask: Callable[[str], os.stat_result]) -> os.stat_result | None:
    try:
        return ask(path)
    except FileNotFoundError:
        return None


def _cannot_replace(why: str) -> OSError:
    return io.UnsupportedOperation(
        f"The file {why}, so it cannot be replaced in one step; atomic=False writes it in place"
    )
