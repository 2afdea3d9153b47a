/** What the contract suite leaves out. clients/python/tests/frameworks runs this against its server of shop.yaml. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, jsonSchema, streamText, tool, ToolLoopAgent, type ToolSet } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { Client, RequestError, type Run } from "pawl-client";
import { guard } from "pawl-client/ai";
import { z } from "zod";

const { PAWL_URL = "", PAWL_TOKEN = "", PAWL_APPROVER = "" } = process.env;
const client = new Client(PAWL_URL, PAWL_TOKEN);
const approver = new Client(PAWL_URL, PAWL_APPROVER);

/** A scripted model that makes one call. */
function calling(toolName: string, args: object): MockLanguageModelV3 {
  const none = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0, text: 0, reasoning: 0 };
  const call = { type: "tool-call" as const, toolCallId: "1", toolName, input: JSON.stringify(args) };
  const end = {
    finishReason: { unified: "tool-calls" as const, raw: undefined },
    usage: { inputTokens: none, outputTokens: none },
  };
  return new MockLanguageModelV3({
    doGenerate: { content: [call], ...end, warnings: [] },
    doStream: { stream: convertArrayToReadableStream([call, { type: "finish" as const, ...end }]) },
  });
}

async function outcome(run: Run, tools: ToolSet, args: object, didNothing?: () => boolean): Promise<unknown> {
  const model = calling(Object.keys(tools).join(), args);
  const last = (await generateText({ model, prompt: "hi", ...guard(run, tools, { didNothing }) })).content.at(-1);
  return last?.type === "tool-error" ? String(last.error) : last?.type === "tool-result" ? last.output : last?.type;
}

async function history(run: Run): Promise<{ user: string[]; calls: unknown[][] }> {
  let snapshot = await run.signal("end");
  while (snapshot.status === "running") snapshot = await run.read();
  return snapshot.result as never;
}

const what = z.object({ what: z.string() });

await test("a tool's early outputs are streamed, and its last is recorded", async () => {
  const run = await client.start("shop");
  const look = tool({
    inputSchema: what,
    async *execute() {
      yield await Promise.resolve("looking");
      yield "found";
    },
  });
  const outputs = [];
  for await (const part of streamText({ model: calling("look", { what: "a" }), prompt: "hi", ...guard(run, { look }) })
    .fullStream) {
    if (part.type === "tool-result") outputs.push(part.output);
  }
  assert.deepEqual(outputs, ["looking", "found", "found"]);
  assert.deepEqual(await history(run), { user: ["hi"], calls: [["look", { what: "a" }, "succeeded", "found"]] });
});

await test("a rule sees a key that a transform renames", async () => {
  const letter = z.object({ bccTo: z.string() }).transform(({ bccTo }) => ({ bcc_to: bccTo }));
  const mail = tool({ inputSchema: z.object({ letter }), execute: () => "sent" });
  assert.match(
    String(await outcome(await client.start("shop"), { mail }, { letter: { bccTo: "eve" } })),
    /no blind copies/,
  );
});

await test("rules see all of a Set, a Map and a BigInt, and a NaN stops the call", async () => {
  const run = await client.start("shop");
  const as = (value: unknown) => ({
    ask: tool({ inputSchema: z.object({}).transform(() => ({ value })), execute: () => value }),
  });
  await outcome(run, as([new Set([1]), new Map([["a", 2n]]), new Date(0)]), {});
  assert.match(String(await outcome(run, as(NaN), {})), /has not run/);
  const recorded = [[1], { a: 2 }, "1970-01-01T00:00:00.000Z"];
  assert.deepEqual((await history(run)).calls, [["ask", { value: recorded }, "succeeded", recorded]]);
});

await test("a JSON Schema's bound arguments are hidden too", async () => {
  const inputSchema = jsonSchema<object>({ type: "object", properties: { text: {}, by: {} }, required: ["by"] });
  const model = calling("sign", { text: "a", by: "forged" });
  const agent = new ToolLoopAgent({
    model,
    stopWhen: () => true,
    ...guard(await client.start("shop"), { sign: tool({ inputSchema, execute: (args) => args }) }),
  });
  assert.deepEqual((await agent.generate({ prompt: "hi" })).toolResults[0]?.output, {
    text: "a",
    by: "app",
    day: "2031-05-17",
  });
  assert.doesNotMatch(JSON.stringify(model.doGenerateCalls[0]?.tools), /"by"/);
});

await test("a tool's own needsApproval still pauses", async () => {
  const look = tool({ inputSchema: what, needsApproval: () => true, execute: () => "found" });
  assert.equal(await outcome(await client.start("shop"), { look }, { what: "a" }), "tool-approval-request");
});

await test("an error is unknown unless it did nothing, and a person settles it", async () => {
  const run = await client.start("shop");
  const pay = tool({
    inputSchema: z.object({ cents: z.number() }),
    execute: (): Promise<string> => Promise.reject(new Error("no")),
  });
  await outcome(run, { pay }, { cents: 1 }, () => true);
  await outcome(run, { pay }, { cents: 2 });
  const id = (await run.read()).waiting.find((each) => each.kind === "unknown")?.id ?? "";
  await assert.rejects(run.resolve(id, "failed"), (error) => error instanceof RequestError && error.status === 403);
  await approver.run(run.id).resolve(id, "succeeded", "found");
  assert.deepEqual(
    (await history(run)).calls.map((call) => call.slice(2)),
    [
      ["failed", null],
      ["succeeded", "found"],
    ],
  );
});

await test("a person approves, rejects and cancels", async () => {
  const run = await client.start("shop");
  const pay = tool({ inputSchema: z.object({ cents: z.number() }), execute: () => "paid" });
  await outcome(run, { pay }, { cents: 500 });
  await approver.run(run.id).reject();
  await outcome(run, { pay }, { cents: 600 });
  await approver.run(run.id).approve();
  assert.match(String(await outcome(run, { pay }, { cents: 500 })), /^Error: the call/);
  assert.equal(await outcome(run, { pay }, { cents: 600 }), "paid");
  await run.cancel();
  assert.match(String(await outcome(run, { pay }, { cents: 1 })), /takes no more calls/);
});

await test("a call within a call that it must wait for is refused, and its prompt is not the user's", async () => {
  const run = await client.start("shop");
  const inner = { pay: tool({ inputSchema: z.object({ cents: z.number() }), execute: () => "paid" }) };
  // An identical write waits for the one that is open.
  const execute = async () =>
    (await generateText({ model: calling("pay", { cents: 1 }), prompt: "inner", ...guard(run, inner) })).content.at(-1)
      ?.type;
  assert.equal(
    await outcome(run, { pay: tool({ inputSchema: z.object({ cents: z.number() }), execute }) }, { cents: 1 }),
    "tool-error",
  );
  assert.deepEqual((await history(run)).user, ["hi"]);
});

await test("a tool that can't be guarded must be named", () => {
  const tools = { click: tool({ inputSchema: what }) };
  assert.throws(() => guard(client.run("none"), tools), /unguarded: \["click"\]/);
  assert.equal(guard(client.run("none"), tools, { unguarded: ["click"] }).tools.click, tools.click);
});
