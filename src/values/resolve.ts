import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import type { ContainerType, Field, FieldTable, KeyedType } from '../core/field-types.js';
import { UNKNOWN } from '../core/markers.js';
import { addTo, getKey, isNil, isObject, isPlainObject, type Data } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { textNow } from './computed/text.js';
import { assemble, fits, isContainer, itemKey, keyField, partPath, partsOf } from './containers.js';
import { ANY_TYPE } from './field.js';
import { jsonData } from './json.js';
import {
  generatorOf,
  type Generator,
  isOutput,
  isOwnOutput,
  RECIPE,
  type OtherOutput,
  type Output,
} from './output.js';
import { isContent, toContent, type Content } from './resource.js';
import { checkDepth, contains, isKnown } from './scan.js';
import { concrete, isReference, takesJsonText } from './untyped.js';
import { Validator } from './validate.js';
import { compute } from './computed/compute.js';

/** What a run knows about other tasks. */
export interface TaskResolver {
  /** A field of a task, or UNKNOWN. It is wrapped in `secret()` if any of it is one. */
  read(task: object, field: string): unknown;
  /** The object to put in a field that refers to this task. */
  refer(task: object): object;
  /** A task with its declared values resolved, or UNKNOWN. */
  resolved(task: object): object;
  pin(content: Content): Content;
  /** Another stack's output, with its secret parts wrapped in `secret()`. By default, UNKNOWN. */
  outputOf?(source: OtherOutput): unknown;
  /** The value that a holder has, or is given, for a generated one. By default, UNKNOWN. */
  generated?(generator: Generator, path: string): unknown;
  /** The `textSources` of the last try at the same values, all of which have been read since. */
  readonly textSources?: readonly Content[] | undefined;
}

/** The resolver for use outside a run, where every output is unknown. */
export const NO_RESOLVER: TaskResolver = {
  read: () => UNKNOWN,
  refer: (task) => task,
  resolved: () => UNKNOWN,
  pin: (content) => content.pin(),
};

/** One side of a comparison: a deep copy of the fields, with no outputs left in it. */
export interface Resolved {
  readonly values: Data;
  /**
   * The paths of `secret()` values. One in a list or set marks the whole of it, since items move.
   */
  readonly secretPaths: readonly string[];
  /** The exact positions of `secret()` values: their keys, by the container that holds them. */
  readonly secretParts: ReadonlyMap<object, readonly string[]> | undefined;
  /** Every secret value, however it was marked. */
  readonly secrets: readonly unknown[];
  /** The texts that `interpolate` made of secrets. Only parts of them are secret. */
  readonly interpolated?: readonly string[] | undefined;
  /** Each resource, with the field that holds it. */
  readonly contents: readonly (readonly [field: string, content: Content])[];
  /**
   * What each `textOf` was given, in order. A function may make a new resource each time that it
   * runs, so the next try goes by position.
   */
  readonly textSources?: readonly Content[] | undefined;
  /** The last of those, if it has yet to be read. Its text and all later ones are unknown. */
  readonly unreadText?: Content | undefined;
}

const UNTYPED: Field = { type: ANY_TYPE };

/** Resolves a declared task. Values that came from outputs are validated here. */
export function resolveExpected(table: FieldTable, task: object, tasks: TaskResolver): Resolved {
  return new Resolver(tasks, true).run(table, task, {});
}

/** The secrets of a declared task that can be told without a run. A faulty value hides no other. */
export function declaredSecrets(
  table: FieldTable,
  task: object,
): Pick<Resolved, 'secrets' | 'interpolated'> {
  return new Resolver(NO_RESOLVER, true).collect(table, task);
}

/** Resolves what `find` returned. Defaults do not apply, and undeclared properties are kept. */
export function resolveFound(table: FieldTable, found: object): Resolved {
  return new Resolver(NO_RESOLVER, false).run(
    table,
    found,
    isPlainObject(found) ? { ...found } : {},
  );
}

