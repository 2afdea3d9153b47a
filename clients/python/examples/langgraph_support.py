"""A guarded LangChain agent, which is a graph of LangGraph's. Run it with `python langgraph_support.py`."""

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from orders import MACHINE, PROMPT, SCRIPT, get_order, refund

import pawl
from pawl.langchain import Guard


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


replies = [
    AIMessage("", tool_calls=[{"id": str(i), "name": name, "args": args}]) for i, (name, args) in enumerate(SCRIPT)
]
model = ScriptedModel(messages=iter([*replies, AIMessage("Done.")]))

with pawl.Client.local(MACHINE) as client:
    run = client.start("support")
    agent = create_agent(model, [get_order, refund], middleware=[Guard(run)])
    state = agent.invoke({"messages": [("user", PROMPT)]})
    run.signal("end")

for message in state["messages"]:
    if message.type == "tool":
        print(message.content)
