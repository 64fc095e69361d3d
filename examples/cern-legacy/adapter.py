"""Serves one of the two expert systems as JSON-RPC lines, and translates between its words and the community's."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from bedes import Suspect, examine

Judge = Callable[[Suspect, bool], tuple[bool, list[Suspect]]]


def load_codes() -> Judge:
    import clips

    engine = clips.Environment()
    engine.load(str(Path(__file__).with_name("codes.clp")))
    suspects, readings = engine.find_template("suspect"), engine.find_template("reading")

    def judge(suspect: Suspect, deviates: bool) -> tuple[bool, list[Suspect]]:
        engine.reset()
        level, state = clips.Symbol(suspect.level), clips.Symbol("examined")
        suspects.assert_fact(name=suspect.name, level=level, priority=suspect.priority, state=state)
        readings.assert_fact(of=suspect.name, deviates=clips.Symbol("yes" if deviates else "no"))
        engine.run()
        facts = [dict(fact) for fact in suspects.facts()]
        more = [Suspect(it["name"], it["level"], it["priority"]) for it in facts if it["state"] == "waiting"]
        return any(it["state"] == "faulty" for it in facts), more

    return judge


def serve(judge: Judge) -> None:
    for line in sys.stdin:
        call = json.loads(line)
        h, deviates = call["params"]["h"], call["params"]["deviates"]
        found, more = judge(Suspect(h["entity"], h["level"].lower(), h["rating"]), deviates)
        derived = [
            {"entity": it.name, "level": it.level, "root": h["root"], "rating": it.priority} for it in more
        ]
        result = {"status": "Confirmed" if found else "NotConfirmed", "derived": derived}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)


if __name__ == "__main__":
    serve(load_codes() if sys.argv[1] == "codes" else examine)
