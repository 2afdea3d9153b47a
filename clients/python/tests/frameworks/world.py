"""What is round an agent under test: a real pawl server, a scripted model, and the work that its tools do."""

import itertools
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pawl

PAWL = os.environ.get("PAWL_BIN") or "pawl"
SHOP = Path(__file__).with_name("shop.yaml")


class Server:
    """A `pawl serve` that can be killed, and started again at the same address with the same tokens."""

    def __init__(self, folder, machine=SHOP):
        self._store, self._machine, self.url = f"--store={folder / 'pawl.db'}", machine, "http://127.0.0.1:0"
        self.tokens = {"app": self._token("app", "starter"), "bot": self._token("bot", "agent")}
        self.tokens["ann"] = self._token("ann", "approver", "admin")
        self.start()
        self.admin = pawl.Client(self.url, self.tokens["ann"])

    def _token(self, name, *roles):
        command = [PAWL, "token", "create", name, self._store, *(f"--role={role}" for role in roles)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    @contextmanager
    def paused(self):
        subprocess.run([PAWL, "pause", self._store], capture_output=True, check=True)
        try:
            yield
        finally:
            subprocess.run([PAWL, "unpause", self._store], capture_output=True, check=True)

    def start(self):
        options = [
            "--json",
            "--until-eof",
            "--rate=0",
            "--log-level=error",
            f"--listen={self.url.removeprefix('http://')}",
        ]
        command = [PAWL, "serve", self._machine, self._store, *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.url = json.loads(self.process.stdout.readline())["url"]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def close(self):
        self.admin.close()
        self.kill()


class World:
    """A model that speaks OpenAI's chat completions, and makes the calls that it is given, on loopback.

    Every tool's body is `perform`, which a test steers through `work`.
    """

    def __init__(self):
        self.replies, self.requests, self.performed, self.work = [], [], [], {}
        self._ids = itertools.count()
        world = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                answer = json.dumps(
                    world._perform_for(body) if self.path == "/tool" else world._complete(body)
                ).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self._listener = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()

    def script(self, *replies):
        """Each reply is a list of (tool, arguments). Once they have run out, the model says "done"."""
        self.replies += replies

    def told(self):
        """Give what the model has been told of each of its calls, in the order in which it made them."""
        told = [each for each in self.requests[-1]["messages"] if each["role"] == "tool"]
        return [
            each["content"] for each in sorted(told, key=lambda each: int(each["tool_call_id"].removeprefix("call")))
        ]

    def perform(self, tool, **args):
        self.performed.append((tool, args))
        return self.work[tool](**args) if tool in self.work else {"did": tool}

    def _perform_for(self, call):
        try:
            return {"result": self.perform(call["tool"], **call["args"])}
        except Exception as error:
            return {"error": str(error)}

    def _complete(self, request):
        self.requests.append(request)
        message = {"role": "assistant", "content": "done"}
        if self.replies:
            calls = [
                {"name": tool, "arguments": args if isinstance(args, str) else json.dumps(args)}
                for tool, args in self.replies.pop(0)
            ]
            calls = [{"id": f"call{next(self._ids)}", "type": "function", "function": call} for call in calls]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        about = {"id": f"reply{len(self.requests)}", "object": "chat.completion", "created": 1, "model": "scripted"}
        return {**about, "choices": [choice], "usage": usage}
