import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { ContainerType, Field } from '../../core/field-types.js';
import { isObject, isPlainObject, setKey } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { holdsItems, isContainer } from '../../values/containers.js';
import { contains } from '../../values/scan.js';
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
import { MAX_NESTING } from '../yaml/build-nodes.js';
import { AmbiguousValue, readScalar, readScalarToTransform } from './scalars.js';
import { TEXT, UNTYPED } from '../format/fields.js';
import {
  INVALID,
  isInvalid,
  type ValuePosition,
  type Reader,
  type ReadContext,
} from './context.js';
import { hasPlaceholder, inFileTerms, isReserved, unescapeKey } from '../format/syntax.js';
import { readFields } from './read-fields.js';
import { valueWithFileKeys, withFileKeys } from '../../model/field-mapping.js';

/** More than a value, a variable in it, and a name in that can come to. Only a variable that names itself does. */
const MAX_DEPTH = 4 * MAX_NESTING;

const emptied = (part: unknown): unknown =>
  Array.isArray(part) || isPlainObject(part) ? [] : part;

/** A list or a map, with the lists and maps in it made empty. */
const withoutNested = (value: object): object =>
  Array.isArray(value)
    ? value.map(emptied)
    : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, emptied(part)]));

/** Converts nodes to values, by the types of their fields. It reports each error, and continues with `INVALID`. */
export class ValueReader implements Reader {
  #depth = 0;

  constructor(readonly context: ReadContext) {}

  read(node: YamlNode, field: Field, position: ValuePosition): unknown {
    // The variables of scopes nest in each other, which the parser's limit does not see.
    if (this.#depth > (position.inVariable?.owner.parent ? MAX_NESTING : MAX_DEPTH)) {
      const detail = `With its variables, this is nested more than ${MAX_NESTING} levels deep.`;
      return this.context.errors.add(node, detail, 'Flatten it.', 'LOAD_FAILED') ?? INVALID;
    }
    this.#depth++;
    try {
      return this.#read(node, field, position);
    } finally {
      this.#depth--;
    }
  }

  #read(node: YamlNode, field: Field, outer: ValuePosition): unknown {
    this.context.budget.spendOnNode(node);
    const position = field.secret ? { ...outer, inSecret: true } : outer;
    if (node.kind === 'scalar')
      return this.check(node, field, this.#scalar(node, field, position), position);
    if (node.kind === 'map' && !position.literal && [...node.entries.keys()].some(isReserved))
      return this.check(node, field, readDirective(this, node, field, position), position);
    const type = concrete(field.type, undefined);
    if (isContainer(type) && holdsItems(type) === (node.kind === 'list') && !field.output)
      return this.#container(node, type, position);
    const value = this.#parts(node, UNTYPED, position);
    // Its parts have been checked. Checking them again at each level would cost depth times size.
    const unchecked = field === UNTYPED ? withoutNested(value) : value;
    return this.check(node, field, unchecked, position) === INVALID ? INVALID : value;
  }

  /** Returns `value` if it is valid for the field, and otherwise `INVALID`. */
  check(node: YamlNode, field: Field, value: unknown, position: ValuePosition): unknown {
    if (position.beforeTransform) return value;
    const { errors } = this.context;
    const before = errors.count;
    const problemsOf = (type: Field, given: unknown): string[] => {
      const validator = new Validator({ quoting: false });
      errors.attempt(node, () => validator.value(type, given, position.path, !!position.inSecret));
      return validator.problems;
    };
    let problems = problemsOf(field, value);
    if (problems.length > 0 && isObject(value)) {
      // Validated again so that the messages name nested members as the file does.
      const byKeys = problemsOf(withFileKeys(field), valueWithFileKeys(field, value));
      if (byKeys.length >= problems.length) problems = byKeys;
    }
    const hint =
      field.type.kind === 'ref' && node.kind === 'scalar'
        ? 'Write { $ref: type/name }.'
        : undefined;
    for (const problem of problems) errors.add(node, inFileTerms(problem), hint);
    return errors.count > before ? INVALID : value;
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
    if (!contains(value, () => true)) return value;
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
    const location = this.location(node, path);
    return location && resolve(location.folder, location.text);
  }

  /** Text that may be a path, with `~/` expanded, and the folder at which a relative one starts. */
  location(node: YamlNode | undefined, path: string): { text: string; folder: string } | undefined {
    const text = this.text(node, path);
    if (!node || text === undefined) return undefined;
    const name = directiveIn(node, '$var');
    const variable = name?.kind === 'scalar' ? this.context.scope.origin(name.text) : undefined;
    if (variable?.passed) variable.passed.isPath = true;
    const origin = variable?.value || node;
    const folder = typeof origin === 'string' ? '' : dirname(origin.site.file);
    return { text: text.startsWith('~/') ? resolve(homedir(), text.slice(2)) : text, folder };
  }

  #scalar(node: YamlScalar, field: Field, position: ValuePosition): unknown {
    const { path, literal, beforeTransform } = position;
    const { errors } = this.context;
    if (!literal && !node.external && hasPlaceholder(node.text)) {
      const hint = 'Write { $text: … } to fill it in, or { $literal: … } to keep it as it is.';
      return (
        errors.add(node, `${path} holds a \${{ placeholder }} outside $text.`, hint) ?? INVALID
      );
    }
    try {
      return (beforeTransform ? readScalarToTransform : readScalar)(node, field.type, path);
    } catch (error) {
      if (!(error instanceof AmbiguousValue)) throw error;
      return errors.add(node, `${path} ${error.message}.`, error.hint) ?? INVALID;
    }
  }

  #container(node: YamlList | YamlMap, type: ContainerType, position: ValuePosition): object {
    if (type.kind !== 'object') return this.#parts(node, type.of, position);
    const members = {};
    readFields(this, node, type.table(), position, members);
    return members;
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
      const isShown = shownKey(key) === key && !(position.inSecret && position.inVariable);
      const path = joinPath(position.path, isShown ? key : '…');
      setKey(data, key, this.read(value, field, { ...position, path }));
    }
    return data;
  }
}
