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
import { comparison, exemption, type Rule } from './rules.js';

/** What a diff made of one place. */
export interface Finding extends FieldChange {
  readonly rule: string;
  readonly verdict: 'same' | 'differs' | 'skipped';
  /** Set if it differs. */
  readonly entry?: ChangeRecord;
  /** The sides that have a value, which is left out because it might be a secret. */
  readonly withheld: readonly ('actual' | 'expected')[];
}

/**
 * Every field of a finished diff, leaf by leaf. Nothing is judged again: what differs is exactly
 * `changes.fields`, and the walk only adds the places that those leave out.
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
    for (const entry of changes.entries) {
      if (!listed.has(entry.shown)) continue;
      const { path } = entry.shown;
      addTo(this.#pending, path, entry);
      this.#touched.add(path);
      for (const { index } of path.matchAll(/[.[]/g)) this.#touched.add(path.slice(0, index));
    }
  }

  run(): Finding[] {
    for (const place of this.changes.fieldNodes()) {
      this.#visit({ place });
      this.#listWithin(place.path);
    }
    for (const path of this.#pending.keys()) this.#list(path);
    return this.#findings;
  }

  #visit(pair: Pick<Pair, 'place' | 'ignored'>): void {
    const { place } = pair;
    const changed = this.#touched.has(place.path);
    const exempt = exemption(pair);
    if (exempt && !changed) {
      // A type may have dozens of members that neither side has.
      const vacant = isNil(place.actual) && isNil(place.expected) && place.parent?.parent;
      return vacant ? undefined : this.#add(place, 'skipped', exempt);
    }
    const pairs = exempt ? [] : partsAt(place);
    const asWhole = this.#pending
      .get(place.path)
      ?.some(({ difference }) => difference?.node.key !== ANY);
    if (asWhole || pairs.length === 0) {
      if (changed) this.#listWithin(place.path);
      else this.#add(place, 'same', comparison(place));
    } else if (pairs[0]?.place.key === ANY) this.#members(place, pairs);
    else for (const part of pairs) this.#visit(part);
  }

  /** The members of a set share its path, so each is one finding. */
  #members(set: DiffNode, pairs: readonly Pair[]): void {
    for (const { place, unwanted } of pairs) {
      const exempt = unwanted === undefined ? exemption({ place }) : undefined;
      if (exempt) this.#add(place, 'skipped', exempt);
      else if (!isNil(place.actual) && !isNil(place.expected))
        this.#add(place, 'same', comparison(place));
    }
    this.#list(set.path);
  }

  #add(place: DiffNode, verdict: 'same' | 'skipped', { rule, reason }: Rule): void {
    const { field, path } = place;
    const withheld: ('actual' | 'expected')[] = [];
    const secret = [place.actual, place.expected].some((side) => isContent(side) && side.secret);
    const show = (side: 'actual' | 'expected', safe: boolean): unknown => {
      const value = place[side];
      const shown = secret && !isNil(value) ? MASKED : present(place, value);
      if (safe || kindOf(shown) === 'secret' || isHarmless(field, path, value, this.reveal))
        return shown;
      withheld.push(side);
      return undefined;
    };
    const actual = show('actual', verdict === 'same' && echoes(place));
    // The plan that creates an object shows all that is declared, but for its settings.
    const expected = show('expected', !field.setting);
    this.#findings.push({ path, actual, expected, rule, reason, verdict, withheld });
  }

  #listWithin(parent: string): void {
    if (!this.#touched.has(parent)) return;
    const entries = this.#pending.get(parent);
    this.#list(parent);
    if (entries?.every(({ difference }) => difference)) return;
    for (const path of this.#pending.keys())
      if (path.startsWith(`${parent}.`) || path.startsWith(`${parent}[`)) this.#list(path);
  }

  #list(path: string): void {
    for (const entry of this.#pending.get(path) ?? []) {
      const place = entry.difference?.node;
      const rule = place ? comparison(place.sealed ?? place).rule : 'checkChanges';
      this.#findings.push({ ...entry.shown, rule, verdict: 'differs', entry, withheld: [] });
    }
    this.#pending.delete(path);
  }
}

/**
 * Whether a found value that counts as the same tells nothing that the declared one does not. It may
 * have undeclared or ignored parts, or ones that a canonical form drops.
 */
function echoes({ field, actual, expected, ignore, dropped }: DiffNode): boolean {
  const { kind } = concrete(field.type, expected);
  if (kind === 'resource' || kind === 'ref') return true;
  return (kind === 'json' && !ignore && !dropped) || isDeepStrictEqual(actual, expected);
}

/** The parts of a container as the diff pairs them. None if it is to be taken whole. */
function partsAt(place: DiffNode): Pair[] {
  const { field, expected } = place;
  const actual = place.actual ?? undefined;
  const type = concrete(field.type, expected);
  if (place.sealed || !isContainer(type) || !fits(type, expected)) return [];
  if (actual !== undefined && !fits(type, actual)) return [];
  return pairUp(type, place, actual, expected, isSame) ?? [];
}
