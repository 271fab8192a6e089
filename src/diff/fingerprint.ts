import { createHash } from 'node:crypto';
import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import type { ContainerType, Field, FieldTable } from '../core/field-types.js';
import { isUnknown, UNKNOWN } from '../core/markers.js';
import { byText, getKey, isNil, isPlainObject, type Data } from '../core/objects.js';
import { joinPath, PathTree } from '../core/paths.js';
import { labelOf, siteOfTask } from '../model/declare.js';
import { classOf, schemaOf } from '../model/task-type.js';
import { isTask, type Task } from '../model/task.js';
import { fits, isContainer, partPath, partsOf } from '../values/containers.js';
import { withoutSecrets } from '../values/masking.js';
import { Output } from '../values/output.js';
import { NO_RESOLVER, resolveExpected, type Resolved } from '../values/resolve.js';
import { isContent } from '../values/resource.js';
import { contains } from '../values/scan.js';
import { byFields, concrete, encode } from '../values/untyped.js';
import { resolveTask } from './build-changes.js';
import { expectedForm } from './leaves.js';

/**
 * Every version ever released stays here unchanged, so that stored fingerprints keep their meaning.
 */
const VERSIONS: Readonly<Record<string, (task: Task) => string>> = {
  v1: (task) => hashV1(schemaOf(classOf(task)).table, withoutSecrets(resolveTask(task))),
};
const CURRENT = 'v1';

const hashV1 = (table: FieldTable, values: Data): string =>
  createHash('sha256')
    .update(objectForm(table, values, ''))
    .digest('hex')
    .slice(0, 32);

/** The first version of a fingerprint, of resolved values less those at some paths. */
export const fingerprintWithout = (
  table: FieldTable,
  resolved: Resolved,
  paths: readonly string[],
): string => `v1:${hashV1(table, without(withoutSecrets(resolved), PathTree.of(paths)) as Data)}`;

function without(value: unknown, paths: PathTree | undefined): unknown {
  if (!paths) return value;
  if (paths.marked) return undefined;
  if (Array.isArray(value))
    return value.map((item, index) => without(item, paths.child(String(index))));
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, without(part, paths.child(key))]),
  );
}

/**
 * A hash of a task's static fields, as `v1:…`. It leaves out the name, secrets, fields that are
 * nil or at their default, and `dynamic`, `setting`, `id` and `output` fields.
 */
export const fingerprint = (task: Task): string => fingerprintAs(CURRENT, task);

/** Whether a stored fingerprint, of any version, is that of this task. */
export function matchesFingerprint(task: Task, stored: string): boolean {
  const version = /^v\d+(?=:)/.exec(stored)?.[0];
  if (version !== undefined && version in VERSIONS) return fingerprintAs(version, task) === stored;
  // Returning false would make the caller replace an object that may not have changed.
  throw new TrueupError(
    'INVALID_VALUE',
    `${JSON.stringify(stored)} is not a fingerprint that this release knows.`,
    {
      hint: version
        ? 'A newer release made it. Upgrade trueup.'
        : 'A fingerprint starts with its version, as in v1:.',
    },
  );
}

/** A task's fingerprint as an output, for one whose fields hold outputs or references. */
export function fingerprintOf(task: Task): Output<string> {
  if (!isTask(task)) throw new TrueupError('INVALID_VALUE', 'fingerprintOf() takes a task.');
  const derive = (resolved: object): unknown => {
    try {
      return fingerprint(resolved as Task);
    } catch (error) {
      if (error instanceof TrueupError && error.code === 'UNKNOWN_VALUE') return UNKNOWN;
      throw error;
    }
  };
  return new Output(`fingerprint of ${labelOf(task)}`, { task, derive });
}

function fingerprintAs(version: string, task: Task): string {
  if (!isTask(task)) throw new TrueupError('INVALID_VALUE', 'fingerprint() takes a task.');
  try {
    return `${version}:${VERSIONS[version]!(task)}`;
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const { code, detail, hint } = error;
    throw new TrueupError(code, detail, { hint, task: labelOf(task), site: siteOfTask(task) });
  }
}

const EMPTY = new Set(['[]', '{}', 'set[]']);
const defaultsByTable = new WeakMap<FieldTable, Data>();

function objectForm(table: FieldTable, source: object, path: string): string {
  let defaults = defaultsByTable.get(table);
  if (!defaults) {
    defaults = withoutSecrets(resolveExpected(table, table.defaults(), NO_RESOLVER));
    defaultsByTable.set(table, defaults);
  }
  const members: string[] = [];
  for (const field of table.fields) {
    const at = joinPath(path, field.name);
    const form = formOf(field, getKey(source, field.name), at);
    if (form === undefined || field.identity === 'name') continue;
    const usual = formOf(field, getKey(defaults, field.name), at);
    const unset = usual === undefined ? EMPTY.has(form) : form === usual;
    if (!unset) members.push(`${JSON.stringify(field.name)}:${form}`);
  }
  return `object{${members.sort(byText).join(',')}}`;
}

/** Undefined for what is left out. */
function formOf(field: Field, value: unknown, path: string): string | undefined {
  const kind = kindOf(value);
  const excluded = field.dynamic || field.setting || field.id || field.output || field.secret;
  if (isNil(value) || excluded || kind === 'secret' || (isContent(value) && value.secret))
    return undefined;
  if (kind === 'absent') return kind;
  const type = concrete(field.type, value);
  if (isContainer(type) && fits(type, value)) return containerForm(type, value, path);
  if (kind !== 'unknown') {
    if (isContainer(type))
      throw new TrueupError('INVALID_VALUE', `${path} must be a t.${type.name}.`);
    // A custom type's `canonical` would not understand the masks that stand for secrets.
    if (type.kind === 'scalar' && contains(value, (found) => kindOf(found) === 'secret'))
      return encode(value);
    const form = expectedForm(type, value, { path, masked: false });
    if (form === undefined && kind !== 'task') return unidentifiedForm(value, path);
    if (form !== undefined && !isUnknown(form)) return form;
  }
  throw new TrueupError(
    'UNKNOWN_VALUE',
    `${path} is known only in a run, so it cannot be hashed yet.`,
    {
      hint: 'Use fingerprintOf(task), or mark the field { dynamic: true }.',
    },
  );
}

function unidentifiedForm(value: unknown, path: string): string | undefined {
  const type = byFields(value as object);
  if (isContainer(type)) return containerForm(type, value as object, path);
  throw new TrueupError('INVALID_VALUE', `${path} has neither an ID nor visible state to hash.`);
}

function containerForm(type: ContainerType, value: object, path: string): string {
  if (type.kind === 'object') return objectForm(type.table(), value, path);
  const forms: string[] = [];
  for (const part of partsOf(type, value)) {
    if (type.kind === 'map' && type.ignores(part.key)) continue;
    const form = formOf(part.field, part.value, partPath(path, type, part.key));
    if (type.kind !== 'map') forms.push(form ?? 'null');
    else if (form !== undefined) forms.push(`${JSON.stringify(part.key)}:${form}`);
  }
  if (type.kind === 'list') return `[${forms.join(',')}]`;
  const sorted = forms.sort(byText).join(',');
  return type.kind === 'map' ? `{${sorted}}` : `set[${sorted}]`;
}
