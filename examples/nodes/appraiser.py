"""The agent `Appraiser` of shop.agent. Its one argument is the URL of the NATS server."""

import asyncio
import json
import sys
from typing import Any

import nats
from nats.js.errors import NotFoundError

NAME = "Appraiser"
MAIL = "tila.shop.to."


async def main(url: str) -> None:
    stream = (await nats.connect(url)).jetstream()

    async def send(performative: str, receiver: str, content: Any, **fields: str) -> None:
        message = {"tila": 1, "performative": performative, "sender": NAME, "receivers": [receiver]}
        message |= {"language": "tila-json", "content": content, **fields}
        await stream.publish(MAIL + receiver, json.dumps(message).encode())

    while True:
        try:
            # A durable consumer keeps this agent's place in the stream, also while it is down.
            mail = await stream.subscribe(MAIL + NAME, durable=NAME)
            break
        except NotFoundError:
            await asyncio.sleep(0.1)  # The first node of the community makes the stream.

    await send("inform", "Shop", {"@type": "Lot", "fruit": "pear", "crates": 2})
    await send("request", "Shop", {"@type": "Price", "fruit": 7}, reply_with="mistake")

    appraisals: dict[str, dict[str, Any]] = {}
    async for payload in mail.messages:
        for message in map(json.loads, payload.data.splitlines()):
            if message["performative"] == "request":
                tag = message["reply_with"]
                appraisals[tag] = message
                question = {"@type": "Price", "fruit": message["content"]["lot"]["fruit"]}
                await send("request", "Shop", question, reply_with=tag)
            elif asked := appraisals.pop(message.get("in_reply_to"), None):
                answer = message["content"]
                if message["performative"] == "inform":
                    answer *= asked["content"]["lot"]["crates"]
                await send(message["performative"], asked["sender"], answer, in_reply_to=asked["reply_with"])
            else:
                print(f"{message['performative']}: {message['content']}", flush=True)
        await payload.ack()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "nats://127.0.0.1:4222"))
