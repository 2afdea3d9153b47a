/** The Vercel AI SDK's part in the contract suite, which is in clients/python/tests/frameworks. It takes orders as lines of JSON. */

import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, tool, type ModelMessage } from "ai";
import { Client } from "pawl-client";
import { guard, type Options } from "pawl-client/ai";
import { z } from "zod";

interface Order {
  id: number;
  agent: string;
  world: string;
  pawl: [url: string, token: string, run: string] | null;
  retryFor: number;
  options: Options;
  text?: string;
  cancel?: boolean;
}

function toolsOf(world: string) {
  async function perform(name: string, args: object): Promise<unknown> {
    const response = await fetch(`${world}/tool`, { method: "POST", body: JSON.stringify({ tool: name, args }) });
    const { result, error } = (await response.json()) as { result?: unknown; error?: string };
    if (error) throw new Error(error);
    return result;
  }
  const letter = z.object({
    to: z.string(),
    bccTo: z.string().default(""),
    copies: z.coerce.number().transform((copies) => copies + 1),
    ref: z
      .string()
      .optional()
      .transform((ref) => ref ?? randomUUID()),
  });
  return {
    look: tool({ inputSchema: z.object({ what: z.string() }), execute: (args) => perform("look", args) }),
    ping: tool({ inputSchema: z.object({}), execute: () => perform("ping", {}) }),
    pay: tool({
      inputSchema: z.object({
        cents: z.coerce.number(),
        currency: z.string().default("EUR"),
        memo: z.string().optional(),
      }),
      execute: (args) => perform("pay", args),
    }),
    mail: tool({
      inputSchema: z.object({ letter, replyTo: z.string().default("me") }),
      execute: (args) => perform("mail", args),
    }),
    sign: tool({
      inputSchema: z.object({ text: z.string(), by: z.string(), day: z.iso.date().transform((day) => new Date(day)) }),
      execute: ({ text, by, day }) => perform("sign", { text, by, year: day.getUTCFullYear() }),
    }),
  };
}

const saved = new Map<string, { messages: string; paused: string[] }>();
const turns = new Map<string, AbortController>();

async function obey({ agent, world, pawl, retryFor, options, text, cancel }: Order): Promise<string> {
  if (cancel) {
    turns.get(agent)?.abort();
    return "cancelled";
  }
  const before = saved.get(agent) ?? { messages: "[]", paused: [] };
  const messages = JSON.parse(before.messages) as ModelMessage[];
  const approvals = before.paused.map((approvalId) => ({
    type: "tool-approval-response" as const,
    approvalId,
    approved: true,
  }));
  messages.push(text === undefined ? { role: "tool", content: approvals } : { role: "user", content: text });
  const turn = new AbortController();
  turns.set(agent, turn);
  const tools = toolsOf(world);
  const result = await generateText({
    model: createOpenAICompatible({ name: "scripted", baseURL: world })("scripted"),
    messages,
    stopWhen: stepCountIs(1000),
    abortSignal: turn.signal,
    ...(pawl ? guard(new Client(pawl[0], pawl[1], { retryFor }).run(pawl[2]), tools, options) : { tools }),
  });
  const paused = result.content.flatMap((part) => (part.type === "tool-approval-request" ? part.approvalId : []));
  saved.set(agent, { messages: JSON.stringify([...messages, ...result.response.messages]), paused });
  return paused.length > 0 ? "paused" : result.text;
}

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line) as Order;
  const answer = (fields: object) => {
    console.log(JSON.stringify({ id: order.id, ...fields }));
  };
  obey(order).then(
    (end) => {
      answer({ end });
    },
    (error: unknown) => {
      answer({ error: String(error) });
    },
  );
}
