// A stack that created a file owns its contents only as far as it wrote them.
import { createHash } from 'node:crypto';
import { isKnown, TrueupError, type Context, type Resource } from '../../../../src/index.js';
import { addressOf, machineOf } from '../../system/host.js';

/** Lines are kept in no larger file. */
const MAX_TEXT_BYTES = 16 * 1024 * 1024;

/**
 * Keeps a prune or a destroy from deleting contents that the stack did not manage. An empty file may
 * go, and so may one that holds just what is `declared`, or just lines that are `doomed`.
 */
export async function refuseIfFilledByOthers(
  ctx: Context,
  path: string,
  declared: Resource | undefined,
  doomed?: ReadonlySet<string>,
): Promise<void> {
  const size = (await machineOf(ctx).stat(path))?.size ?? 0;
  if (size === 0 || (declared && (await holdsExactly(ctx, path, size, declared)))) return;
  if (doomed && size <= MAX_TEXT_BYTES && (await holdsOnlyDoomedLines(ctx, path, doomed))) return;
  throw new TrueupError('DELETE_REFUSED', 'It holds contents that this stack does not manage.', {
    hint: 'To delete it all the same, declare it absent. To leave it be, run trueup forget.',
  });
}

async function holdsExactly(
  ctx: Context,
  path: string,
  size: number,
  contents: Resource,
): Promise<boolean> {
  if (!isKnown(contents)) return false;
  const hash = createHash('sha256');
  let length = 0;
  try {
    for await (const chunk of contents.stream(ctx.signal)) {
      hash.update(chunk);
      length += chunk.length;
    }
  } catch {
    // Its source may be gone, which must not stop a destroy.
    return false;
  }
  return (
    length === size && (await machineOf(ctx).stat(path, 'sha256'))?.sha256 === hash.digest('hex')
  );
}

const partsByRun = new WeakMap<ReadonlySet<string>, Map<string, string[]>>();

/** The parts of a file that the run deletes, as `line TEXT`, `match PATTERN` or `block NAME`. */
function doomedPartsOf(file: string, doomed: ReadonlySet<string>): string[] {
  let parts = partsByRun.get(doomed);
  if (!parts) {
    partsByRun.set(doomed, (parts = new Map<string, string[]>()));
    for (const address of doomed) {
      const [, whole, part] = /^(.*)#((?:line|match|block)%20[^#/]*)$/s.exec(address) ?? [];
      if (whole === undefined || part === undefined) continue;
      if (!parts.has(whole)) parts.set(whole, []);
      parts.get(whole)?.push(part);
    }
  }
  return parts.get(file)?.map(decodeURIComponent) ?? [];
}

async function holdsOnlyDoomedLines(
  ctx: Context,
  path: string,
  doomed: ReadonlySet<string>,
): Promise<boolean> {
  const parts = new Set(doomedPartsOf(addressOf(ctx, path), doomed));
  if (parts.size === 0) return false;
  const patterns = [...parts].flatMap((part) =>
    part.startsWith('match ') ? new RegExp(part.slice('match '.length)) : [],
  );
  const text = new TextDecoder().decode(await machineOf(ctx).readFile(path));
  let inBlock = false;
  for (const line of text.replace(/\r?\n$/, '').split(/\r?\n/)) {
    const [, marker, name] = / (BEGIN|END) trueup: (.*)$/.exec(line) ?? [];
    if (marker && parts.has(`block ${name}`)) inBlock = marker === 'BEGIN';
    else if (!inBlock && !parts.has(`line ${line}`) && !patterns.some((one) => one.test(line)))
      return false;
  }
  return true;
}
