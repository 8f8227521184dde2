"""A small bot that runs Salt jobs through Saltgate, and prints their progress and summaries.

It reads lines such as `web* test.echo hello`, and runs them side by side over one WebSocket.
To put it in a chat, replace `listen` and `say`. It does not reconnect.

    pip install aiohttp
    SALTGATE_URL=http://localhost:8080 SALTGATE_TOKEN=sgk_... python bot.py

Every job runs as the owner of the API key, so narrow that key to what the bot needs.
"""

from __future__ import annotations

import asyncio
import os
import shlex
import sys

import aiohttp


async def listen() -> str:
    """Return the next command, or "" when there are no more."""
    return await asyncio.get_running_loop().run_in_executor(None, sys.stdin.readline)


def say(text: str) -> None:
    print(text, flush=True)


async def submit_jobs(socket: aiohttp.ClientWebSocketResponse, open_jobs: asyncio.Queue[None]) -> None:
    """Submit a job for each command. After the last, wait for all jobs and close the socket."""
    number = 0
    while line := await listen():
        try:
            target, function, *args = shlex.split(line)
        except ValueError:
            say("Say: TARGET FUNCTION [ARG...]")
            continue
        number += 1
        open_jobs.put_nowait(None)
        job = {"target": target, "function": function, "args": args}
        # Each event of this job will carry the same "ref".
        await socket.send_json({"op": "submit", "ref": str(number), "job": job})
    await open_jobs.join()
    await socket.close()


async def fetch_summary(http: aiohttp.ClientSession, job_id: str) -> str:
    async with http.get(f"/v1/jobs/{job_id}", headers={"Accept": "text/markdown"}) as reply:
        return await reply.text()


async def main() -> None:
    headers = {"Authorization": "Bearer " + os.environ["SALTGATE_TOKEN"]}
    async with aiohttp.ClientSession(os.environ["SALTGATE_URL"], headers=headers) as http:
        # A minion's result can be larger than aiohttp's default limit for a message.
        socket = await http.ws_connect("/v1/ws", max_msg_size=0)
        open_jobs: asyncio.Queue[None] = asyncio.Queue()  # One item for each job that has not ended.
        submitting = asyncio.create_task(submit_jobs(socket, open_jobs))
        async for message in socket:
            event = message.json()
            if event["type"] == "minion.ended":
                say(f"Job {event['ref']}: a minion {event['data']['status']}.")
            elif event["type"] == "error":
                say(f"Job {event['ref']} was refused: {event['data']['code']}.")
                open_jobs.task_done()
            elif event["type"] == "job.ended":
                say(await fetch_summary(http, event["job"]))
                open_jobs.task_done()
        submitting.cancel()


if __name__ == "__main__":
    asyncio.run(main())