class Resolver implements Resolved {
  values: Data = {};
  readonly secretPaths: string[] = [];
  secretParts: Map<object, string[]> | undefined;
  readonly secrets: unknown[] = [];
  interpolated: string[] | undefined;
  readonly contents: [string, Content][] = [];
  textSources: Content[] | undefined;
  unreadText: Content | undefined;
  readonly #tasks: TaskResolver;
  readonly #declared: boolean;
  readonly #ancestors: object[] = [];
  #fieldName = '';
  #outputsSeen = 0;
  #secretsSeen = 0;
  /** Whether the value last resolved was itself a secret, rather than a holder of one. */
  #wasSecret = false;
  /** Inside a `secret()`, whose keys no path may show. */
  #hidesKeys = false;
  #ignoresFaults = false;

  constructor(tasks: TaskResolver, declared: boolean) {
    this.#tasks = tasks;
    this.#declared = declared;
  }

  run(table: FieldTable, source: object, values: Data): Resolved {
    let validator: Validator | undefined;
    for (const field of table.fields) {
      const { name } = field;
      const given = getKey(source, name);
      if (isNil(given) || isOwnOutput(given, source, name)) continue;
      const [outputs, secrets] = [this.#outputsSeen, this.#secretsSeen];
      this.#fieldName = name;
      values[name] = this.#value(field, given, joinPath('', name), undefined);
      if (this.#wasSecret) addTo((this.secretParts ??= new Map<object, string[]>()), values, name);
      if (this.#declared && this.#outputsSeen > outputs) {
        (validator ??= new Validator({
          isSecretPart: (holder, key) => this.secretParts?.get(holder)?.includes(key) === true,
        })).value(field, values[name], name, this.#secretsSeen > secrets, this.#wasSecret);
      }
    }
    if (validator?.problems.length)
      throw new TrueupError('INVALID_VALUE', validator.problems.join('\n'));
    this.values = values;
    return this;
  }

  collect(table: FieldTable, source: object): this {
    this.#ignoresFaults = true;
    for (const field of table.fields) {
      const given = getKey(source, field.name);
      try {
        if (field.secret || isObject(given)) this.#value(field, given, field.name, undefined);
      } catch {
        // A value that contains itself. The run reports it if it reaches this task.
        this.#ancestors.length = 0;
      }
    }
    return this;
  }

  /** A secret at or below `path` is marked at `markAt` if that is set, else at its own path. */
  #value(field: Field, given: unknown, path: string, markAt: string | undefined): unknown {
    let value = given;
    let secret = false;
    if (isOutput(given)) {
      const before = this.#secretsSeen;
      value = this.#evaluate(given, path);
      secret = this.#secretsSeen > before;
      if (secret) this.secretPaths.push((markAt ??= path));
    }
    const hidKeys = this.#hidesKeys;
    this.#hidesKeys ||= secret;
    value = this.#copy(field, value, path, markAt);
    this.#hidesKeys = hidKeys;
    if ((secret || field.secret) && !isNil(value)) this.secrets.push(value);
    this.#wasSecret = secret;
    return value;
  }

  #copy(field: Field, value: unknown, path: string, markAt: string | undefined): unknown {
    if (typeof value === 'string' && takesJsonText(field.type)) value = parsedIfValid(value);
    const content =
      field.type.kind === 'resource' || isContent(value) ? toContent(value) : undefined;
    if (content) {
      const pinned = this.#tasks.pin(content);
      this.contents.push([this.#fieldName, pinned]);
      return pinned;
    }
    if (!isObject(value)) return value;
    const kind = kindOf(value);
    if (kind) return kind === 'task' ? this.#tasks.refer(value) : value;
    if (isReference(value)) return value;
    let type = concrete(field.type, value);
    if (!isContainer(type)) {
      // The type treats this object as a leaf, but it may still hold outputs to resolve.
      type = concrete(ANY_TYPE, value);
      markAt ??= path;
    }
    if (!isContainer(type) || !fits(type, value)) return value;
    // A copy of an instance would lose its methods and private state, so it is made only if needed.
    const instance = field.type.kind !== 'object' && type.kind !== 'list' && isInstance(value);
    if (instance && !contains(value, () => true, path)) return value;
    checkDepth(this.#ancestors, value, path);
    this.#ancestors.push(value);
    const copy = this.#container(type, value, path, markAt);
    this.#ancestors.pop();
    return copy;
  }

  #container(type: ContainerType, value: object, path: string, markAt: string | undefined): object {
    const defaults = type.kind === 'object' && this.#declared ? type.table().defaults() : undefined;
    if (type.kind === 'list' || type.kind === 'set') markAt ??= path;
    const secretKeys: string[] = [];
    const parts = partsOf(type, value).map((part) => {
      const item = part.value === undefined && defaults ? getKey(defaults, part.key) : part.value;
      const { field } = part;
      if (!isObject(item) && !field.secret && field.type.kind === 'scalar')
        return { ...part, value: item };
      const key = type.kind === 'keyed' ? this.#keyOf(type, item) : part.key;
      const at = this.#hidesKeys ? path : partPath(path, type, key ?? part.key);
      const resolved = this.#value(field, item, at, key === undefined ? (markAt ?? path) : markAt);
      if (this.#wasSecret) secretKeys.push(part.key);
      return { ...part, value: resolved };
    });
    const copy = assemble(type, value, parts);
    if (secretKeys.length > 0) (this.secretParts ??= new Map()).set(copy, secretKeys);
    const keepsUndeclared = type.kind === 'object' && !this.#declared && isPlainObject(value);
    return keepsUndeclared ? { ...value, ...copy } : copy;
  }

  /** An item's key, if it is made of literals that are not secret. */
  #keyOf(type: KeyedType, item: unknown): string | undefined {
    const plain =
      isObject(item) &&
      !kindOf(item) &&
      type.key.every((name) => {
        const value = getKey(item, name);
        return !isNil(value) && !isObject(value) && !keyField(type, name).secret;
      });
    return plain ? itemKey(type, item) : undefined;
  }

  #evaluate(output: Output<unknown>, path: string): unknown {
    this.#outputsSeen++;
    const recipe = output[RECIPE]();
    const generator = generatorOf(output);
    let value: unknown;
    if (generator) {
      this.#secretsSeen++;
      value = this.#tasks.generated?.(generator, path) ?? UNKNOWN;
    } else if ('field' in recipe) value = this.#tasks.read(recipe.task, recipe.field);
    else if ('derive' in recipe) {
      const task = this.#tasks.resolved(recipe.task);
      value = kindOf(task) === 'task' ? recipe.derive(task) : UNKNOWN;
    } else if (recipe.form && 'stack' in recipe.form) {
      value = this.#tasks.outputOf?.(recipe.form) ?? UNKNOWN;
    } else {
      const before = this.#secretsSeen;
      if (recipe.secret) this.#secretsSeen++;
      const marked = this.secretPaths.length;
      const [hidKeys, contents] = [this.#hidesKeys, this.contents.length];
      this.#hidesKeys ||= recipe.secret;
      const inputs = recipe.inputs.map((input) => this.#value(UNTYPED, input, path, path));
      this.#hidesKeys = hidKeys;
      if (recipe.form && 'text' in recipe.form && isContent(inputs[0]))
        inputs[0] = this.#textOf(inputs[0]);
      // A function may put the text of a resource into its result.
      if (this.contents.slice(contents).some(([, content]) => content.secret)) this.#secretsSeen++;
      // The caller marks the result, at the right path.
      this.secretPaths.length = marked;
      if (recipe.secret) this.secrets.push(...inputs);
      const known = recipe.secret || isKnown(inputs);
      const secret = this.#secretsSeen > before;
      try {
        value = known ? compute(recipe.compute, inputs, path, secret) : UNKNOWN;
      } catch (error) {
        if (!this.#ignoresFaults) throw error;
      }
      if (secret && recipe.form && 'strings' in recipe.form && typeof value === 'string')
        (this.interpolated ??= []).push(value);
    }
    return isOutput(value) ? this.#evaluate(value, path) : value;
  }

  /** `given` is the content that was resolved last. */
  #textOf(given: Content): unknown {
    if (this.unreadText) return UNKNOWN;
    const read = this.#tasks.textSources?.[this.textSources?.length ?? 0];
    const content = read ?? given;
    (this.textSources ??= []).push(content);
    this.contents.splice(-1, 1, [this.#fieldName, content]);
    const text = textNow(content);
    if (text === undefined && !read && !this.#ignoresFaults) this.unreadText = content;
    return text ?? UNKNOWN;
  }
}

function parsedIfValid(text: string): unknown {
  try {
    const data = jsonData(text);
    return isObject(data) ? data : text;
  } catch {
    return text;
  }
}

const isInstance = (value: object): boolean =>
  !isPlainObject(value) && !Array.isArray(value) && !(value instanceof Map || value instanceof Set);
