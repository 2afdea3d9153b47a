"""Makes the runs as threads of a LangGraph graph. Package trial describes the argument and the output."""

import json
import operator
import platform
import sqlite3
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph


def extend(replies: list[str], writes: Sequence[list[str]]) -> list[str]:
    return replies + [reply for write in writes for reply in write]


class WholeList(TypedDict):
    """Each checkpoint holds the list."""

    replies: Annotated[list[str], operator.add]


class Deltas(TypedDict):
    """Checkpoints hold only what was added."""

    replies: Annotated[list[str], DeltaChannel(extend)]


def build(schema: type[Any], replies: list[str], saver: SqliteSaver) -> CompiledStateGraph[Any]:
    """Gives a chain of nodes, which spares each step a conditional edge."""
    graph, previous = StateGraph(schema), START
    for number, reply in enumerate(replies):
        name = f"step{number}"
        graph.add_node(name, lambda _, reply=reply: {"replies": [reply]})
        graph.add_edge(previous, name)
        previous = name
    graph.add_edge(previous, END)
    return graph.compile(checkpointer=saver)


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        sys.exit(f"{what} gives {got!r}, not {want!r}")


def main() -> None:
    spec = json.loads(sys.argv[1])
    replies = spec["replies"]
    db = sqlite3.connect("langgraph.db", check_same_thread=False)
    saver = SqliteSaver(db)
    saver.setup()
    db.execute("PRAGMA synchronous = FULL")
    graph = build({"channel=list": WholeList, "channel=delta": Deltas}[spec["setting"]], replies, saver)
    threads: list[RunnableConfig] = [
        {"configurable": {"thread_id": str(n)}, "recursion_limit": len(replies) + 2} for n in range(spec["runs"])
    ]

    def run(thread: RunnableConfig) -> None:
        expect("a run", graph.invoke({"replies": []}, thread, durability="sync")["replies"], replies)

    with ThreadPoolExecutor(spec["at_once"]) as pool:
        start = time.perf_counter()
        list(pool.map(run, threads))
        seconds = time.perf_counter() - start

    for query, want in {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2}.items():
        expect(query, db.execute(query).fetchone()[0], want)
    for thread in threads:
        state = graph.get_state(thread)
        expect("a stored run", (state.values["replies"], state.next), (replies, ()))
    # A thread has two checkpoints before its first node.
    steps = db.execute("SELECT count(*) FROM checkpoints").fetchone()[0] - 2 * len(threads)
    db.close()
    versions = (
        f"LangGraph {version('langgraph')} with langgraph-checkpoint-sqlite {version('langgraph-checkpoint-sqlite')}"
        f" on Python {platform.python_version()} and SQLite {sqlite3.sqlite_version}"
    )
    print(json.dumps({"seconds": seconds, "steps": steps, "version": versions}))


if __name__ == "__main__":
    main()
