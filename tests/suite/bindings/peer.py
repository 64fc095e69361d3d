"""A JSON-RPC peer that misbehaves on request: over stdio, or with `tcp`, on the port that it prints."""

import json
import os
import socket
import subprocess
import sys
import threading


def serve(lines, out):
    def say(**message):
        out.write(json.dumps({"jsonrpc": "2.0", **message}) + "\r\n")
        out.flush()

    held = []
    for line in lines:
        call = json.loads(line)
        number, method, given = call["id"], call["method"], call["params"]
        if method == "Add":
            say(id=number, result=given["a"] + given["b"])
        elif method == "Pid":
            say(id=number, result=os.getpid())
        elif method == "Hold":
            held.append((number, given["n"]))
        elif method == "Release":
            while held:
                other, n = held.pop()
                say(id=other, result=n)
            say(id=number, result=len(held))
        elif method == "Later":
            threading.Timer(0.3, say, kwargs={"id": number, "result": os.getpid()}).start()
        elif method == "Push":
            for name, fact in given["facts"]:
                say(method=name, params=json.loads(fact))
            say(id=number, result=None)
        elif method == "Raise":
            say(id=number, error={"code": given["code"], "message": "no such device"})
        elif method == "Nan":
            say(id=number, result=float("nan"))
        elif method == "Fork":
            say(id=number, result=subprocess.Popen(["sleep", "600"]).pid)
        elif method == "Crash":
            sys.exit("the magnet is on fire")
        elif method == "Hangup":
            return
        else:
            say(id=number, error={"code": -32601, "message": method})


if sys.argv[1:] == ["tcp"]:
    server = socket.create_server(("127.0.0.1", 0))
    print(server.getsockname()[1], flush=True)
    while True:
        with (
            server.accept()[0] as connection,
            connection.makefile("r") as lines,
            connection.makefile("w") as out,
        ):
            serve(lines, out)
else:
    serve(sys.stdin, sys.stdout)
