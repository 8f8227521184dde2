"""Runs the three files that Salt loads on every minion, with the Python that runs this script.

test_shim.py starts it with old Pythons, which have no Salt. It prints why the companion stands aside.
"""

import os
import sys
import types


def load(path, **given):
    path = os.path.join(sys.argv[1], path)
    with open(path) as file:
        given.update(__file__=path, __name__="loaded")
        exec(compile(file.read(), path, "exec"), given)
    return given


salt = sys.modules["salt"] = types.ModuleType("salt")
for part in ("exceptions", "loader", "version"):
    sys.modules["salt." + part] = vars(salt)[part] = types.ModuleType(part)

executors = {"saltgate." + name: value for name, value in load("_executors/saltgate.py").items()}
vars(salt.loader)["executors"] = lambda opts: executors
shim = load("_executors/direct_call.py", __executors__=executors)
job = {"jid": "1", "fun": "saltutil.sync_all", "executor_opts": {"saltgate": {}}}

calls = []
for execute in (shim["execute"], executors["saltgate.execute"]):
    assert execute({}, job, calls.append, ["once"], {}) is None
    assert execute({}, job, int, ["ff"], {"base": 16}) == 255
assert calls == ["once", "once"]

version = load("_modules/saltgate.py", __opts__={})["version"]()
assert version["active"] is False
print(version["reason"])
