import { INSPECT, KIND } from '../core/brands.js';
import type { FieldTable, ObjectType } from '../core/field-types.js';
import { isAbsent, MASKED } from '../core/markers.js';
import { addTo, getKey, isNil, type Data } from '../core/objects.js';
import { ANY, isWithin, parsePath, PathTree, type Segment } from '../core/paths.js';
import type { FieldChange } from '../model/changes.js';
import { touchesSecret } from '../values/masking.js';
import { differencesAt, type Difference } from './compare.js';
import { overlay } from './overlay.js';
import { withKind } from './reasons.js';
import { DiffNode, type PathRules } from './diff-node.js';
import { toPlain } from './display/plain.js';
import { withholdLines } from './display/withheld-lines.js';
import { present, toFieldChange } from './display/present.js';

/** The resolved sides of a comparison. */
export interface Sides {
  readonly table: FieldTable;
  readonly actual: Data | undefined;
  readonly expected: Data;
  readonly pathRules: PathRules;
}

/** A change, whether the rules found it or a hook added it. */
export interface ChangeRecord {
  readonly path: string;
  readonly segments: readonly Segment[];
  readonly removal: boolean;
  readonly difference: Difference | undefined;
  /** The change as `fields` lists it, with secrets masked. */
  shown: FieldChange;
  immutable: boolean;
}

const objectType = (table: FieldTable): ObjectType => ({
  [KIND]: 'type',
  kind: 'object',
  name: 'object',
  table: () => table,
});

export const rootNode = ({ table, actual, expected, pathRules }: Sides): DiffNode =>
  new DiffNode({ type: objectType(table) }, actual, expected, pathRules);

function segmentsOf(node: DiffNode): Segment[] {
  return node.parent ? [...segmentsOf(node.parent), node.key] : [];
}

const toRecord = (difference: Difference): ChangeRecord => ({
  path: difference.node.path,
  segments: segmentsOf(difference.node).filter((key) => key !== ANY),
  removal: difference.removal && difference.node.key !== ANY,
  difference,
  shown: toFieldChange(difference),
  immutable: difference.node.immutable,
});

/** The implementation of `ChangeSet`. Only the list of changes is computed up front. */
export class Changes {
  readonly actual: object | undefined;
  readonly #resolve: () => Sides;
  #sides: Sides | undefined;
  #records: ChangeRecord[];
  /** The records by their segments. It is made on demand, since a hook may add thousands. */
  #byPath: Map<string, ChangeRecord[]> | undefined;
  #dropped: string[] | undefined;
  #values: Data | undefined;
  #merged: Data | undefined;

  /** With `knownSame`, the sides are not resolved until something asks for them. */
  constructor(actual: object | undefined, resolve: () => Sides, knownSame = false) {
    this.actual = actual;
    this.#resolve = resolve;
    this.#records = knownSame ? [] : differencesAt(this.root).map(toRecord);
  }

  get #resolved(): Sides {
    return (this.#sides ??= this.#resolve());
  }

