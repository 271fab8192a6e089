import { isDeepStrictEqual } from 'node:util';
import { kindOf } from '../../core/brands.js';
import { MASKED } from '../../core/markers.js';
import { addTo, isNil } from '../../core/objects.js';
import { ANY } from '../../core/paths.js';
import type { FieldChange } from '../../model/changes.js';
import { fits, isContainer } from '../../values/containers.js';
import { isContent } from '../../values/resource.js';
import { concrete } from '../../values/untyped.js';
import type { Changes, ChangeRecord } from '../change-set.js';
import { isSame } from '../compare.js';
import { isHarmless } from './disclosure.js';
import { pairUp, type Pair } from '../sets/pairing.js';
import type { DiffNode } from '../diff-node.js';
import { present } from '../display/present.js';
import { withKind } from '../reasons.js';
import { comparison, exemption, type Rule } from './rules.js';

/** How one node was compared, and with what result. */
export interface Finding extends FieldChange {
  readonly rule: string;
  readonly verdict: 'same' | 'differs' | 'skipped';
  /** Set if it differs. */
  readonly record?: ChangeRecord;
  /** The sides that have a value, which is left out because it might be a secret. */
  readonly withheld: readonly ('actual' | 'expected')[];
}

/**
 * Every field of a finished diff, leaf by leaf. The differences are taken from `changes.fields`, so
 * they agree with the plan. The walk adds only the nodes that are the same or were skipped.
 */
export const findingsOf = (changes: Changes, reveal: boolean): Finding[] =>
  new Walk(changes, reveal).run();

class Walk {
  readonly #findings: Finding[] = [];
  /** The changes that have yet to be listed, by path. */
  readonly #pending = new Map<string, ChangeRecord[]>();
  /** The paths that have a change at or below them. */
  readonly #touched = new Set<string>();

  constructor(
    private readonly changes: Changes,
    private readonly reveal: boolean,
  ) {
    const listed = new Set(changes.fields);
    for (const record of changes.records) {
      if (!listed.has(record.shown)) continue;
      const { path } = record.shown;
      addTo(this.#pending, path, record);
      this.#touched.add(path);
      for (const { index } of path.matchAll(/[.[]/g)) this.#touched.add(path.slice(0, index));
    }
  }

  run(): Finding[] {
    for (const node of this.changes.fieldNodes()) {
      this.#visit({ node });
      this.#listWithin(node.path);
    }
    for (const path of this.#pending.keys()) this.#list(path);
    return this.#findings;
  }

  #visit(pair: Pick<Pair, 'node' | 'ignored'>): void {
    const { node } = pair;
    const changed = this.#touched.has(node.path);
    const exempt = exemption(pair);
    if (exempt && !changed) {
      // Leave out nested members that neither side has: a type may have dozens.
      const unset = isNil(node.actual) && isNil(node.expected) && node.parent?.parent;
      return unset ? undefined : this.#add(node, 'skipped', exempt);
    }
    const pairs = exempt ? [] : partsAt(node);
    const asWhole = this.#pending
      .get(node.path)
      ?.some(({ difference }) => difference?.node.key !== ANY);
    if (asWhole || pairs.length === 0) {
      if (changed) this.#listWithin(node.path);
      else this.#add(node, 'same', comparison(node));
    } else if (pairs[0]?.node.key === ANY) this.#members(node, pairs);
    else for (const part of pairs) this.#visit(part);
  }

  /** The members of a set share its path, so each is one finding. */
  #members(set: DiffNode, pairs: readonly Pair[]): void {
    for (const { node, unwanted } of pairs) {
      const exempt = unwanted === undefined ? exemption({ node }) : undefined;
      if (exempt) this.#add(node, 'skipped', exempt);
      else if (!isNil(node.actual) && !isNil(node.expected))
        this.#add(node, 'same', comparison(node));
    }
    this.#list(set.path);
  }

  #add(node: DiffNode, verdict: 'same' | 'skipped', { rule, reason }: Rule): void {
    const { field, path } = node;
    const withheld: ('actual' | 'expected')[] = [];
    const secret = [node.actual, node.expected].some((side) => isContent(side) && side.secret);
    const show = (side: 'actual' | 'expected', safe: boolean): unknown => {
      const value = node[side];
      const shown = secret && !isNil(value) ? MASKED : present(node, value);
      if (safe || kindOf(shown) === 'secret' || isHarmless(field, path, value, this.reveal))
        return shown;
      withheld.push(side);
      return undefined;
    };
    const actual = show('actual', verdict === 'same' && addsNothing(node));
    // Declared values are safe, since the plan that creates the object shows them. Settings are
    // not.
    const expected = show('expected', !field.setting);
    this.#findings.push({ path, actual, expected, rule, reason, verdict, withheld });
  }

  #listWithin(parent: string): void {
    if (!this.#touched.has(parent)) return;
    const records = this.#pending.get(parent);
    this.#list(parent);
    if (records?.every(({ difference }) => difference)) return;
    for (const path of this.#pending.keys())
      if (path.startsWith(`${parent}.`) || path.startsWith(`${parent}[`)) this.#list(path);
  }

  #list(path: string): void {
    for (const record of this.#pending.get(path) ?? []) {
      const node = record.difference?.node;
      const rule = node ? comparison(node.secretRoot ?? node).rule : 'checkChanges';
      const finding: Finding = {
        ...record.shown,
        rule,
        verdict: 'differs',
        record,
        withheld: [],
      };
      this.#findings.push(withKind(finding, record.shown.kind));
    }
    this.#pending.delete(path);
  }
}

/**
 * Whether showing the found value reveals no more than the declared one. A value that compares as
 * the same may still have undeclared or ignored parts, or parts that its canonical form drops.
 */
function addsNothing({ field, actual, expected, ignore, dropped }: DiffNode): boolean {
  const { kind } = concrete(field.type, expected);
  if (kind === 'resource' || kind === 'ref') return true;
  return (kind === 'json' && !ignore && !dropped) || isDeepStrictEqual(actual, expected);
}

/** The parts of a container as the diff pairs them. None if it is to be taken whole. */
function partsAt(node: DiffNode): Pair[] {
  const { field, expected } = node;
  const actual = node.actual ?? undefined;
  const type = concrete(field.type, expected);
  if (node.secretRoot || !isContainer(type) || !fits(type, expected)) return [];
  if (actual !== undefined && !fits(type, actual)) return [];
  return pairUp(type, node, actual, expected, isSame) ?? [];
}
