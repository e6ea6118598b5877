"""An FTP or SFTP server on loopback, in a process of its own, because tests fork.

python servers.py KIND DIRECTORY prints the port, and serves until its input is closed.
"""

import asyncio
import logging
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

USER, PASSWORD = "user", "hunter2"


class Server(NamedTuple):
    url: str
    folder: Path
    options: dict


@contextmanager
def serving(kind, folder):
    command = [sys.executable, __file__, kind, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            scheme, port = kind.split("-")[-1], int(process.stdout.readline())
            # The keys of whoever runs the tests stay out of it.
            options = {"sftp": {"look_for_keys": False, "allow_agent": False}}
            yield Server(f"{scheme}://{USER}:{PASSWORD}@127.0.0.1:{port}", folder, options)
        finally:
            process.kill()


def serve_ftp(folder, facts):
    """Files can ask for faults by name. `commands.log`, beside the folder, gets each command."""
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.servers import FTPServer

    log = open(Path(folder).with_name("commands.log"), "a", buffering=1, errors="replace")
    dropped = set()

    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()
        auth_failed_timeout = 0
        proto_cmds = {  # noqa: RUF012
            name: command
            for name, command in FTPHandler.proto_cmds.items()
            if facts or name not in ("MLST", "MLSD")
        }

        def pre_process_command(self, line, command, argument):
            print(command, argument, file=log)
            if argument.endswith("forbidden") and command in ("MLSD", "CWD", "RETR", "RNTO"):
                self.respond("550 Permission denied.")
            elif "flaky" in argument and line not in dropped:
                dropped.add(line)
                self.close()
            else:
                super().pre_process_command(line, command, argument)

    Handler.authorizer.add_user(USER, PASSWORD, folder, perm="elradfmwMT")
    Handler.authorizer.add_user("a@b", "p/w#?", folder)
    logging.basicConfig(level=logging.ERROR)
    server = FTPServer(("127.0.0.1", 0), Handler)
    print(server.address[1], flush=True)
    server.serve_forever()


async def serve_sftp(folder):
    import asyncssh

    class Login(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == (USER, PASSWORD)

    class Files(asyncssh.SFTPServer):
        def write(self, file, offset, data):
            if b"no room" in data:
                raise asyncssh.SFTPFailure("No space left on device")
            return super().write(file, offset, data)

    server = await asyncssh.listen(
        "127.0.0.1",
        0,
        server_factory=Login,
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
        sftp_factory=lambda channel: Files(channel, chroot=folder),
        gss_host=None,
    )
    print(server.get_port(), flush=True)
    await server.wait_closed()


if __name__ == "__main__":
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    kind, folder = sys.argv[1:]
    if kind == "sftp":
        asyncio.run(serve_sftp(folder))
    else:
        serve_ftp(folder, facts=kind == "ftp")
