"""Records one conversation with each framework, on a scripted model, into the folder given.

The user says "refund A". The agent looks up the order A, then B, which fails, and says "done".
Beside the frameworks, it needs opentelemetry-sdk and opentelemetry-exporter-otlp-proto-common.
"""

import asyncio
import json
import sys
from pathlib import Path

out = Path(sys.argv[1])
SCRIPT = [("c1", "A"), ("c2", "B")]


def save(name, *records):
    (out / name).write_text("".join(json.dumps(r, default=str) + "\n" for r in records))


def look(id: str) -> dict:
    """Look up."""
    if id == "B":
        raise ValueError("no such order")
    return {"total": 5}


def openai_agents():
    import agents
    import httpx2 as httpx
    import openai

    log = []

    def serve(request):
        n = len(log)
        item = {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": "done", "annotations": []}],
        }
        if n < len(SCRIPT):
            item = {
                "type": "function_call",
                "call_id": SCRIPT[n][0],
                "name": "look",
                "arguments": json.dumps({"id": SCRIPT[n][1]}),
            }
        response = {
            "id": f"resp_{n}",
            "object": "response",
            "created_at": 0,
            "model": "scripted",
            "output": [item],
        }
        log.append({"request": json.loads(request.content), "response": response})
        return httpx.Response(200, json=response)

    agents.set_tracing_disabled(True)
    client = openai.AsyncOpenAI(
        api_key="none",
        base_url="http://127.0.0.1",
        http_client=httpx.AsyncClient(transport=httpx.MockTransport(serve)),
    )
    agent = agents.Agent(
        name="shop",
        model=agents.OpenAIResponsesModel("scripted", client),
        tools=[agents.function_tool(look)],
    )
    save(
        "openai-agents.jsonl",
        asyncio.run(agents.Runner.run(agent, "refund A")).to_input_list(),
    )
    save("responses-log.jsonl", *log)
    log.clear()
    asyncio.run(agents.Runner.run(agent, "refund A", auto_previous_response_id=True))
    save("responses-chained.jsonl", *log)


def pydantic():
    import pydantic_ai as ai
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import (
        InMemorySpanExporter,
    )
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _):
        n = len(messages) // 2
        part = (
            ai.ToolCallPart("look", json.dumps({"id": SCRIPT[n][1]}), SCRIPT[n][0])
            if n < len(SCRIPT)
            else ai.TextPart("done")
        )
        return ai.ModelResponse([part])

    def retrying(id: str) -> dict:
        try:
            return look(id)
        except ValueError as e:
            raise ai.ModelRetry(str(e)) from None

    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    traced = Instrumentation(
        settings=ai.InstrumentationSettings(tracer_provider=provider)
    )
    agent = ai.Agent(
        FunctionModel(model),
        tools=[ai.Tool(retrying, name="look")],
        capabilities=[traced],
    )
    (out / "pydantic-ai.json").write_bytes(
        asyncio.run(agent.run("refund A")).all_messages_json() + b"\n"
    )
    for span in spans.get_finished_spans():
        span._events = []  # Their stack traces name files.
        span._attributes = {
            k: v for k, v in span.attributes.items() if k.startswith("gen_ai.")
        }
    save(
        "otel-spans.jsonl",
        *(json.loads(s.to_json()) for s in spans.get_finished_spans()),
    )
    save("otel-otlp.json", MessageToDict(encode_spans(spans.get_finished_spans())))


def langchain():
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, messages_to_dict
    from langchain_core.tools import StructuredTool, ToolException
    from langchain_core.tracers import LangChainTracer
    from langsmith import Client
    from langsmith._internal._serde import dumps_json

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    runs, inputs = [], {}

    class Recorder(Client):
        """Keeps what would be sent to LangSmith."""

        def create_run(self, **run):
            inputs[run["id"]] = json.loads(dumps_json(run["inputs"]))

        def update_run(self, run_id, **run):
            keep = (
                "name",
                "run_type",
                "trace_id",
                "parent_run_id",
                "start_time",
                "outputs",
                "error",
            )
            runs.append(
                json.loads(
                    dumps_json(
                        {"id": run_id, "inputs": inputs[run_id]}
                        | {k: run.get(k) for k in keep}
                    )
                )
            )

    def failing(id: str) -> dict:
        try:
            return look(id)
        except ValueError as e:
            raise ToolException(str(e)) from None

    replies = [
        AIMessage("", tool_calls=[{"id": i, "name": "look", "args": {"id": order}}])
        for i, order in SCRIPT
    ]
    tool = StructuredTool.from_function(
        failing, name="look", description="Look up.", handle_tool_error=True
    )
    agent = create_agent(Model(messages=iter([*replies, AIMessage("done")])), [tool])
    tracer = LangChainTracer(
        client=Recorder(
            api_url="http://127.0.0.1",
            api_key="none",
            auto_batch_tracing=False,
            info={},
        )
    )
    messages = agent.invoke(
        {"messages": [("user", "refund A")]}, {"callbacks": [tracer]}
    )["messages"]
    save("langchain-dict.jsonl", messages_to_dict(messages))
    save("langchain-dumpd.jsonl", dumpd({"messages": messages}))
    save("langchain-dump.jsonl", [m.model_dump() for m in messages])
    save("langsmith.jsonl", *runs)


for record in (openai_agents, pydantic, langchain):
    record()
