import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratch } from '../../support/scratch.js';

/** A new folder. A name that ends in `/` is a directory, in `*` executable, and in `@` a link. */
export function sourceOf(files: Record<string, string | Buffer>) {
  const folder = scratch();
  chmodSync(folder, 0o755);
  for (const [name, contents] of Object.entries(files)) {
    const path = join(folder, name.replace(/[*@]$/, ''));
    mkdirSync(name.endsWith('/') ? path : dirname(path), { recursive: true });
    if (name.endsWith('@')) symlinkSync(contents, path);
    else if (!name.endsWith('/'))
      writeFileSync(path, contents, { mode: name.endsWith('*') ? 0o755 : 0o644 });
  }
  return folder;
}

/** The lines of a plan's first step, as `PATH: REASON`, without the digest of the source. */
export const linesOf = ({ steps: [{ changes }] }: any): string[] =>
  changes
    .filter(({ path }) => path !== 'sha256')
    .map(({ path, reason }) => `${path.replace(/^files\["(.*)"\]/, '$1')}: ${reason}`);
