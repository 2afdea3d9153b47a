import { randomUUID } from "node:crypto";

import type { JSONObject } from "./json.js";
import { Wire } from "./wire.js";

/** One thing that a run waits for, such as an `approval` or an `unknown` call. */
export interface Waiting {
  id: string;
  kind: string;
  tool: string;
  args: JSONObject;
  reason?: string;
}

/** How a run stands. */
export interface Snapshot {
  run: string;
  status: "running" | "waiting" | "succeeded" | "failed" | "cancelled";
  state: string;
  result: unknown;
  waiting: Waiting[];
}

/** A pawl server. */
export class Client {
  readonly #wire: Wire;

  /** While the server is away or busy, requests are retried for `retryFor` seconds. */
  constructor(url: string, token: string, { retryFor = 30 }: { retryFor?: number } = {}) {
    this.#wire = new Wire(url, token, retryFor);
  }

  /** Starts a run of the machine with this name. The same `id` and input again give the same run. */
  async start(machine: string, options: { input?: unknown; id?: string; subject?: string } = {}): Promise<Run> {
    const started = await this.#wire.json<Snapshot>("runs", { machine, ...options, id: options.id ?? randomUUID() });
    return this.run(started.run);
  }

  /** Gives a run that exists. This makes no request. */
  run(id: string): Run {
    return new Run(this.#wire, id);
  }
}

/** A run on the server. Get one from `Client.start` or `Client.run`. */
export class Run {
  readonly id: string;
  /** For the adapters. */
  readonly wire: Wire;
  /** For the adapters. */
  readonly path: string;

  constructor(wire: Wire, id: string) {
    this.id = id;
    this.wire = wire;
    this.path = `runs/${encodeURIComponent(id)}`;
  }

  /** Says how the run stands now. */
  read(): Promise<Snapshot> {
    return this.wire.json(this.path);
  }

  /** Sends a signal that the machine declares. Signals with one `id` count once. */
  signal(name: string, payload?: unknown, id: string = randomUUID()): Promise<Snapshot> {
    return this.wire.json(`${this.path}/signal`, { name, payload, id });
  }

  /** Approves the request `id`, or the only one. `args` corrects the call, and holds its whole arguments. */
  approve(id?: string, note?: string, args?: JSONObject): Promise<Snapshot> {
    return this.#decide("approve", { id, note, args });
  }

  /** Rejects the request `id`, or the only one. */
  reject(id?: string, note?: string): Promise<Snapshot> {
    return this.#decide("reject", { id, note });
  }

  /** Says whether the unknown call `id` took effect. */
  resolve(id: string, outcome: "succeeded" | "failed", result?: unknown): Promise<Snapshot> {
    return this.#decide("resolve", { id, outcome, result });
  }

  /** Has the run start nothing new, and end once its writes have settled. */
  cancel(note?: string): Promise<Snapshot> {
    return this.#decide("cancel", { note });
  }

  // Sent again, a decision could fall on whatever waits next.
  #decide(route: string, fields: JSONObject): Promise<Snapshot> {
    return this.wire.json(`${this.path}/${route}`, fields, { retry: false });
  }
}
