import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { ContainerType, Field, FieldTable, NamedField } from '../../core/field-types.js';
import { getKey, isNil, setKey } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { holdsItems, isContainer } from '../../values/containers.js';
import { holds } from '../../values/scan.js';
import { concrete } from '../../values/untyped.js';
import { Validator } from '../../values/validate.js';
import { directiveIn, readDirective } from './directives.js';
import {
  shownKey,
  type YamlList,
  type YamlMap,
  type YamlNode,
  type YamlScalar,
} from '../yaml/nodes.js';
import { AmbiguousValue, readScalar } from './scalars.js';
import { TEXT, UNTYPED } from '../format/fields.js';
import {
  INVALID,
  isInvalid,
  type ValuePosition,
  type Reader,
  type ReadContext,
} from './context.js';
import { hasPlaceholder, isReserved, unescapeKey } from '../format/syntax.js';
import { toInstance } from '../format/transforms.js';

/** Converts nodes to values, by the types of their fields. It reports each error, and continues with `INVALID`. */
export class ValueReader implements Reader {
  constructor(readonly context: ReadContext) {}

  read(node: YamlNode, field: Field, outer: ValuePosition): unknown {
    const position = field.secret ? { ...outer, inSecret: true } : outer;
    if (node.kind === 'scalar')
      return this.check(node, field, this.#scalar(node, field, position), position);
    if (node.kind === 'map' && !position.literal && [...node.entries.keys()].some(isReserved))
      return this.check(node, field, readDirective(this, node, field, position), position);
    const type = concrete(field.type, undefined);
    if (isContainer(type) && holdsItems(type) === (node.kind === 'list') && !field.output)
      return this.#container(node, type, position);
    return this.check(node, field, this.#parts(node, UNTYPED, position), position);
  }

  /** Returns `value` if it is valid for the field, and otherwise `INVALID`. */
  check(
    node: YamlNode,
    field: Field,
    value: unknown,
    { path, inSecret = false }: ValuePosition,
  ): unknown {
    const { errors } = this.context;
    const before = errors.count;
    const validator = new Validator({ quoting: false });
    errors.attempt(node, () => validator.value(field, value, path, inSecret));
    const hint =
      field.type.kind === 'ref' && node.kind === 'scalar'
        ? 'Write { $ref: type/name }.'
        : undefined;
    for (const problem of validator.problems) errors.add(node, problem, hint);
    return errors.count > before ? INVALID : value;
  }

  /** Reads the fields of `task` into it, or with no task the members of a `t.object`. */
  fields(node: YamlNode, table: FieldTable, position: ValuePosition, task?: object): object {
    const { errors } = this.context;
    const role = `a field of ${position.path || 'this type'}`;
    const members = errors.members(node, 'fields', [...table.byName.keys()], role);
    const pathOf = (name: string): string => joinPath(position.path, name);
    const read = (field: NamedField, member: YamlNode): unknown =>
      this.read(member, field, { ...position, path: pathOf(field.name) });
    const data = toInstance(table, members, read, task);
    for (const { name, required } of table.fields) {
      if (!required || members.has(name) || !isNil(getKey(table.defaults(), name))) continue;
      errors.add(node, `${pathOf(name)} is required.`, 'Add it to the fields.');
      setKey(data, name, INVALID);
    }
    return data;
  }

  /** A value that is needed before the run, such as a name or an option. Undefined after an error. */
  constant(node: YamlNode | undefined, field: Field, path: string): unknown {
    if (!node) return undefined;
    const { errors } = this.context;
    // An option that was left empty by accident must not fall back to its default.
    if (node.kind === 'scalar' && !node.quoted && node.text === '')
      return errors.add(node, `${path} has no value.`, 'Give it one, or leave it out.');
    const value = this.read(node, field, { path });
    if (value === null) return errors.add(node, `${path} cannot be null.`, 'Give it a value.');
    if (!holds(value, () => true)) return value;
    if (isInvalid(value)) return undefined;
    const detail = `${path} is stored or shown, and is needed before the run, so it cannot be a secret or an output.`;
    return errors.add(node, detail, 'Write it out, or use a variable that is not secret.');
  }

  text(node: YamlNode | undefined, path: string): string | undefined {
    const text = this.constant(node, TEXT, path) as string | undefined;
    if (text !== '') return text;
    return this.context.errors.add(node!, `${path} cannot be empty.`, 'Give it a value.');
  }

  /** An absolute path. A relative one starts at its file's folder, or for `--var` at the working directory. */
  path(node: YamlNode | undefined, path: string): string | undefined {
    const text = this.text(node, path);
    if (!node || text === undefined) return undefined;
    const name = directiveIn(node, '$var');
    const origin =
      (name?.kind === 'scalar' && this.context.variables.get(name.text)?.value) || node;
    const folder = typeof origin === 'string' ? '' : dirname(origin.site.file);
    return text.startsWith('~/') ? resolve(homedir(), text.slice(2)) : resolve(folder, text);
  }

  #scalar(node: YamlScalar, field: Field, { path, literal }: ValuePosition): unknown {
    const { errors } = this.context;
    if (!literal && !node.external && hasPlaceholder(node.text)) {
      const hint = 'Write { $text: … } to fill it in, or { $literal: … } to keep it as it is.';
      return (
        errors.add(node, `${path} holds a \${{ placeholder }} outside $text.`, hint) ?? INVALID
      );
    }
    try {
      return readScalar(node, field.type, path);
    } catch (error) {
      if (!(error instanceof AmbiguousValue)) throw error;
      return errors.add(node, `${path} ${error.message}.`, error.hint) ?? INVALID;
    }
  }

  #container(node: YamlList | YamlMap, type: ContainerType, position: ValuePosition): object {
    return type.kind === 'object'
      ? this.fields(node, type.table(), position)
      : this.#parts(node, type.of, position);
  }

  #parts(node: YamlList | YamlMap, field: Field, position: ValuePosition): object {
    if (node.kind === 'list') {
      return node.items.map((item, index) =>
        this.read(item, field, { ...position, path: `${position.path}[${index}]` }),
      );
    }
    const data = {};
    for (const [written, { value }] of node.entries) {
      const key = position.literal ? written : unescapeKey(written);
      const path = joinPath(position.path, shownKey(key) === key ? key : '…');
      setKey(data, key, this.read(value, field, { ...position, path }));
    }
    return data;
  }
}
