import { setTimeout as sleep } from "node:timers/promises";

import { RequestError, Unreachable } from "./errors.js";
import { isObject, stringify, type JSONObject } from "./json.js";

/** The longest that the server is asked to hold an answer back, in seconds. */
export const LONG_POLL = 20;

export interface RequestOptions {
  /** Whether to send the request again while the server is away or busy. It must be safe to repeat. */
  retry?: boolean;
  signal?: AbortSignal;
}

/** The requests to one server. */
export class Wire {
  readonly #url: string;
  readonly #token: string;
  readonly #retryFor: number;

  constructor(url: string, token: string, retryFor: number) {
    this.#url = url.replace(/\/+$/, "").replace(/\/api\/v1$/, "");
    this.#token = token.trim();
    this.#retryFor = retryFor;
    if (!/^https?:\/\//i.test(url)) throw new TypeError("url is such as http://127.0.0.1:8470");
    if (!/^[!-~]+$/.test(this.#token)) throw new TypeError("token is one that `pawl token create` printed");
  }

  /** GETs a path, or POSTs a body, and gives the answer's JSON. */
  json<T>(path: string, body?: JSONObject, options?: RequestOptions): Promise<T> {
    return this.#send(path, body, options, (response) => response.json() as Promise<T>);
  }

  /** POSTs a body, and leaves the answer open. */
  open(path: string, body: JSONObject, options?: RequestOptions): Promise<Response> {
    return this.#send(path, body, options, (response) => Promise.resolve(response));
  }

  async #send<T>(
    path: string,
    fields: JSONObject | undefined,
    { retry = true, signal }: RequestOptions = {},
    read: (response: Response) => Promise<T>,
  ): Promise<T> {
    const request = {
      method: fields ? "POST" : "GET",
      body: fields && stringify(fields),
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${this.#token}` },
    };
    let deadline: number | undefined;
    for (let pause = 20; ; pause = Math.min(2 * pause, 1000)) {
      signal?.throwIfAborted();
      // Neither the caller's signal nor the time limit may close an answer that is left open.
      const attempt = new AbortController();
      const abort = () => {
        attempt.abort();
      };
      const limit = setTimeout(abort, 2000 * LONG_POLL);
      signal?.addEventListener("abort", abort);
      let failure: Error;
      try {
        const response = await fetch(`${this.#url}/api/v1/${path}`, { ...request, signal: attempt.signal });
        if (response.ok) return await read(response);
        failure = await problem(response);
      } catch (cause) {
        signal?.throwIfAborted();
        failure = new Unreachable(`no answer from pawl at ${this.#url}`, { cause });
      } finally {
        clearTimeout(limit);
        signal?.removeEventListener("abort", abort);
      }
      deadline ??= performance.now() + 1000 * this.#retryFor;
      const lasting = failure instanceof RequestError && failure.status < 500 && failure.status !== 429;
      if (lasting || !retry || performance.now() >= deadline) throw failure;
      await sleep(pause * (0.5 + Math.random() / 2), undefined, { signal });
    }
  }
}

async function problem(response: Response): Promise<RequestError> {
  const body: unknown = await response.json().catch(() => undefined);
  const detail = isObject(body) && typeof body.detail === "string" ? body.detail : `HTTP ${String(response.status)}`;
  return new RequestError(detail, response.status);
}
