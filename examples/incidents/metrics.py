"""A diagnoser that is an MCP server: it looks for a resource that a service has nearly used up."""

import csv
from dataclasses import dataclass
from typing import Literal

from mcp.server.mcpserver import MCPServer

Cause = Literal["Unknown", "DiskFull", "OutOfMemory", "Overload"]

CAUSES: dict[str, Cause] = {"disk": "DiskFull", "memory": "OutOfMemory", "cpu": "Overload"}
HEALTHY_PERCENT = 80

server = MCPServer("metrics")


@dataclass
class Diagnosis:
    cause: Cause
    confidence: float
    evidence: str


@server.tool()
def check_metrics(service: str) -> Diagnosis:
    """Names the resource that the service is shortest of, if it is short of any."""
    with open("metrics.csv", encoding="utf-8", newline="") as file:
        rows = {row["service"]: row for row in csv.DictReader(file)}
    if service not in rows:
        raise ValueError(f"there are no metrics of {service}")
    percent, resource = max((int(rows[service][resource]), resource) for resource in CAUSES)
    if percent <= HEALTHY_PERCENT:
        return Diagnosis("Unknown", 0, "the metrics are healthy")
    confidence = min(1, (percent - HEALTHY_PERCENT) / (100 - HEALTHY_PERCENT))
    return Diagnosis(CAUSES[resource], confidence, f"{resource} at {percent}%")


if __name__ == "__main__":
    server.run()
