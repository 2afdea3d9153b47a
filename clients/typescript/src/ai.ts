/** Puts the tools of a Vercel AI SDK agent behind the gate: `generateText({ model, prompt, ...guard(run, tools) })`. */

import type { ModelMessage, Tool, ToolExecutionOptions, ToolSet } from "ai";

import type { Run } from "./client.js";
import { Gate, type Options } from "./gate.js";
import { Parameters } from "./parameters.js";

export type { Options };

/** Settings for `generateText`, `streamText` or a `ToolLoopAgent`. */
export interface Guarded<Tools> {
  tools: Tools;
  /** Sends the user's messages. If you replace it with your own, they are still sent before each call. */
  prepareStep: (step: { messages: ModelMessage[] }) => Promise<undefined>;
}

/** Copies tools, with each one guarded. The tools themselves are not changed. */
export function guard<Tools extends ToolSet>(run: Run, tools: Tools, options: Options = {}): Guarded<Tools> {
  const gate = new Gate(run, options);
  const guarded = Object.entries(tools).map(([name, tool]) => [
    name,
    options.unguarded?.includes(name)
      ? tool
      : guardTool(gate, name, tool as Tool<unknown, unknown>, options.pause ?? true),
  ]);
  return {
    tools: Object.fromEntries(guarded) as Tools,
    prepareStep: async ({ messages }) => {
      gate.hear(userTexts(messages));
      await gate.refresh();
    },
  };
}

function guardTool(gate: Gate, name: string, tool: Tool<unknown, unknown>, pause: boolean): Tool<unknown, unknown> {
  const { execute, needsApproval } = tool;
  if (!execute) {
    throw new TypeError(
      `pawl can't guard the tool ${name}, which has no execute; to let it go round the gate, pass unguarded: ["${name}"]`,
    );
  }
  const parameters = new Parameters(tool.inputSchema, () => gate.bound(name));

  function read(input: unknown, options: ToolExecutionOptions): Promise<unknown> {
    gate.hear(userTexts(options.messages));
    return parameters.forGate(input, resumedRequest(options)?.inputSchemaInput);
  }

  async function* outputs(input: unknown, options: ToolExecutionOptions): AsyncGenerator<unknown, void> {
    async function* perform(bound: Record<string, unknown>): AsyncGenerator<unknown, void> {
      const output = execute?.call(tool, await parameters.forTool(input, bound), options);
      yield* isAsyncIterable(output) ? output : [output];
    }
    yield* gate.make(name, await read(input, options), perform, options.abortSignal);
  }

  async function lastOutput(input: unknown, options: ToolExecutionOptions): Promise<unknown> {
    let last: unknown;
    for await (last of outputs(input, options));
    return last;
  }

  // One pause serves both the tool's own `needsApproval` and the gate.
  async function pauses(input: unknown, options: ToolExecutionOptions): Promise<boolean> {
    // The SDK asks again as it resumes, and drops a call that no longer needs approval. The gate decides in `execute`.
    if (resumedRequest(options)) return true;
    const own = typeof needsApproval === "function" ? await needsApproval.call(tool, input, options) : needsApproval;
    return (await gate.asks(name, await read(input, options))) || own === true;
  }

  const streams = Object.prototype.toString.call(execute) === "[object AsyncGeneratorFunction]";
  return {
    ...tool,
    inputSchema: () => parameters.forModel(),
    needsApproval: pause ? pauses : needsApproval,
    execute: streams ? outputs : lastOutput,
  };
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}

function userTexts(messages: ModelMessage[]): string[] {
  return messages.flatMap(({ role, content }) => {
    if (role !== "user") return [];
    return typeof content === "string"
      ? content
      : content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  });
}

/** Gives the SDK's request to approve a call, if the last message answers it. */
function resumedRequest({ messages, toolCallId }: ToolExecutionOptions): { inputSchemaInput?: unknown } | undefined {
  const last = messages.at(-1);
  const answered =
    last?.role === "tool" ? last.content.flatMap((part) => ("approvalId" in part ? part.approvalId : [])) : [];
  return messages
    .flatMap(({ role, content }) => (role === "assistant" && typeof content !== "string" ? content : []))
    .filter((part) => part.type === "tool-approval-request")
    .find((part) => part.toolCallId === toolCallId && answered.includes(part.approvalId));
}
