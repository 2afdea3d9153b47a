export { Client, Run, type Snapshot, type Waiting } from "./client.js";
export { CallError, PawlError, RequestError, Unreachable } from "./errors.js";
