import { isUtf8 } from 'node:buffer';
import { isAbsolute, relative, sep } from 'node:path';
import { kindOf } from '../../core/brands.js';
import { messageOf, TrueupError } from '../../core/errors.js';
import type { Field, FieldTable, NamedField } from '../../core/field-types.js';
import { isAbsent } from '../../core/markers.js';
import { getKey, isObject, isPlainObject, setKey, type Data } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { defaultedFields, labelOf, siteOfTask } from '../../model/declare.js';
import { keyOf, mappingsOf } from '../../model/field-mapping.js';
import { sameAsWritten } from '../../model/same-declaration.js';
import type { Declaration, Stack } from '../../model/stack.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import { isTask, type Task } from '../../model/task.js';
import { fits, holdsItems, isContainer, partPath, partsOf } from '../../values/containers.js';
import { canonicalFileMode } from '../../values/file-mode.js';
import {
  generatorOf,
  isOutput,
  isOwnOutput,
  RECIPE,
  type Generator,
  type Output,
} from '../../values/output.js';
import { isContent, toContent, type Content } from '../../values/resource.js';
import { t } from '../../values/types.js';
import { concrete } from '../../values/untyped.js';
import type { FormatStackOptions } from '../format/options.js';
import { TEXT, UNTYPED } from '../format/fields.js';
import { meaningsOf } from '../format/scopes.js';
import { escapeKey } from '../format/syntax.js';
import { isTransformable, siblingValues, wrapSecrets } from '../format/transforms.js';
import { writeOtherOutput } from './write-other-output.js';
import { escapeText } from './written-data.js';

/** Thrown where writing on would show part of a secret. `write` catches it. */
class WouldRevealSecret extends Error {}

/** The text that a written value stands for, unless it is anything else or depends on a directive. */
function constantText(written: unknown): string | undefined {
  const text = isObject(written) ? written.$literal : written;
  if (typeof text === 'string') return text;
  if (!isObject(written) || !Array.isArray(written.$join)) return undefined;
  const parts = written.$join.map(constantText);
  return parts.includes(undefined) ? undefined : parts.join('');
}

/** Turns declared values into the data of a stack file, and collects an error for each that it cannot. */
export class ValueWriter {
  readonly errors: TrueupError[] = [];
  /** The task that is being written, if one is. */
  current: Declaration | undefined;
  /** The connection of the scope that is being written, on which references look first. */
  scopeConnection: string | undefined;
  #keys: ReadonlySet<string> | undefined;
  /** The task and path at which each password was first met. */
  readonly #passwords = new Map<Generator, string>();

  constructor(
    readonly stack: Stack,
    readonly options: FormatStackOptions,
  ) {}

  refuse(what: string, hint: string): null {
    return this.#fail(`${what}, which a stack file cannot spell.`, hint);
  }

