// What the hooks of `Archive` load on first use.
import { createHash } from 'node:crypto';
import { resource, TrueupError, type Context } from '../../../src/index.js';
import { localMachine } from '../system/local/local-machine.js';
import type { Location } from './folder-task.js';
import { survey, type Unpacking } from './tar/unpack.js';

export { checkFiles } from './archive-changes.js';
export { unpack } from './tar/unpack.js';

/** The field of an `Archive` that these need. */
interface ArchiveFields {
  readonly source: string;
}

const isUrl = (source: string): boolean => /^https?:/i.test(source);

/** The source's bytes. It fails at their end if their digest is another. */
export async function* fetchSource(
  ctx: Context,
  archive: ArchiveFields,
  sha256: string,
): AsyncIterable<Uint8Array> {
  // The digest also tells a download whether to undo a Content-Encoding.
  const source = isUrl(archive.source)
    ? resource.url(archive.source, { sha256 })
    : resource.file(archive.source);
  const hash = createHash('sha256');
  for await (const chunk of source.stream(ctx.signal)) yield (hash.update(chunk), chunk);
  const actual = hash.digest('hex');
  if (actual === sha256) return;
  throw new TrueupError(
    'RESOURCE_UNREADABLE',
    `The source has the SHA-256 ${actual}, not the declared ${sha256}.`,
    { hint: 'Nothing was unpacked. Check both against what the publisher states.' },
  );
}

/** Refuses a local source that is missing, or that the apply would not unpack. */
export async function checkSource(
  ctx: Context,
  archive: ArchiveFields,
  location: Location,
  unpacking: Omit<Unpacking, 'owner'>,
): Promise<void> {
  const { source } = archive;
  if (typeof source !== 'string' || isUrl(source)) return;
  const real = await localMachine.realPath(source);
  if (!real) {
    throw new TrueupError('RESOURCE_UNREADABLE', `There is no file ${source} to unpack.`, {
      hint: 'Correct source.',
    });
  }
  // A pipe could not be read a second time.
  if (ctx.phase !== 'plan' || (await localMachine.stat(real))?.type === 'special') return;
  if (ctx.readOnly) return;
  const bytes = fetchSource(ctx, archive, unpacking.sha256);
  const { folder, compare } = await survey(ctx, bytes, location, unpacking);
  await compare(folder);
}
