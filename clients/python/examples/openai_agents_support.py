"""A guarded agent of the OpenAI Agents SDK. Run it with `python openai_agents_support.py`."""

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from orders import MACHINE, PROMPT, SCRIPT, get_order, refund

import pawl
from pawl.openai_agents import guard

replies = [[function_call(name, args, call_id=str(i))] for i, (name, args) in enumerate(SCRIPT)]
model = ScriptedModel([*replies, [assistant_message("Done.")]])
agent = Agent(name="support", model=model, tools=[function_tool(get_order), function_tool(refund)])

with pawl.Client.local(MACHINE) as client:
    run = client.start("support")
    result = Runner.run_sync(guard(agent, run), PROMPT, run_config=RunConfig(tracing_disabled=True))
    run.signal("end")

for item in result.new_items:
    if item.type == "tool_call_output_item":
        print(item.output)
