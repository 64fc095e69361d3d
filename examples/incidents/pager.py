"""A paging gateway that sends a page by adding it to a file. It sends each id only once."""

import fcntl
import json
import os
import sys


def send(page: dict[str, str], spool: str) -> None:
    with open(spool, "a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if all(json.loads(line)["id"] != page["id"] for line in file):
            file.write(json.dumps(page) + "\n")
            file.flush()
            os.fsync(file.fileno())


if __name__ == "__main__":
    send(json.load(sys.stdin), sys.argv[1])
