"""On PYTHONPATH, this makes every Python process refuse, and log, any use of an address beyond loopback."""

import os
import sys

LOOPBACK = {None, "localhost", "127.0.0.1", "::1"}


def guard(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in LOOPBACK:
        with open(os.environ["LOOPBACK_GUARD_LOG"], "a") as log:  # noqa: PTH123
            print(event, host, file=log)
        raise PermissionError(f"{host} is not loopback")


sys.addaudithook(guard)