  #fail(detail: string, hint?: string): null {
    const [task, site] = [this.current?.key, this.current && siteOfTask(this.current.task)];
    this.errors.push(new TrueupError('INVALID_VALUE', detail, { task, site, hint }));
    return null;
  }

  /** Relative where the file lies below the stack file's folder, so that the two can move together. */
  path(file: string): string {
    const near = relative(this.options.directory ?? '.', file);
    return near.split(sep)[0] === '..' || isAbsolute(near)
      ? file
      : `./${near.replaceAll(sep, '/')}`;
  }

  /** How the current scope names a task, followed by `suffix`. */
  keyText(task: Task, path: string, suffix = ''): unknown {
    const key = this.stack.keyOf(task);
    if (key === undefined)
      return this.refuse(`${path} refers to ${labelOf(task)} outside the stack`, 'Add it.');
    const keys = (this.#keys ??= new Set(this.stack.declarations.map((one) => one.key)));
    const text = [key, `${key}@`].find(
      (one) => meaningsOf(one, this.scopeConnection).find((meant) => keys.has(meant)) === key,
    );
    return text === undefined
      ? this.refuse(`${path} refers to ${key} where other keys hide it`, 'Rename the task.')
      : escapeText(text + suffix);
  }

  /**
   * The fields to write. Unset `id` and `output` fields are left out, and so are those at their
   * default: with `keepsDefaults`, only if the declaration left them out too.
   */
  fields(table: FieldTable, task: Task, keepsDefaults: boolean): Data {
    const isDefault = (name: string, value: unknown): boolean =>
      keepsDefaults
        ? defaultedFields(task).includes(name)
        : sameAsWritten(value, getKey(table.defaults(), name));
    const isGiven = ({ name }: NamedField, value: unknown): boolean =>
      !isOwnOutput(value, task, name) && !isDefault(name, value);
    return this.#members(table, task, '', false, isGiven);
  }

  /** The fields of a task or the members of a `t.object`, under their keys. */
  #members(
    table: FieldTable,
    source: object,
    path: string,
    inSecret: boolean,
    isGiven: (field: NamedField, value: unknown) => boolean = () => true,
  ): Data {
    const obj = (): Data => ({
      ...(isTask(source) && { name: source.name }),
      ...siblingValues(
        table.fields.map((field) => [
          field.name,
          { ...field, secret: inSecret || field.secret },
          getKey(source, field.name),
        ]),
      ),
    });
    const data = {};
    for (const { field, key, toPlain } of mappingsOf(table)) {
      const { excluded, transform } = toPlain;
      const value = getKey(source, field.name);
      if (value === undefined || excluded || !isGiven(field, value)) continue;
      const at = joinPath(path, field.name);
      const written = transform
        ? this.#transformed(value, field, at, inSecret, (input) => transform(input, obj()))
        : this.write(value, field, at, inSecret);
      if (written !== undefined) setKey(data, key, written);
    }
    return data;
  }

  /** Applies a field's `@Transform` to exactly those values to which the reader will apply it. */
  #transformed(
    value: unknown,
    field: Field,
    path: string,
    inSecret: boolean,
    transform: (input: unknown) => unknown,
  ): unknown {
    let input = wrapSecrets(field, value, inSecret);
    if (!isTransformable(input) || field.type.kind === 'resource') {
      const written = this.write(value, field, path, inSecret);
      // A resource in memory, or interpolated constants, are read back as plain text.
      input = constantText(written);
      if (input === undefined) return written;
    }
    let result: unknown;
    try {
      result = transform(input);
    } catch (error) {
      return this.#fail(
        `The @Transform of ${path} failed: ${messageOf(error).replace(/\.$/, '')}.`,
      );
    }
    return this.write(result, field, path, inSecret);
  }

  /** `inSecret` says that all of `value` is a secret. */
  write(value: unknown, field: Field, path: string, inSecret = false): unknown {
    try {
      return this.#value(value, field, path, inSecret || field.secret === true);
    } catch (error) {
      if (!(error instanceof WouldRevealSecret)) throw error;
      const name = this.options.envName?.(this.current?.key, path);
      if (name !== undefined) return { $env: name };
      const hint = 'Name an environment variable for it with the envName option.';
      return this.refuse(`${path} is a secret with its value in the stack`, hint);
    }
  }

  #value(value: unknown, field: Field, path: string, inSecret: boolean): unknown {
    if (value === undefined || value === null) return value;
    if (isAbsent(value)) return { $absent: true };
    if (isTask(value)) return { $ref: this.keyText(value, path) };
    if (isOutput(value)) return this.#output(value, field, path, inSecret);
    const content = field.type.kind === 'resource' && toContent(value);
    if (content) return this.#content(content, path, inSecret);
    if (isContent(value))
      return this.refuse(`${path} is a resource in a field of another type`, 'Give text.');
    if (isObject(value)) return this.#container(value, field, path, inSecret);
    if (inSecret) throw new WouldRevealSecret();
    if (field.type.name === 'fileMode' && typeof value === 'number')
      return canonicalFileMode(value);
    if (typeof value === 'string') return escapeText(value);
    const exact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    if (exact || typeof value === 'boolean') return value === 0 ? 0 : value;
    return this.refuse(
      `${path} is a ${typeof value === 'number' ? 'number beyond 2^53 or not finite' : typeof value}`,
      'Give it as text.',
    );
  }

  #container(value: object, field: Field, path: string, inSecret: boolean): unknown {
    const declared = concrete(field.type, undefined);
    const typed = isContainer(declared) && fits(declared, value);
    const type = typed ? declared : concrete(UNTYPED.type, value);
    if (!isContainer(type) || !(typed || Array.isArray(value) || isPlainObject(value)))
      return this.refuse(`${path} is a ${value.constructor.name}`, 'Give plain data.');
    if (type.kind === 'object') return this.#object(type.table(), value, path, inSecret);
    // The keys of a secret `t.map` may be shown. Those of any other secret document are secret too.
    const secretKeys = inSecret && !(typed && type.kind === 'map');
    const data = {};
    const items = partsOf(type, value).map((part) => {
      const at = partPath(path, type, part.key);
      if (secretKeys && !holdsItems(type)) throw new WouldRevealSecret();
      if ('mapKey' in part) return this.refuse(`${path} has a key that is not text`, 'Give text.');
      const item = this.write(part.value, part.field, at, inSecret);
      if (item !== undefined) setKey(data, escapeKey(part.key), item);
      return item ?? null;
    });
    return holdsItems(type) ? items : data;
  }

  #object(table: FieldTable, value: object, path: string, inSecret: boolean): Data {
    const data = this.#members(table, value, path, inSecret);
    // Only the result of a transform can have keys that are not fields.
    for (const [key, part] of isPlainObject(value) ? Object.entries(value) : []) {
      if (table.byName.has(key) || part === undefined) continue;
      setKey(data, escapeKey(key), this.write(part, UNTYPED, joinPath(path, key), inSecret));
    }
    return data;
  }

  #content(content: Content, path: string, inSecret: boolean): unknown {
    const origin = content.origin?.();
    if (!origin) return this.refuse(`${path} is a resource.lazy(fn)`, 'Use resource.file or text.');
    if ('file' in origin) return { $file: escapeText(this.path(origin.file)) };
    if (inSecret) throw new WouldRevealSecret();
    if ('bytes' in origin) {
      const { bytes } = origin;
      return isUtf8(bytes) && !bytes.includes(0)
        ? escapeText(bytes.toString())
        : { $base64: bytes.toString('base64') };
    }
    const { url, sha256 } = origin;
    if (!url.username && !url.password && !url.search)
      return { $url: url.href, ...(sha256 && { sha256 }) };
    return this.refuse(
      `${path} is a URL with a login or query that may be a secret`,
      'Give the URL without it.',
    );
  }

  #generated(generator: Generator, path: string): unknown {
    if ('generate' in generator)
      return this.refuse(
        `${path} is a generated(fn)`,
        'Use randomPassword(), or keep this stack in code.',
      );
    const here = `${path} of ${this.current?.key ?? 'the stack'}`;
    const first = this.#passwords.get(generator) ?? here;
    this.#passwords.set(generator, first);
    return first === here
      ? { $randomPassword: { ...generator.randomPassword } }
      : this.refuse(
          `${path} is the same randomPassword() as ${first}`,
          'Take it from there with output().',
        );
  }

  #output(output: Output<unknown>, field: Field, path: string, inSecret: boolean): unknown {
    const recipe = output[RECIPE]();
    if ('field' in recipe) {
      const key = keyOf(schemaOf(classOf(recipe.task)).table, recipe.field);
      // `$output` is split at its last dot and slash, so such a key gives way to the field's name.
      const name = /[./]/.test(key) ? recipe.field : key;
      return { $output: this.keyText(recipe.task as Task, path, `.${name}`) };
    }
    if ('derive' in recipe) return { $fingerprint: this.keyText(recipe.task as Task, path) };
    const { form, inputs } = recipe;
    if (form && 'env' in form) return { $env: form.env };
    const generator = generatorOf(output);
    if (generator) return this.#generated(generator, path);
    if (recipe.secret) {
      // `$secret` takes only another directive, and only library objects are written as directives.
      if (!kindOf(inputs[0])) throw new WouldRevealSecret();
      const inner = this.#value(inputs[0], field, path, true) as Data | null;
      return inner?.$secret || inner?.$env ? inner : { $secret: inner };
    }
    if (!form)
      return this.refuse(
        `${path} is computed by a function, as with .map(fn)`,
        'Use interpolate`…`, or keep this stack in code.',
      );
    if ('stack' in form) return writeOtherOutput(this, form, path);
    if ('text' in form) {
      const source = this.#value(inputs[0], { type: t.resource }, path, inSecret);
      return { $textOf: typeof source === 'string' ? { $literal: source } : source };
    }
    if ('item' in form || 'entry' in form) {
      const whole = this.#output(inputs[0] as Output<unknown>, field, path, inSecret) as Data;
      return { $output: `${whole.$output as string}[${'item' in form ? form.item : form.entry}]` };
    }
    if ('content' in form) return this.#value(inputs[0], TEXT, path, inSecret);
    if (!('strings' in form)) throw new TrueupError('INTERNAL', `${path} has an unknown form.`);
    const parts = form.strings.flatMap((text, index) => [text, ...inputs.slice(index, index + 1)]);
    const writePart = (part: unknown): unknown =>
      this.#value(isObject(part) ? part : String(part), TEXT, path, inSecret);
    return { $join: parts.filter((part) => part !== '').map(writePart) };
  }
}
