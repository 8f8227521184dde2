"""A returner whose database is down."""


def returner(ret):
    raise ConnectionError("cannot log in with hunter2-x9")
