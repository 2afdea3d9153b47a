/** The base of all that the client throws. */
export class PawlError extends Error {}

/** The server could not be reached. A request may still have got through. */
export class Unreachable extends PawlError {}

/** The server answered a request with an error. `status` is HTTP's. */
export class RequestError extends PawlError {
  readonly status: number;

  constructor(detail: string, status: number) {
    super(detail);
    this.status = status;
  }
}

/** A call has no result. The message is all that a model may be told. */
export class CallError extends PawlError {}
