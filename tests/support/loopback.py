"""Importing this makes the process refuse any connection that is not to loopback."""

import ipaddress
import sys


def is_loopback(host):
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_loopback(host.decode() if isinstance(host, bytes) else host):
        raise RuntimeError(f"tests may reach only loopback, not {host!r}")


sys.addaudithook(refuse_other_hosts)
