// The lines of a plan for a `Tree`.
import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { ABSENT, t, type ChangeSet, type Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { localMachine } from '../system/local/local-machine.js';
import type { Attributes, Entry, Machine } from '../system/machine.js';
import { isAsDescribed } from '../files/manifest.js';
import { changePathOf, differingAttributes, type Reprieve } from './compare-members.js';
import type { Mirror, MirrorSettings } from './tree-mirror.js';
import { digestToShow, privatePaths } from './tree-privacy.js';

type Line = Parameters<ChangeSet<object>['add']>[0];

/** The most text that is shown of one file, and of all the new files together. */
const MAX_TEXT = 256 * 1024;

const ATTRIBUTES = { mode: 'mode', uid: 'owner', gid: 'group', mtimeMs: 'time' } as const;

const REPRIEVES: Readonly<Record<Reprieve, string>> = {
  edited: 'no longer in the source, but edited on the host',
  'not empty': 'no longer in the source, but it holds other files',
  'handed over': 'excluded, or kept by another task or stack',
};

export function summaryOf({ type, size, target, sha256 = '' }: Entry, withDigest = false): string {
  if (type !== 'file') return type === 'symlink' ? `link to ${target}` : type;
  return `file of ${size} bytes${withDigest ? `, SHA-256 ${sha256.slice(0, 8)}…` : ''}`;
}

async function textOf(machine: Machine, path: string, entry: Entry): Promise<string | undefined> {
  const bytes = entry.type === 'file' && entry.size <= MAX_TEXT && (await machine.readFile(path));
  return bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function attributeLines(path: string, entry: Entry, wanted: Attributes): Line[] {
  return differingAttributes(entry, wanted).map((key) => {
    const [actual, expected] = [entry[key], wanted[key]].map((value) =>
      key === 'mode' ? t.fileMode.canonical(value) : value,
    );
    return {
      path: `${changePathOf(path)}.${ATTRIBUTES[key]}`,
      actual,
      expected,
      reason: 'differs',
    };
  });
}

const describeNew = ({ mode, uid, gid }: Attributes): string =>
  [
    'new',
    ...(mode === undefined ? [] : [`mode ${t.fileMode.canonical(mode)}`]),
    ...(uid === undefined ? [] : [`owner ${uid}`]),
    ...(gid === undefined ? [] : [`group ${gid}`]),
  ].join(', ');

/** A line for the source, and for each path that is added, changed, removed or let go. */
export async function linesOf(
  ctx: Context,
  settings: MirrorSettings,
  mirror: Mirror,
): Promise<Line[]> {
  const { source } = settings;
  const { folder, members, comparison, overwritten, top } = mirror;
  const isAnotherSource = folder.manifest?.sha256 !== source.sha256;
  const hidden =
    isAnotherSource || comparison.written.size > 0
      ? await privatePaths(ctx, settings, mirror)
      : new Set<string>();
  let addedBytes = 0;
  for (const path of comparison.written)
    if (
      !folder.present.has(path) &&
      !hidden.has(path) &&
      source.members.get(path)!.entry.type === 'file'
    )
      addedBytes += source.members.get(path)!.entry.size;

  const written = async (inner: string): Promise<Line> => {
    const [path, present] = [changePathOf(inner), folder.present.get(inner)];
    const { entry } = source.members.get(inner)!;
    const isHidden = hidden.has(inner);
    const [before, after] = await Promise.all([
      present && !isHidden
        ? textOf(machineOf(ctx), posix.join(folder.path, inner), present)
        : undefined,
      !isHidden && (present || addedBytes <= MAX_TEXT)
        ? textOf(localMachine, posix.join(source.path, inner), entry)
        : undefined,
    ]);
    const summary = (one: Entry): string =>
      isHidden && one.type === 'file' ? '(private file)' : summaryOf(one, present !== undefined);
    const asNew = describeNew(members.get(inner)!.attributes);
    if (!present) return { path, expected: after ?? summary(entry), reason: asNew };
    const was = folder.own.get(inner);
    const reason = overwritten.has(inner)
      ? 'overwrites what the tree did not put there'
      : present.type !== entry.type
        ? asNew
        : was && isAsDescribed(present, was)
          ? 'changed in the source'
          : 'edited on the host';
    return before !== undefined && after !== undefined
      ? { path, actual: before, expected: after, reason }
      : { path, actual: summary(present), expected: summary(entry), reason };
  };

  const lines = await Promise.all([...comparison.written].map(written));
  // This line binds a saved plan to the source, also where the others are masked or cut short.
  if (isAnotherSource)
    lines.unshift({
      path: 'sha256',
      expected: digestToShow(source, hidden),
      reason: 'of the source',
    });
  if (top?.entry) lines.push(...attributeLines('.', top.entry, top.attributes));
  else if (top)
    lines.push({
      path: changePathOf('.'),
      expected: 'directory',
      reason: describeNew(top.attributes),
    });
  for (const [inner, present] of folder.present) {
    const [path, actual] = [changePathOf(inner), summaryOf(present)];
    const [member, why] = [members.get(inner), comparison.left.get(inner)];
    const isRemoved = comparison.removed.has(inner);
    if (member && !isRemoved) lines.push(...attributeLines(inner, present, member.attributes));
    else if (why) lines.push({ path, actual, expected: 'left in place', reason: REPRIEVES[why] });
    else if (isRemoved && !member)
      lines.push({ path, actual, expected: ABSENT, reason: 'no longer in the source' });
  }
  return lines;
}
