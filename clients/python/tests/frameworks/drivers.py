"""The same agent in each framework, behind one interface.

`say` and `resume` give a future of "done" or "paused". Each builds the agent afresh round a saved conversation, as
a web application would. `resume` gives the framework's own approval to all that it paused for.
"""

import asyncio
import itertools
import json
import subprocess
import threading
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from typing import Annotated

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as langchain_tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import AfterValidator, BaseModel, Field
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import pawl
import pawl.langchain
import pawl.openai_agents
import pawl.pydantic_ai

THREADS = 2  # for blocking tools

agents.set_tracing_disabled(True)


class Letter(BaseModel):
    to: str
    bcc_to: str = Field("", alias="bccTo")
    # Validated twice, these would not be what the gate saw.
    copies: Annotated[int, AfterValidator(lambda copies: copies + 1)]
    ref: str = Field(default_factory=lambda: uuid.uuid4().hex)


def functions(world):
    """`pay` blocks a thread. clients/typescript/test/driver.ts has the same tools."""

    async def look(what: str):
        """Look something up."""
        return world.perform("look", what=what)

    def ping():
        """See that all is well."""
        return world.perform("ping")

    def pay(cents: int, currency: str = "EUR", memo: str | None = None):
        """Pay someone."""
        return world.perform("pay", cents=cents, currency=currency)

    def mail(letter: Letter, reply_to: Annotated[str, Field(alias="replyTo")] = "me"):
        """Send a letter."""
        return world.perform("mail", letter=letter.model_dump(by_alias=True), replyTo=reply_to)

    def sign(text: str, by: str, day: date):
        """Sign a text."""
        return world.perform("sign", text=text, by=by, year=day.year)

    return [look, ping, pay, mail, sign]


class Loop:
    """An event loop on a thread of its own, with few threads for blocking tools."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(THREADS))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)


class PythonAgent:
    """`pawl_at` is the URL, token and run that guard it, or None."""

    def __init__(self, loop, world, pawl_at, **options):
        self.loop, self.world, self.options = loop, world, options
        self.tools, self.settings, self.saved = functions(world), {}, None
        self.client = pawl_at and pawl.AsyncClient(*pawl_at[:2], retry_for=options.pop("retry_for", 30))
        self.run = pawl_at and self.client.run(pawl_at[2])
        self.openai = openai.AsyncOpenAI(base_url=world.url, api_key="none", max_retries=0)

    def say(self, text):
        self._turn = self.loop.start(self.turn(text))
        return self._turn

    def resume(self, answer=True):
        self.answer = answer
        return self.say(None)

    def cancel(self):
        self._turn.cancel()

    def close(self):
        for client in filter(None, (self.client, self.openai)):
            self.loop.start(client.close()).result()


class OpenAIAgents(PythonAgent):
    def build(self):
        model = agents.OpenAIChatCompletionsModel("scripted", self.openai)
        tools = [each if isinstance(each, agents.FunctionTool) else agents.function_tool(each) for each in self.tools]
        return agents.Agent(**{"name": "shop", "model": model, "tools": tools, **self.settings})

    async def turn(self, text):
        agent = pawl.openai_agents.guard(self.build(), self.run, **self.options) if self.run else self.build()
        if text is None:
            given = await agents.RunState.from_string(agent, self.saved)
            for each in given.get_interruptions():
                given.approve(each)
        else:
            given = [*(self.saved or []), {"role": "user", "content": text}]
        result = await agents.Runner.run(agent, given, max_turns=1000)
        self.saved = result.to_state().to_string() if result.interruptions else result.to_input_list()
        return "paused" if result.interruptions else result.final_output


class PydanticAI(PythonAgent):
    async def turn(self, text):
        agent = pydantic_ai.Agent(
            OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=self.openai)),
            tools=self.tools,
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[pawl.pydantic_ai.Guard(self.run, **self.options)] if self.run else [],
            **self.settings,
        )
        history = self.saved and pydantic_ai.ModelMessagesTypeAdapter.validate_json(self.saved)
        answers = None
        if text is None:
            answers = pydantic_ai.DeferredToolResults(
                approvals={call.tool_call_id: True for call in self.paused.approvals}
            )
        limits = pydantic_ai.UsageLimits(request_limit=1000)
        result = await agent.run(text, message_history=history, deferred_tool_results=answers, usage_limits=limits)
        self.saved, self.paused = result.all_messages_json(), result.output
        return result.output if isinstance(result.output, str) else "paused"


class LangChain(PythonAgent):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.saved = InMemorySaver()
        self.model = ChatOpenAI(model="scripted", base_url=self.world.url, api_key="none", max_retries=0)

    def build(self):
        middleware = [pawl.langchain.Guard(self.run, **self.options)] if self.run else []
        tools = [each if isinstance(each, BaseTool | dict) else langchain_tool(each) for each in self.tools]
        return create_agent(
            self.model, tools, middleware=[*self.settings.get("middleware", ()), *middleware], checkpointer=self.saved
        )

    async def invoke(self, given, config):
        return await self.build().ainvoke(given, config)

    async def turn(self, text):
        given = (
            Command(resume={each.id: self.answer for each in self.paused})
            if text is None
            else {"messages": [("user", text)]}
        )
        state = await self.invoke(given, {"configurable": {"thread_id": "1"}})
        self.paused = state.get("__interrupt__")
        return "paused" if self.paused else state["messages"][-1].content


class BlockingLangChain(LangChain):
    """`invoke`, which has its own threads."""

    async def invoke(self, given, config):
        self.tools[0] = langchain_tool("look", description="Look.")(lambda what: self.world.perform("look", what=what))
        return await asyncio.to_thread(self.build().invoke, given, config)


class Node:
    """A process of Node's that runs clients/typescript/test/driver.ts."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self._ids, self._futures = itertools.count(), {}
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            answer = json.loads(line)
            future = self._futures.pop(answer["id"])
            future.set_exception(RuntimeError(answer["error"])) if "error" in answer else future.set_result(
                answer["end"]
            )
        for future in self._futures.values():
            future.set_exception(RuntimeError("Node has exited"))

    def send(self, **order):
        id = next(self._ids)
        future = self._futures[id] = Future()
        print(json.dumps({"id": id, **order}), file=self.process.stdin)
        return future

    def close(self):
        self.process.kill()
        self.process.wait()


class VercelAI:
    def __init__(self, node, world, pawl_at, retry_for=30, **options):
        about = {
            "agent": uuid.uuid4().hex,
            "world": world.url,
            "pawl": pawl_at,
            "retryFor": retry_for,
            "options": options,
        }
        self._send = lambda **order: node.send(**about, **order)

    def say(self, text):
        return self._send(text=text)

    def resume(self):
        return self._send()

    def cancel(self):
        self._send(cancel=True).result()

    def close(self):
        pass
