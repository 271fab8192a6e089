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
import { shownKey, type YamlList, type YamlMap, type YamlNode, type YamlScalar } from '../yaml/nodes.js';
import { Ambiguous, readScalar } from './scalars.js';
import { FAULTY, isFaulty, TEXT, UNTYPED, type Place, type Reader, type Scope } from './context.js';
import { hasPlaceholder, isReserved, unescapeKey } from '../format/syntax.js';
import { toInstance } from '../format/transforms.js';

/** Reads nodes as their fields intend. It reports each mistake, and goes on with `FAULTY`. */
export class ValueReader implements Reader {
  constructor(readonly scope: Scope) {}

  read(node: YamlNode, field: Field, outer: Place): unknown {
    const place = field.secret ? { ...outer, hidden: true } : outer;
    if (node.kind === 'scalar')
      return this.check(node, field, this.#scalar(node, field, place), place);
    if (node.kind === 'map' && !place.literal && [...node.entries.keys()].some(isReserved))
      return this.check(node, field, readDirective(this, node, field, place), place);
    const type = concrete(field.type, undefined);
    if (isContainer(type) && holdsItems(type) === (node.kind === 'list') && !field.output)
      return this.#container(node, type, place);
    return this.check(node, field, this.#parts(node, UNTYPED, place), place);
  }

  /** `value` if the field can take it. */
  check(node: YamlNode, field: Field, value: unknown, { path, hidden = false }: Place): unknown {
    const { mistakes } = this.scope;
    const before = mistakes.count;
    const validator = new Validator({ quoting: false });
    mistakes.attempt(node, () => validator.value(field, value, path, hidden));
    const hint =
      field.type.kind === 'ref' && node.kind === 'scalar'
        ? 'Write { $ref: type/name }.'
        : undefined;
    for (const problem of validator.problems) mistakes.add(node, problem, hint);
    return mistakes.count > before ? FAULTY : value;
  }

  /** Reads the fields of `task` into it, or with no task the members of a `t.object`. */
  fields(node: YamlNode, table: FieldTable, place: Place, task?: object): object {
    const { mistakes } = this.scope;
    const role = `a field of ${place.path || 'this type'}`;
    const members = mistakes.members(node, 'fields', [...table.byName.keys()], role);
    const pathOf = (name: string): string => joinPath(place.path, name);
    const read = (field: NamedField, member: YamlNode): unknown =>
      this.read(member, field, { ...place, path: pathOf(field.name) });
    const data = toInstance(table, members, read, task);
    for (const { name, required } of table.fields) {
      if (!required || members.has(name) || !isNil(getKey(table.defaults(), name))) continue;
      mistakes.add(node, `${pathOf(name)} is required.`, 'Add it to the fields.');
      setKey(data, name, FAULTY);
    }
    return data;
  }

  /** A value that is needed before the run, such as a name or an option. Undefined if it is faulty. */
  fixed(node: YamlNode | undefined, field: Field, path: string): unknown {
    if (!node) return undefined;
    const { mistakes } = this.scope;
    // An option that is set to nothing must not come to mean its default.
    if (node.kind === 'scalar' && !node.quoted && node.text === '')
      return mistakes.add(node, `${path} has no value.`, 'Give it one, or leave it out.');
    const value = this.read(node, field, { path });
    if (value === null) return mistakes.add(node, `${path} cannot be null.`, 'Give it a value.');
    if (!holds(value, () => true)) return value;
    if (isFaulty(value)) return undefined;
    const detail = `${path} is stored or shown, and is needed before the run, so it cannot be a secret or an output.`;
    return mistakes.add(node, detail, 'Write it out, or use a variable that is not secret.');
  }

  text(node: YamlNode | undefined, path: string): string | undefined {
    const text = this.fixed(node, TEXT, path) as string | undefined;
    if (text !== '') return text;
    return this.scope.mistakes.add(node!, `${path} cannot be empty.`, 'Give it a value.');
  }

  /** An absolute path. A relative one starts where it was written: in a file, or on the command line. */
  path(node: YamlNode | undefined, path: string): string | undefined {
    const text = this.text(node, path);
    if (!node || text === undefined) return undefined;
    const name = directiveIn(node, '$var');
    const origin = (name?.kind === 'scalar' && this.scope.variables.get(name.text)?.value) || node;
    const folder = typeof origin === 'string' ? '' : dirname(origin.site.file);
    return text.startsWith('~/') ? resolve(homedir(), text.slice(2)) : resolve(folder, text);
  }

  #scalar(node: YamlScalar, field: Field, { path, literal }: Place): unknown {
    const { mistakes } = this.scope;
    if (!literal && !node.given && hasPlaceholder(node.text)) {
      const hint = 'Write { $text: … } to fill it in, or { $literal: … } to keep it as it is.';
      return (
        mistakes.add(node, `${path} holds a \${{ placeholder }} outside $text.`, hint) ?? FAULTY
      );
    }
    try {
      return readScalar(node, field.type, path);
    } catch (error) {
      if (!(error instanceof Ambiguous)) throw error;
      return mistakes.add(node, `${path} ${error.message}.`, error.hint) ?? FAULTY;
    }
  }

  #container(node: YamlList | YamlMap, type: ContainerType, place: Place): object {
    return type.kind === 'object'
      ? this.fields(node, type.table(), place)
      : this.#parts(node, type.of, place);
  }

  #parts(node: YamlList | YamlMap, field: Field, place: Place): object {
    if (node.kind === 'list') {
      return node.items.map((item, index) =>
        this.read(item, field, { ...place, path: `${place.path}[${index}]` }),
      );
    }
    const data = {};
    for (const [written, { value }] of node.entries) {
      const key = place.literal ? written : unescapeKey(written);
      const path = joinPath(place.path, shownKey(key) === key ? key : '…');
      setKey(data, key, this.read(value, field, { ...place, path }));
    }
    return data;
  }
}
