import { AsyncLocalStorage } from "node:async_hooks";
import { isDeepStrictEqual } from "node:util";

import { Call } from "./call.js";
import type { Run } from "./client.js";
import { CallError, RequestError, Unreachable } from "./errors.js";
import type { JSONObject } from "./json.js";
import type { RequestOptions } from "./wire.js";

export interface Options {
  /** Whether a call that needs a person pauses the agent, which is the default. Otherwise it waits where it is. */
  pause?: boolean;
  /** Whether the user's messages become `signals.user`, which is the default. */
  user?: boolean;
  /** Whether what a tool threw means that it had no effect. */
  didNothing?: (error: unknown) => boolean;
  /** The tools that go round the gate. */
  unguarded?: string[];
}

interface Offer {
  tools: { name: string; external: boolean }[];
  bound?: Record<string, string[]>;
  signals?: string[];
}

// The run within whose call this code runs.
const withinCall = new AsyncLocalStorage<string>();

/** One run, as an agent's tools meet it. Whatever goes wrong here, no tool runs that the run has not let through. */
export class Gate {
  readonly #run: Run;
  readonly #options: Options;
  #offer?: Offer;
  #firstRefresh?: Promise<void>;
  #sendsUser: boolean;
  #said: string[] = [];
  #sent: string[] = [];

  constructor(run: Run, options: Options) {
    this.#run = run;
    this.#options = options;
    this.#sendsUser = options.user ?? true;
  }

  /** Names the arguments that the machine sets, if the server has been reached. */
  async bound(tool: string): Promise<string[]> {
    await (this.#firstRefresh ?? this.refresh());
    return this.#offer?.bound?.[tool] ?? [];
  }

  /** Notes the user's messages. What prompts an agent within a tool is a model's writing. */
  hear(messages: string[]): void {
    const said = messages.filter(Boolean).map((text) => text.toWellFormed());
    if (said.length > 0 && !withinCall.getStore()) this.#said = said;
  }

  /** Brings the run and the gate up to date if the server answers at once. If not, the next call does. */
  refresh(): Promise<void> {
    const refreshed = this.#catchUp({ retry: false }).catch(() => undefined);
    this.#firstRefresh ??= refreshed;
    return refreshed;
  }

  async #catchUp(options: RequestOptions): Promise<void> {
    const { wire, path, id } = this.#run;
    this.#offer ??= await wire.json<Offer>(`${path}/tools`, undefined, options);
    const said = this.#said;
    if (!this.#sendsUser || !this.#offer.signals?.includes("user") || isDeepStrictEqual(said, this.#sent)) return;
    try {
      await wire.json(`${path}/conversation`, { user: said }, options);
    } catch (error) {
      if (!(error instanceof RequestError && error.status === 403)) throw error;
      console.warn(`pawl: signals.user stays empty in the run ${id}: ${error.message}. Pass user: false to say so`);
      this.#sendsUser = false;
    }
    this.#sent = said;
  }

  /** Asks people if a call needs them, and says whether it does. */
  async asks(tool: string, args: unknown): Promise<boolean> {
    try {
      await this.#catchUp({ retry: false });
      return await new Call(this.#run.wire, this.#run.path, tool, args).ask();
    } catch {
      return false; // `make` meets the same fault, and tells the model.
    }
  }

  /**
   * Makes a call, and yields what `perform` yields, of which the last is the result. It throws the tool's own
   * error, or a CallError. `perform` gets the values that the machine bound.
   */
  async *make(
    tool: string,
    args: unknown,
    perform: (bound: JSONObject) => AsyncGenerator<unknown, void>,
    signal?: AbortSignal,
  ): AsyncGenerator<unknown, void> {
    const call = new Call(this.#run.wire, this.#run.path, tool, args);
    if (!(await this.#begin(call, tool, signal))) {
      yield call.verdict();
      return;
    }
    const work = perform(call.answer.bound ?? {});
    const next = () => withinCall.run(this.#run.id, () => work.next());
    let result: unknown;
    let ending = () => call.threw("the agent stopped reading the tool's output", "unknown");
    try {
      for (let step = await next(); !step.done; step = await next()) {
        result = step.value;
        yield result;
      }
      ending = () => call.succeeded(result);
    } catch (error) {
      const didNothing = error instanceof NotPerformed || this.#options.didNothing?.(error);
      ending = () => call.threw(error, didNothing ? "failed" : signal?.aborted ? "unknown" : "error");
      throw error;
    } finally {
      await work.return().finally(ending);
    }
  }

  async #begin(call: Call, tool: string, signal?: AbortSignal): Promise<boolean> {
    let proposed = false;
    try {
      await this.#catchUp({ signal });
      proposed = true;
      return await call.begin({
        pause: this.#options.pause ?? true,
        nested: withinCall.getStore() === this.#run.id,
        signal,
      });
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof CallError) throw cause;
      console.error(
        `pawl: the call of ${tool} in the run ${this.#run.id} could not be put to the gate: ${String(cause)}`,
      );
      // The model is not given the error's own words, which may hold an address.
      const pawlsOwn = this.#offer?.tools.some((each) => each.name === tool && !each.external);
      if (proposed && (pawlsOwn || call.answer.stage === "running")) {
        throw new CallError("the call may have taken effect: pawl, which performs it, did not answer", { cause });
      }
      const fault = cause instanceof Unreachable ? "can't be reached" : "could not check it";
      throw new CallError(`the call has not run, as pawl, which must allow it, ${fault}`, { cause });
    }
  }
}

/** A call that the gate let through could not be started. */
export class NotPerformed extends CallError {}
