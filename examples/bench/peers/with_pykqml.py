"""Reads a KQML log with pykqml and counts its messages. With --list, prints what each one says instead."""

import json
import sys
from collections.abc import Iterator

from kqml import KQMLPerformative, KQMLReader, KQMLString


def messages(path: str) -> Iterator[KQMLPerformative]:
    # A buffered file, as from a socket, is what pykqml reads fastest.
    with open(path, "rb") as file:
        reader = KQMLReader(file)
        while True:
            try:
                reader.skip_whitespace()
            except EOFError:
                return
            yield reader.read_performative()


def describe(message: KQMLPerformative) -> str:
    values = {str(message.data[at]): message.data[at + 1] for at in range(1, len(message), 2)}
    sender, content = values.get(":sender"), values.get(":content")
    text = content.data if isinstance(content, KQMLString) else None
    return json.dumps([message.head(), None if sender is None else sender.data, text])


if "--list" in sys.argv:
    for each in messages(sys.argv[1]):
        print(describe(each))
else:
    print(json.dumps({"summary": {"messages": sum(1 for _ in messages(sys.argv[1]))}}))
