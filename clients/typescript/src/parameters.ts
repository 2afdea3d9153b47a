import { asSchema, jsonSchema, type FlexibleSchema, type JSONSchema7, type Schema } from "ai";

import { NotPerformed } from "./gate.js";
import { isObject, type JSONObject } from "./json.js";

/** The part of a Zod object, of version 3 or 4, that is used here. */
interface ZodObject {
  shape: Partial<Record<string, { optional(): unknown; parseAsync(value: unknown): Promise<unknown> }>>;
  extend(shape: JSONObject): FlexibleSchema<unknown>;
  safeExtend?(shape: JSONObject): FlexibleSchema<unknown>;
}

/** A tool's parameters, which the model, the gate and the tool each see in their own way. */
export class Parameters {
  readonly #declared: Schema;
  readonly #zod?: ZodObject;
  readonly #bound: () => Promise<string[]>;
  // What the model wrote, for each value that validation made of it.
  readonly #written = new WeakMap<object, unknown>();

  constructor(declared: FlexibleSchema<unknown>, bound: () => Promise<string[]>) {
    this.#declared = asSchema(declared);
    this.#zod = "shape" in declared && "extend" in declared ? (declared as unknown as ZodObject) : undefined;
    this.#bound = bound;
  }

  /** Gives the schema for the model, which has no bound argument. */
  forModel(): Schema {
    return jsonSchema(() => this.#hidden(), { validate: (written) => this.#validate(written) });
  }

  async #hidden(): Promise<JSONSchema7> {
    const bound = await this.#bound();
    const schema = { ...(await this.#declared.jsonSchema) };
    schema.properties &&= without(schema.properties, bound);
    schema.required &&= schema.required.filter((name) => !bound.includes(name));
    return schema;
  }

  // The SDK puts the validated value in the model's history, so it must hold nothing bound.
  async #validate(written: unknown): Promise<Awaited<ReturnType<NonNullable<Schema["validate"]>>>> {
    const bound = await this.#bound();
    const unbound = (value: unknown) => (bound.length > 0 && isObject(value) ? without(value, bound) : value);
    const result = (await this.#excusing(bound).validate?.(unbound(written))) ?? { success: true, value: written };
    if (!result.success) return result;
    const value = unbound(result.value);
    if (isObject(value)) this.#written.set(value, unbound(written));
    return { success: true, value };
  }

  #excusing(bound: string[]): Schema {
    const zod = this.#zod;
    const optional = bound.flatMap((name) => (zod?.shape[name] ? [[name, zod.shape[name].optional()] as const] : []));
    if (!zod || optional.length === 0) return this.#declared;
    const shape = Object.fromEntries(optional);
    return asSchema(zod.safeExtend?.(shape) ?? zod.extend(shape));
  }

  /** Gives the input that the tool is to get. Where validation renamed keys, it also has them as the model wrote them. */
  async forGate(input: unknown, written: unknown): Promise<unknown> {
    const known = new Set(propertyNames(await this.#declared.jsonSchema));
    return withRenamed(input, (isObject(input) ? this.#written.get(input) : undefined) ?? written, known);
  }

  /** Gives the input with the arguments that the machine set, as the tool's own types. */
  async forTool(input: unknown, bound: JSONObject): Promise<unknown> {
    if (Object.keys(bound).length === 0) return input;
    const whole = { ...(input as JSONObject) };
    for (const [name, value] of Object.entries(bound)) {
      const unfit = (cause?: unknown) => {
        throw new NotPerformed(`the call has not run, as the tool can't take the ${name} that pawl set`, { cause });
      };
      if (Number.isInteger(value) && !Number.isSafeInteger(value)) unfit(); // It has lost digits.
      const field = this.#zod?.shape[name];
      whole[name] = field ? await field.parseAsync(value).catch(unfit) : value;
    }
    return whole;
  }
}

function without<T>(object: Record<string, T>, names: string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
}

function propertyNames(schema: unknown): string[] {
  if (typeof schema !== "object" || schema === null) return [];
  const own = isObject(schema) && isObject(schema.properties) ? Object.keys(schema.properties) : [];
  return [...own, ...Object.values(schema).flatMap(propertyNames)];
}

function withRenamed(value: unknown, written: unknown, known: Set<string>): unknown {
  if (Array.isArray(value) && Array.isArray(written))
    return value.map((each, i) => withRenamed(each, written[i], known));
  if (!isObject(value) || !isObject(written) || value instanceof Map || "toJSON" in value) return value;
  const renamed = Object.keys(value).some((name) => !known.has(name));
  const lost = Object.entries(written).filter(([name]) => renamed && known.has(name));
  const kept = Object.entries(value).map(([name, each]) => [name, withRenamed(each, written[name], known)] as const);
  return Object.fromEntries([...lost, ...kept]);
}
