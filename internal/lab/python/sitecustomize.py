"""Runs first in every Python process of a lab, by way of PYTHONPATH."""

import os
import resource
import socket
from typing import Any

RLIMIT_LOCKS = 10

# Marks this process and all of its descendants as the lab's: see daemon.go.
if mark := os.environ.get("SALTGATE_LAB_MARK"):
    resource.setrlimit(RLIMIT_LOCKS, (int(mark), resource.getrlimit(RLIMIT_LOCKS)[1]))

resolve = socket.getaddrinfo


def getaddrinfo(host: Any, port: Any, family: int = 0, *args: Any, **kwargs: Any) -> Any:
    if host == "localhost" and family == socket.AF_INET6:
        host = "::1"
    return resolve(host, port, family, *args, **kwargs)


# Salt's core grains resolve the machine's own name, for IPv4 and for IPv6, and no option
# stops them. Where /etc/hosts lacks an answer, each start would ask DNS and wait for it.
socket.gethostname = lambda: "localhost"
socket.getaddrinfo = getaddrinfo
