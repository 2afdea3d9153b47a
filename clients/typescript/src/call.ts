import { randomUUID } from "node:crypto";

import { CallError, RequestError } from "./errors.js";
import { stringify, Written, type JSONObject } from "./json.js";
import { LONG_POLL, type RequestOptions, type Wire } from "./wire.js";

const MAX_ERROR_CHARS = 2000;
const NESTED_SECONDS = 1;

interface Answer {
  stage: "queued" | "approval" | "perform" | "running" | "unknown" | "done";
  bound?: JSONObject;
  held?: string;
  outcome?: string;
  result?: unknown;
  told?: string;
}

/** One call: propose, wait, perform, report. Every decision is the server's. */
export class Call {
  /** The server's latest word on it. */
  answer: Answer = { stage: "queued" };
  readonly #wire: Wire;
  readonly #path: string;
  readonly #proposal: JSONObject;
  readonly #key = randomUUID();
  #hold?: Response;

  constructor(wire: Wire, path: string, tool: string, args: unknown) {
    this.#wire = wire;
    this.#path = path;
    this.#proposal = { tool, args };
  }

  /** Asks people if the call needs them, and says whether it does. This starts nothing. */
  async ask(): Promise<boolean> {
    await this.#post("propose", { ...this.#proposal, ask_only: true, wait: LONG_POLL }, { retry: false });
    return this.answer.stage === "approval";
  }

  /**
   * Waits until the call may be performed, and gives true; the caller must then report. It gives false if
   * there is nothing to perform, and `verdict` says why. With `pause`, it does not wait for an approver or an operator.
   * One that is `nested` in another call of the run hardly waits for its turn, which may never come.
   */
  async begin({ pause, nested, signal }: { pause: boolean; nested: boolean; signal?: AbortSignal }): Promise<boolean> {
    try {
      await this.#propose(signal, 0); // The server would keep a held call's answer back.
      while (this.#awaitsPerson() ? !pause : ["queued", "running"].includes(this.answer.stage)) {
        const mayDeadlock = nested && this.#awaitsCalls();
        await this.#propose(signal, mayDeadlock ? NESTED_SECONDS : LONG_POLL);
        if (mayDeadlock && this.#awaitsCalls()) {
          throw new CallError("the call has not run, as it would have to wait for the call that it is part of");
        }
      }
      if (this.answer.stage !== "perform") return false;
      // The loss of this request tells the server that the process has died.
      this.#hold = await this.#wire.open(`${this.#path}/hold`, { key: this.#key }, { signal });
      signal?.throwIfAborted();
      return true;
    } catch (error) {
      // This also covers a call that the server let go ahead, in an answer that never came.
      if (this.answer.stage !== "running") await this.#postLast("withdraw", {}, { retry: false });
      throw error;
    }
  }

  /** Records a result, or throws a CallError if the machine does not take it. */
  async succeeded(result: unknown): Promise<void> {
    try {
      await this.#reportResult(result);
      while (this.answer.stage === "running") await this.#propose(); // reconcile is being asked
    } catch (cause) {
      throw new CallError("the call was made, but its result could not be recorded; do not make it again", { cause });
    } finally {
      await this.#release();
    }
    this.verdict();
  }

  /** Records that the call threw. `failed` says that it did nothing, and `unknown` that it was cut off. */
  async threw(error: unknown, outcome: "failed" | "error" | "unknown"): Promise<void> {
    await this.#postLast("report", { outcome, error: describe(error) }, { retry: outcome !== "unknown" });
  }

  /** Gives the recorded result, or throws a CallError. */
  verdict(): unknown {
    if (this.answer.outcome === "succeeded") return this.answer.result;
    const why = this.answer.held ?? "it waits for a person's approval";
    throw new CallError(this.answer.told ?? `the call has not run, as ${why}; make it again later`);
  }

  #awaitsPerson(): boolean {
    return this.answer.stage === "approval" || Boolean(this.answer.held);
  }

  #awaitsCalls(): boolean {
    return this.answer.stage === "queued" && !this.answer.held;
  }

  async #reportResult(result: unknown): Promise<void> {
    try {
      await this.#post("report", { outcome: "succeeded", result: new Written(stringify(result, true)) });
    } catch (error) {
      // A result that holds itself overflows the stack.
      if (!(error instanceof RangeError || (error instanceof RequestError && [400, 413].includes(error.status))))
        throw error;
      await this.#post("report", {
        outcome: "succeeded",
        error: describe(`its result can't be recorded: ${error.message}`),
      });
    }
  }

  #propose(signal?: AbortSignal, wait = LONG_POLL): Promise<void> {
    return this.#post("propose", { ...this.#proposal, seen: this.answer.stage, wait }, { signal });
  }

  async #post(route: string, fields: JSONObject, options?: RequestOptions): Promise<void> {
    this.answer = await this.#wire.json<Answer>(`${this.#path}/${route}`, { key: this.#key, ...fields }, options);
  }

  // The caller needs its own error more. Without this word, the server assumes the worst.
  async #postLast(route: string, fields: JSONObject, options: RequestOptions): Promise<void> {
    await this.#post(route, fields, options).catch(() => undefined);
    await this.#release();
  }

  async #release(): Promise<void> {
    await this.#hold?.body?.cancel().catch(() => undefined);
  }
}

function describe(error: unknown): string {
  const text =
    error instanceof Error || typeof error === "string" ? String(error) : "something that is no Error was thrown";
  return text.slice(0, MAX_ERROR_CHARS).toWellFormed();
}
