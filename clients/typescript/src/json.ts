export type JSONObject = Record<string, unknown>;

export function isObject(value: unknown): value is JSONObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A value that is JSON text already. */
export class Written {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/**
 * Writes JSON that holds all of a value. `JSON.stringify` would empty a Map or a Set, and write NaN as null,
 * so that a rule saw less than the tool got. What has no exact form is a TypeError, unless `lenient`.
 */
export function stringify(value: unknown, lenient = false): string {
  const write = (each: unknown) => stringify(each, lenient);
  if (value instanceof Written) return value.text;
  if (typeof value === "bigint") return value.toString();
  if (typeof value === "string") return JSON.stringify(lenient ? value.toWellFormed() : value);
  if (value === undefined || value === null) return "null";
  if (typeof value === "boolean" || Number.isFinite(value)) return JSON.stringify(value);
  if (Array.isArray(value) || value instanceof Set) return `[${[...(value as Iterable<unknown>)].map(write).join()}]`;
  if (isObject(value)) {
    if (typeof value.toJSON === "function") return write((value.toJSON as () => unknown)());
    const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
    const members = entries.filter(([, each]) => each !== undefined);
    return `{${members.map(([name, each]) => `${write(String(name))}:${write(each)}`).join()}}`;
  }
  if (lenient) return "null";
  throw new TypeError(`this ${typeof value} has no exact form in JSON`);
}
