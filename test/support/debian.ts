import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { needs } from './host.js';
import { CACHE } from './servers.js';

/** Builds the archive $0 from this machine's own Debian sources, unless it is there. */
const BOOTSTRAP = `test -e "$0" && exit
  . /etc/os-release
  for sources in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list; do
    test -s "$sources" && break
  done
  mmdebstrap --quiet --variant=minbase --include=systemd --format=tar "$VERSION_CODENAME" "$0.part" "$sources" &&
  mv "$0.part" "$0"`;

/** For a `before` hook: makes `root` a fresh minimal Debian system, with no package lists. */
export function unpackDebian(suite: Mocha.Context, root: string) {
  needs(suite, ['mmdebstrap'], { root: true });
  suite.timeout(600_000);
  const archive = join(CACHE, 'debian-minbase.tar');
  mkdirSync(CACHE, { recursive: true });
  execFileSync('flock', [`${archive}.lock`, 'sh', '-c', BOOTSTRAP, archive]);
  mkdirSync(root, { recursive: true });
  execFileSync('tar', ['--extract', '--numeric-owner', '--file', archive, '--directory', root]);
}
