"""Runs first in every Python process of a lab, by way of PYTHONPATH."""

import os
import resource
import socket

RLIMIT_LOCKS = 10

# Marks this process and all of its descendants as the lab's: see process.go.
if mark := os.environ.get("SALTGATE_LAB_MARK"):
    resource.setrlimit(RLIMIT_LOCKS, (int(mark), resource.getrlimit(RLIMIT_LOCKS)[1]))

# Salt's core grains resolve the machine's own name, and no option stops them. Where
# /etc/hosts lacks that name, each start would ask DNS and wait for it.
socket.gethostname = lambda: "localhost"
