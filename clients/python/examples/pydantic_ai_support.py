"""A guarded Pydantic AI agent. Run it with `python pydantic_ai_support.py`."""

from orders import MACHINE, PROMPT, SCRIPT, get_order, refund
from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

import pawl
from pawl.pydantic_ai import Guard

replies = iter([*(ToolCallPart(name, args) for name, args in SCRIPT), TextPart("Done.")])
model = FunctionModel(lambda *_: ModelResponse([next(replies)]))
agent = Agent(model, tools=[get_order, refund], output_type=[str, DeferredToolRequests])

with pawl.Client.local(MACHINE) as client:
    run = client.start("support")
    result = agent.run_sync(PROMPT, capabilities=[Guard(run)])
    run.signal("end")

for message in result.all_messages():
    for part in message.parts:
        if isinstance(part, ToolReturnPart):
            print(part.content)
