import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { apply, Stack } from '../../../../src/index.js';
import { Package } from '../../../../tasks/host/index.js';
import { scratchHost } from '../../../support/host.js';
import { MemoryStore } from '../../../support/memory-store.js';
import { scratch } from '../../../support/scratch.js';

/** A folder that apt's own user can read. */
export function repositoryFolder() {
  const repo = scratch();
  chmodSync(repo, 0o755);
  return repo;
}

export function writeIndex(repo: string) {
  const argv = ['--multiversion', '.'];
  writeFileSync(
    join(repo, 'Packages'),
    execFileSync('dpkg-scanpackages', argv, { cwd: repo, stdio: 'pipe' }),
  );
}

/** Gives a package a maintainer script. */
export function addScript(deb: string, name: string, body: string) {
  const dir = join(scratch(), 'package');
  execFileSync('dpkg-deb', ['--raw-extract', deb, dir]);
  writeFileSync(join(dir, 'DEBIAN', name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  execFileSync('dpkg-deb', ['--root-owner-group', '-Znone', '--build', dir, deb]);
}

/** A scratch root that installs from `repo`. */
export function aptHost(repo: string) {
  const host = scratchHost();
  host.put('/etc/apt/sources.list', `deb [trusted=yes] file:${repo} ./\n`);
  return {
    ...host,
    /** A stack of packages. A name that starts with a dash is declared absent. */
    packages: (names: string, props = {}) =>
      host.stack((s) => {
        for (const name of names.split(' '))
          s.add(Package, name.replace(/^-/, ''), props, { absent: name.startsWith('-') });
      }),
    /** Installs a package for someone else, and fetches the lists. */
    async installForeign(name: string) {
      const stack = new Stack('foreign', { ...host.options, inventory: new MemoryStore() });
      stack.add(Package, name, { update: true });
      await apply(stack);
    },
    /** The names in dpkg's database, each with its status unless that is `installed`. */
    installed: () =>
      execFileSync('dpkg-query', [`--root=${host.root}`, '-Wf', '${Package}:${db:Status-Status} '])
        .toString()
        .replace(/:installed|\S+:not-installed /g, '')
        .trim(),
    /** Copies a program of this machine into the root, with its libraries. */
    addProgram(name: string, ...paths: string[]) {
      const script = `command -v ${name}; ldd "$(command -v ${name})" 2>/dev/null; true`;
      const [program, ...libraries] = String(execFileSync('sh', ['-c', script])).match(/\/\S+/g)!;
      for (const path of [...paths, ...libraries]) {
        mkdirSync(dirname(host.at(path)), { recursive: true });
        copyFileSync(paths.includes(path) ? program : path, host.at(path));
      }
    },
  };
}
