// Compares the links in /etc/systemd/system with those that a unit's [Install] section asks for.
import { posix } from 'node:path';
import type { DeclaredUnits } from '../declared-units.js';
import type { UnitFiles } from '../unit-files.js';
import { fileNamesOf, instanceOf, UNIT_DIR } from '../unit-names.js';
import type { Installation, LinkOwners } from './installation.js';
import type { LinkRecord } from './link-record.js';

export interface LinkFacts {
  readonly unit: string;
  readonly declared: DeclaredUnits | undefined;
  readonly files: UnitFiles;
  readonly record: LinkRecord | undefined;
  /** What the unit's files ask for now, and once they are written. */
  readonly present: Installation;
  readonly wanted: Installation;
  /** What they asked for when the run was planned. */
  readonly atPlan: LinkOwners | undefined;
  /** False if what they will ask for is known only after apply. */
  readonly isForeseen: boolean;
}

/** By path below /etc/systemd/system, the targets of links. */
export type Links = ReadonlyMap<string, string>;

export interface LinkChanges {
  readonly missing: Links;
  readonly stale: Links;
}

export class UnitLinks {
  constructor(readonly facts: LinkFacts) {}

  /** Each set of links that [Install] is known to have asked for. */
  get #history(): LinkOwners[] {
    const { record, atPlan, present } = this.facts;
    return [record?.links, atPlan, present.links].flatMap((one) => (one?.size ? [one] : []));
  }

  get former(): LinkOwners {
    return new Map(this.#history.flatMap((links) => [...links]));
  }

  #isOwn(owner: string): boolean {
    return fileNamesOf(owner).includes(this.facts.unit);
  }

  /** Whether another `Service` says otherwise of a unit that this one brings along. */
  #isDeclaredOtherwise(owner: string): boolean {
    const { declared, unit } = this.facts;
    const [other, own] = [declared?.services.get(owner), declared?.services.get(unit)];
    if (!other || owner === unit) return false;
    const enabled = other.enabled ?? undefined;
    return (
      other.absent ||
      other.masked === true ||
      (enabled !== undefined && (own?.absent || enabled !== own?.enabled))
    );
  }

  /** A unit that Also no longer names keeps its links, as `systemctl reenable` leaves them. */
  #inScope(links: LinkOwners): [path: string, owner: string][] {
    const { files, wanted } = this.facts;
    return [...links].filter(
      ([path, owner]) =>
        wanted.units.has(owner) &&
        !this.#isDeclaredOtherwise(owner) &&
        files.at(UNIT_DIR, posix.dirname(path))?.type !== 'symlink',
    );
  }

  /** The target of the link at a path, if that enables `owner`. */
  #targetAt(path: string, owner: string): string | undefined {
    const target = this.facts.files.at(UNIT_DIR, path)?.target;
    if (target === undefined || target === '/dev/null') return undefined;
    return path.includes('/') || fileNamesOf(owner).includes(posix.basename(target))
      ? target
      : undefined;
  }

  #existing(links: readonly [string, string][]): Links {
    return new Map(
      links.flatMap(([path, owner]) => {
        const target = this.#targetAt(path, owner);
        return target === undefined ? [] : [[path, target]];
      }),
    );
  }

  /** A unit is enabled by a link of its own or, if it asks for none, by that of a unit in its Also. */
  get isEnabled(): boolean {
    return [this.facts.wanted.links, ...this.#history].some((all) => {
      const links = this.#inScope(all);
      const own = links.filter(([, owner]) => this.#isOwn(owner));
      return this.#existing(own.length > 0 ? own : links).size > 0;
    });
  }

  get asksForLinks(): boolean {
    return this.#inScope(this.facts.wanted.links).length > 0;
  }

  /** Whether `systemctl` would also enable or disable a unit that is declared otherwise. */
  get reachesOthers(): boolean {
    return [...this.facts.wanted.units.keys()].some((one) => this.#isDeclaredOtherwise(one));
  }

  /** Whether the stack writes the unit's files, or has done so. */
  get isTracked(): boolean {
    const { declared, unit, record } = this.facts;
    return (
      record !== undefined ||
      !!(declared?.sourcesOf(unit).length || declared?.installLinesOf(unit).length)
    );
  }

  /** Whether [Install] has changed since the links last followed it. */
  get hasChanged(): boolean {
    const { links } = this.facts.wanted;
    if (this.facts.record?.pending) return true;
    return this.#history.some(
      (one) => one.size !== links.size || [...one.keys()].some((path) => !links.has(path)),
    );
  }

  /** The paths that [Install] asks for, but where something else is. */
  get taken(): string[] {
    const { files, wanted } = this.facts;
    return this.#inScope(wanted.links)
      .filter(([path, owner]) => files.at(UNIT_DIR, path) && !this.#targetAt(path, owner))
      .map(([path]) => path);
  }

  /** The aliases that it has while it is enabled. */
  get aliases(): string[] {
    const lacking = this.isEnabled ? this.taken : [];
    const own = [...this.facts.wanted.links].filter(([, owner]) => this.#isOwn(owner));
    return own
      .map(([path]) => path)
      .filter((path) => !path.includes('/') && !lacking.includes(path));
  }

  /** What it takes for an enabled unit to have the links that [Install] asks for, and no former ones. */
  get changes(): LinkChanges {
    const { files, wanted } = this.facts;
    const missing = this.#inScope(wanted.links).filter(([path]) => !files.at(UNIT_DIR, path));
    const unwanted = this.#inScope(this.former).filter(([path]) => !wanted.links.has(path));
    return {
      missing: new Map(missing.map(([path, owner]) => [path, wanted.units.get(owner) ?? ''])),
      // A link that is not asked for by name may still be asked for through a specifier.
      stale: this.#existing(wanted.isComplete ? unwanted : []),
    };
  }

  /** Wanted links that lead to a file which one in /etc/systemd/system overrides, with that as their target. */
  get overridden(): Links {
    const { wanted } = this.facts;
    return new Map(
      this.#inScope(wanted.links).flatMap(([path, owner]) => {
        const [target, file = ''] = [this.#targetAt(path, owner), wanted.units.get(owner)];
        return target && target !== file && file.startsWith(`${UNIT_DIR}/`) ? [[path, file]] : [];
      }),
    );
  }

  /** The links that `systemctl disable` removes, and whether each has to stay nonetheless. */
  get #reachedByDisable(): { path: string; stays: boolean }[] {
    const { files, wanted } = this.facts;
    const known = new Map([...this.former, ...wanted.links]);
    return files.links.flatMap(([path, target]) => {
      const name = posix.basename(path);
      const names = [
        ...fileNamesOf(name),
        posix.basename(target),
        ...(this.#targetAt(path, known.get(path) ?? '') ? [known.get(path)] : []),
      ];
      const owner = names.find((one) => one !== undefined && wanted.units.has(one));
      if (owner === undefined) return [];
      const isUnitFile = path === owner;
      const isOtherInstance = !!instanceOf(name) && !wanted.units.has(name) && !known.has(path);
      return { path, stays: isUnitFile || isOtherInstance || this.#isDeclaredOtherwise(owner) };
    });
  }

  /** Whether `systemctl disable` would take a linked unit file, an instance, or another task's link. */
  get disableGoesTooFar(): boolean {
    return this.#reachedByDisable.some(({ stays }) => stays);
  }

  /** All that goes when the unit is disabled. */
  get enabling(): string[] {
    return this.#reachedByDisable.filter(({ stays }) => !stays).map(({ path }) => path);
  }

  /** Those of `enabling` that [Install] is not known to have asked for. */
  get foreign(): string[] {
    const known = new Map([...this.former, ...this.facts.wanted.links]);
    return this.enabling.filter((path) => !known.has(path));
  }
}
