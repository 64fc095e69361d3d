"""Writes into a folder the settings of a server with an operator, and the credentials of two users.

`user` belongs to an account with JetStream, and `nobody` to one that the server does not know.
"""

import base64
import json
import os
import sys
from pathlib import Path

import nkeys


def pair(role):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), role))


def token(issuer, subject, **claims):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    head = {"typ": "JWT", "alg": "ed25519-nkey"}
    body = {"iat": 1, "iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    body["nats"] = {**claims, "version": 2}
    signed = b".".join(encode(json.dumps(part).encode()) for part in (head, body))
    return (signed + b"." + encode(issuer.sign(signed))).decode()


folder = Path(sys.argv[1])
operator = pair(nkeys.PREFIX_BYTE_OPERATOR)
system, known, unknown = (pair(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(3))
unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
storage = dict.fromkeys(["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1)
settings = {
    "operator": token(operator, operator, type="operator"),
    "system_account": system.public_key.decode(),
    "resolver": "MEMORY",
    "resolver_preload": {
        system.public_key.decode(): token(operator, system, type="account"),
        known.public_key.decode(): token(operator, known, type="account", limits=unlimited | storage),
    },
}
(folder / "server.conf").write_text(json.dumps(settings, indent=2))
for name, account in [("user", known), ("nobody", unknown)]:
    user = pair(nkeys.PREFIX_BYTE_USER)
    parts = {"NATS USER JWT": token(account, user, type="user", **unlimited), "USER NKEY SEED": user.seed.decode()}
    blocks = (f"-----BEGIN {title}-----\n{text}\n------END {title}------\n" for title, text in parts.items())
    (folder / f"{name}.creds").write_text("\n".join(blocks))
