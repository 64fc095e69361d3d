"""A diagnoser that is run once for each call: it searches a service's log for known messages."""

import json
import sys
from pathlib import Path

SIGNS = {
    "no space left": "DiskFull",
    "out of memory": "OutOfMemory",
    "too many connections": "Overload",
    "unknown column": "BadRelease",
    "certificate has expired": "ExpiredCertificate",
}


def diagnose(service: str) -> dict[str, str | float]:
    # The name comes from an alert, so it is looked for among the logs and never made into a path.
    logs = [path for path in Path("logs").iterdir() if path.stem == service]
    text = "".join(path.read_text(encoding="utf-8", errors="replace") for path in logs).lower()
    sign = max(SIGNS, key=text.count)
    count = text.count(sign)
    if count == 0:
        return {"cause": "Unknown", "confidence": 0, "evidence": "nothing in the log"}
    return {"cause": SIGNS[sign], "confidence": 1 - 0.4**count, "evidence": f"{count} x '{sign}' in the log"}


if __name__ == "__main__":
    json.dump(diagnose(json.load(sys.stdin)["service"]), sys.stdout)