  get root(): DiffNode {
    const sides = this.#resolved;
    if (!this.#dropped) return rootNode(sides);
    return rootNode({
      ...sides,
      pathRules: { ...sides.pathRules, dropped: PathTree.of(this.#dropped) },
    });
  }

  get records(): readonly ChangeRecord[] {
    return this.#records;
  }

  get changed(): boolean {
    return this.actual === undefined || this.#records.length > 0;
  }

  get fields(): FieldChange[] {
    return shownOnce(this.#records);
  }

  /** The changes that need the object to be replaced. */
  get immutable(): FieldChange[] {
    return this.actual ? shownOnce(this.#records.filter((record) => record.immutable)) : [];
  }

  get removed(): string[] {
    return this.#records.filter((record) => record.removal).map((record) => record.path);
  }

  get values(): Data {
    if (this.#values) return this.#values;
    const changed = new Set(this.#records.map((record) => record.segments[0]));
    const values: Data = {};
    for (const node of this.fieldNodes()) {
      if (!changed.has(node.key) || isNil(node.expected)) continue;
      values[node.key as string] = overlay(node, 'declared');
    }
    return (this.#values = values);
  }

  get merged(): Data {
    return (this.#merged ??= overlay(this.root, 'merged') as Data);
  }

  /** The node of each of the task's fields. */
  fieldNodes(): DiffNode[] {
    const { root } = this;
    const { table, actual, expected } = this.#resolved;
    return table.fields.map((field) =>
      root.child(OBJECT, field.name, field, actual?.[field.name], getKey(expected, field.name)),
    );
  }

  has(path: string): boolean {
    const wanted = parsePath(path);
    return this.#records.some(
      ({ segments }) => isWithin(segments, wanted) || isWithin(wanted, segments),
    );
  }

  isSecret(path: string): boolean {
    const { table, pathRules } = this.#resolved;
    return touchesSecret(table, pathRules.secret, parsePath(path));
  }

  removedKeys(path: string): string[] {
    const parent = parsePath(path);
    return this.#records.flatMap(({ removal, segments, difference }) => {
      if (!removal || !isWithin(segments, parent)) return [];
      if (segments.length === parent.length + 1) return String(segments.at(-1));
      return segments.length === parent.length && difference ? keysIn(difference.node) : [];
    });
  }

  members(path: string): { added: unknown[]; removed: unknown[] } {
    const set = parsePath(path);
    const [added, removed]: [unknown[], unknown[]] = [[], []];
    for (const { segments, difference } of this.#records) {
      if (!difference || segments.length !== set.length || !isWithin(segments, set)) continue;
      const { node, removal } = difference;
      if (node.key === ANY)
        (removal ? removed : added).push(removal ? node.actual : overlay(node, 'declared'));
      else if (removal) for (const member of node.actual as Iterable<unknown>) removed.push(member);
    }
    return { added, removed };
  }

  add(change: { path: string; reason: string; actual?: unknown; expected?: unknown }): void {
    const { path, reason, actual, expected } = change;
    const segments = parsePath(path);
    const existing = this.#at(segments);
    for (const record of existing) record.shown = { ...record.shown, reason };
    if (existing.length > 0) return;
    const secret = this.isSecret(path);
    const show = (value: unknown): unknown =>
      secret && !isNil(value) && !isAbsent(value) ? MASKED : value;
    const shown = { path, actual: show(actual), expected: show(expected), reason };
    const removal = isAbsent(expected);
    const record = { path, segments, removal, difference: undefined, shown, immutable: false };
    this.#records.push(record);
    if (this.#byPath) addTo(this.#byPath, JSON.stringify(segments), record);
    this.#values = undefined;
  }

  attribute(path: string, setBy: readonly string[]): void {
    if (setBy.length === 0) return;
    const reason = `drift: set by ${setBy.join(' and ')}`;
    for (const record of this.#at(parsePath(path)))
      record.shown = { ...record.shown, reason, setBy: [...setBy] };
  }

  withhold(path: string): void {
    for (const record of this.#at(parsePath(path))) {
      const { shown } = record;
      const text = toPlain(shown.actual);
      if (typeof text !== 'string') continue;
      const actual = withholdLines(text, toPlain(shown.expected));
      record.shown = shown.kind ? withKind({ ...shown, actual }, shown.kind) : { ...shown, actual };
    }
  }

  drop(path: string): void {
    const dropped = new Set(this.#within(parsePath(path)));
    this.#records = this.#records.filter((record) => !dropped.has(record));
    this.#byPath = undefined;
    (this.#dropped ??= []).push(path);
    this.#values = this.#merged = undefined;
  }

  demandReplacement(path: string, reason?: string): void {
    const segments = parsePath(path);
    if (this.#within(segments).length === 0) {
      const node = this.fieldNodes().find(
        ({ key }) => segments.length === 1 && key === segments[0],
      );
      const sides = node && {
        actual: present(node, node.actual),
        expected: present(node, node.expected),
      };
      this.add({ path, reason: reason ?? 'needs replacement', ...sides });
    }
    for (const record of this.#within(segments)) {
      record.immutable = true;
      if (reason !== undefined) record.shown = { ...record.shown, reason };
    }
  }

  #at(segments: readonly Segment[]): ChangeRecord[] {
    if (segments.includes(ANY))
      return this.#within(segments).filter((record) => record.segments.length === segments.length);
    if (!this.#byPath) {
      this.#byPath = new Map();
      for (const record of this.#records)
        addTo(this.#byPath, JSON.stringify(record.segments), record);
    }
    return this.#byPath.get(JSON.stringify(segments)) ?? [];
  }

  #within(ancestor: readonly Segment[]): ChangeRecord[] {
    return this.#records.filter((record) => isWithin(record.segments, ancestor));
  }

  toJSON(): object {
    const fields = this.fields.map((change) => ({
      ...change,
      actual: toPlain(change.actual),
      expected: toPlain(change.expected),
    }));
    return { changed: this.changed, fields };
  }

  [INSPECT](): object {
    return { changed: this.changed, fields: this.fields };
  }
}

const OBJECT = { kind: 'object' } as const;

/** The changes to show. All the differences under one `secretRoot` are shown as one change. */
function shownOnce(records: readonly ChangeRecord[]): FieldChange[] {
  const seen = new Set<DiffNode>();
  return records.flatMap(({ difference, shown }) => {
    const secretRoot = difference?.node.secretRoot;
    if (secretRoot && seen.has(secretRoot)) return [];
    if (secretRoot) seen.add(secretRoot);
    return shown;
  });
}

/** The keys that go when a whole map or keyed list is declared ABSENT. */
function keysIn(node: DiffNode): string[] {
  const empty = Array.isArray(node.actual) ? [] : {};
  const type = { ...node.field.type, merge: false } as DiffNode['field']['type'];
  const emptied = new DiffNode({ type }, node.actual, empty, {});
  return differencesAt(emptied).map((difference) => String(difference.node.key));
}
