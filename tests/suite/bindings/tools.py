"""An MCP server, built with the `mcp` package."""

import os
import sys
from typing import Literal

import anyio
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

server = MCPServer("tools")


class Finding(BaseModel):
    cause: str
    confidence: float


class Diagnosis(BaseModel):
    service: str
    level: Literal["low", "high"]
    findings: list[Finding]
    note: str | None = None


@server.tool()
def read_logs(service: str, lines: int = 10) -> Diagnosis:
    return Diagnosis(service=service, level="high", findings=[Finding(cause="disk", confidence=lines / 100)])


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool(structured_output=False)
def plain(word: str):
    return word


@server.tool(structured_output=False)
def findings(count: int):
    return [{"cause": "disk", "confidence": n} for n in range(count)]


@server.tool()
def broken() -> str:
    raise ValueError("no such device")


@server.tool()
async def hang() -> str:
    await anyio.sleep_forever()


@server.tool()
def crash() -> str:
    print("the magnet is on fire", file=sys.stderr, flush=True)
    os._exit(3)


server.run()
