import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { scratch } from '../../support/scratch.js';

export function sourceOf(bytes: Buffer) {
  const source = join(scratch(), 'a.tar.gz');
  writeFileSync(source, bytes);
  return { source, sha256: createHash('sha256').update(bytes).digest('hex') };
}

/** Text makes a file; an object gives the header of any other entry. */
export function tarball(entries: Record<string, string | object>) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const body = Buffer.from(typeof entry === 'string' ? entry : '');
    const header = new Header({
      path,
      type: 'File',
      mode: 0o4755,
      size: body.length,
      ...(typeof entry === 'object' && entry),
    });
    header.encode();
    return [header.block!, body, Buffer.alloc((512 - (body.length % 512)) % 512)];
  });
  return sourceOf(gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)])));
}
