"""The time that each adapter adds to a call. On Linux, run `pytest -q -s tests/frameworks/bench_adapters.py`."""

import os
import statistics
import time

from . import drivers
from .test_contract import LIMIT, framework  # noqa: F401

CALLS, TURNS = 10, 9


def test_added_time(start, world, server, request):
    pids = [os.getpid(), server.process.pid]
    if request.getfixturevalue("framework") is drivers.VercelAI:
        pids.append(request.getfixturevalue("node").process.pid)

    def clocks():
        # This is Linux's id for the CPU clock of another process.
        return time.perf_counter(), sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)

    def turn(guarded, calls):
        agent, _ = start(guarded=guarded)
        world.script(*([("pay", {"cents": 1 + i})] for i in range(calls)))
        before = clocks()
        assert agent.say("pay").result(LIMIT) == "done"
        return [1000 * (now - then) for now, then in zip(clocks(), before, strict=True)]

    def per_call(guarded):
        """Give wall and CPU milliseconds, less what a turn costs with no call."""
        return [(full - empty) / CALLS for full, empty in zip(turn(guarded, CALLS), turn(guarded, 0), strict=True)]

    rows = [per_call(False) + per_call(True) for _ in range(1 + TURNS)][1:]
    assert len(world.performed) == 2 * CALLS * (1 + TURNS)
    wall, cpu, guarded_wall, guarded_cpu = map(statistics.median, zip(*rows, strict=True))
    print(
        f"\n{request.node.callspec.id:18} CPU: {cpu:.1f} ms alone, {guarded_cpu - cpu:.1f} added, "
        f"{guarded_cpu / cpu:.2f} times. Wall: {wall:.1f} ms alone, {guarded_wall - wall:.1f} added"
    )
