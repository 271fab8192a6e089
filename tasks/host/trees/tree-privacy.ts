// What a plan keeps back of a tree's private files, and what it says of them.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import { isClosed, isPrivateOnHost } from '../files/privacy.js';
import { some } from './compare-members.js';
import type { Mirror, MirrorSettings } from './tree-mirror.js';
import type { TreeSource } from './tree-source.js';

/** The members that others may not read: in the source, on the host, or with the declared modes. */
export async function privatePaths(
  ctx: Context,
  { source, fileMode = 0o644, directoryMode = 0o755 }: MirrorSettings,
  { folder }: Mirror,
): Promise<Set<string>> {
  const isAllPrivate =
    isClosed({ type: 'file', mode: fileMode }) ||
    isClosed({ type: 'directory', mode: directoryMode });
  const paths = new Set<string>();
  for (const [inner, { isPrivate }] of source.members) {
    const [real, present] = [posix.join(folder.path, inner), folder.present.get(inner)];
    if (isAllPrivate || isPrivate || (await isPrivateOnHost(ctx, real, present))) paths.add(inner);
  }
  return paths;
}

/** A digest of the source without the contents of private files, which could be guessed from it. */
export function digestToShow({ members }: TreeSource, hidden: ReadonlySet<string>): string {
  const hash = createHash('sha256');
  for (const [path, { entry, description, isExecutable }] of members) {
    const what = entry.type === 'file' && hidden.has(path) ? 'file' : description;
    hash.update(`${path}\0${what}\0${isExecutable}\0`);
  }
  return hash.digest('hex');
}

/** Names what is closed on the host only because it is in the source, which a umask may have done. */
export function noteClosed(
  ctx: Context,
  { source, fileMode, directoryMode }: MirrorSettings,
  { folder, members, top }: Mirror,
): void {
  const all = [
    ...(top
      ? [{ path: '.', type: 'directory', present: top.entry, ...top.attributes } as const]
      : []),
    ...[...members].map(([path, { attributes }]) => ({
      path,
      type: source.members.get(path)!.entry.type,
      present: folder.present.get(path),
      ...attributes,
    })),
  ];
  const closed = all.filter(
    ({ type, present, mode }) =>
      mode !== undefined &&
      (type === 'file' ? fileMode : directoryMode) === undefined &&
      isClosed({ type, mode }) &&
      !(present && isClosed(present)),
  );
  if (closed.length === 0) return;
  ctx.notice(
    `What is private in the source is kept so on the host: ${some(closed.map(({ path }) => path))}. ` +
      'To let others read it, give fileMode and directoryMode.',
  );
}
