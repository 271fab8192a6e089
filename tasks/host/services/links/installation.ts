// All the links that enabling a unit makes, with those of the units that its Also names.
import { posix } from 'node:path';
import { isKnown, type Context, type Resource } from '../../../../src/index.js';
import { Host, realPathOf } from '../../system/host.js';
import type { UnitSource } from '../declared-units.js';
import { systemdVersion } from '../systemctl.js';
import { isMask, type Overlay, type UnitFiles } from '../unit-files.js';
import { fileNamesOf, SEARCH_DIRS } from '../unit-names.js';
import { parseInstall, rulesOf, type InstallRules } from './install-section.js';

/** The first version that knows UpheldBy. */
const MIN_VERSION_FOR_UPHOLDS = 254;

/** By path below /etc/systemd/system, the unit that each link enables. */
export type LinkOwners = ReadonlyMap<string, string>;

export interface Installation {
  /** Whether the unit has a file that is neither a mask nor an alias. */
  readonly hasFile: boolean;
  readonly links: LinkOwners;
  /** By name, the file of the unit and of each that it brings along. */
  readonly units: ReadonlyMap<string, string>;
  /** False if only systemctl knows some of its links. */
  readonly isComplete: boolean;
  readonly problem: string | undefined;
}

/** The new contents of a file, or undefined if it goes. */
export type Change = string | Uint8Array | Resource | undefined;

/** The changes to a unit's files that are to count as made, by path. */
export type ChangesOf = (unit: string) => Promise<ReadonlyMap<string, Change>>;

/** The contents that a task declares, if they can be read without the run. */
export function literalOf({ contents }: UnitSource): Change {
  return contents !== null && isKnown(contents) ? (contents as Change) : undefined;
}

async function textOf(contents: NonNullable<Change>): Promise<string> {
  if (typeof contents === 'string') return contents;
  return contents instanceof Uint8Array ? Buffer.from(contents).toString() : contents.text();
}

/** Paths that lead to one file, as /lib and /usr/lib often do, change together. */
async function overlayOf(ctx: Context, changes: ReadonlyMap<string, Change>): Promise<Overlay> {
  const entries = [...changes].map(async ([path, contents]) => {
    const text = contents === undefined ? undefined : await textOf(contents);
    const entry =
      text === undefined ? undefined : { type: 'file' as const, size: text.length, text };
    const below = path.replace(/^.*?\/systemd\/system/, '');
    const paths = SEARCH_DIRS.map((dir) => dir + below);
    const [real, ...reals] = await Promise.all([path, ...paths].map((one) => realPathOf(ctx, one)));
    return paths.filter((_, at) => reals[at] === real).map((one) => [one, entry] as const);
  });
  return new Map((await Promise.all(entries)).flat());
}

type Read = { file: string; rules: InstallRules } | { aliasOf: string } | undefined;

async function readUnit(
  ctx: Context,
  files: UnitFiles,
  unit: string,
  overlay: Overlay,
): Promise<Read> {
  const [path, entry] = files.candidatesFor(unit, overlay)[0] ?? [];
  if (!path || !entry || isMask(entry)) return undefined;
  const file = entry.target === undefined ? path : posix.resolve(posix.dirname(path), entry.target);
  const name = posix.basename(file);
  if (SEARCH_DIRS.includes(posix.dirname(file)) && !fileNamesOf(unit).includes(name))
    return { aliasOf: name };
  const host = ctx.use(Host);
  const texts = await Promise.all(
    [file, ...files.dropInsOf(unit, overlay)].map(
      async (one) => overlay.get(one)?.text ?? (await host.readFile(ctx, one))?.toString(),
    ),
  );
  if (texts[0] === undefined) return undefined;
  const section = parseInstall(texts.map((text) => text ?? ''));
  if (section.UpheldBy.length > 0 && (await systemdVersion(ctx)) < MIN_VERSION_FOR_UPHOLDS)
    section.UpheldBy = [];
  return { file, rules: rulesOf(unit, section) };
}

export const UNREADABLE: Installation = {
  hasFile: false,
  links: new Map(),
  units: new Map(),
  isComplete: false,
  problem: undefined,
};

export async function installationOf(
  ctx: Context,
  files: UnitFiles,
  id: string,
  changesOf: ChangesOf,
): Promise<Installation> {
  const [links, units] = [new Map<string, string>(), new Map<string, string>()];
  const seen = new Set([id]);
  let own: InstallRules | undefined;
  let isComplete = true;
  for (let next = [id]; next.length > 0;) {
    const reading = next.map(async (unit) => {
      const overlay = await overlayOf(ctx, await changesOf(unit));
      return [unit, await readUnit(ctx, files, unit, overlay)] as const;
    });
    const named = (await Promise.all(reading)).flatMap(([unit, read]) => {
      if (!read) return [];
      if ('aliasOf' in read) return unit === id ? [] : [read.aliasOf];
      const { file, rules } = read;
      if (unit === id) own = rules;
      isComplete &&= rules.isComplete;
      units.set(unit, file).set(rules.linkedName, file);
      for (const path of rules.paths) links.set(path, path.includes('/') ? rules.linkedName : unit);
      return rules.also;
    });
    next = named.filter((unit) => !seen.has(unit) && seen.add(unit));
  }
  return { hasFile: own !== undefined, links, units, isComplete, problem: own?.problem };
}
