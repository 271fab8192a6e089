import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { apply, plan, Stack } from '../../src/index.js';
import { assertPlan } from '../../src/testing/index.js';
import { Host } from '../../tasks/host/index.js';
import { MemoryStore } from './memory-store.js';
import { scratch } from './scratch.js';

/** A scratch root, with ways to look into it and to make stacks for it. */
export function scratchHost() {
  const root = scratch();
  const inventory = new MemoryStore();
  const at = (path: string) => join(root, path);
  return {
    root,
    inventory,
    /** For `checkTask`. */
    options: { connections: [new Host({ root })] },
    at,
    read: (path: string) => readFileSync(at(path), 'utf8'),
    stat: (path: string) => lstatSync(at(path)),
    mode: (path: string) => (lstatSync(at(path)).mode & 0o7777).toString(8),
    put(path: string, contents: string | Buffer = '') {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), contents);
    },
    stack(declare: (stack: Stack) => unknown = () => {}) {
      const stack = new Stack('test', { connections: [new Host({ root })], inventory });
      declare(stack);
      return stack;
    },
  };
}

/** For tests that change a file's owner, which only root may do. */
export const asRoot = (title: string, test: Mocha.AsyncFunc) =>
  (process.getuid?.() === 0 ? it : it.skip)(title, test);

/** For suites that need these programs, and perhaps root. Elsewhere they are skipped; in CI they fail. */
export function needs(suite: Mocha.Context, programs: string[], { root = false } = {}) {
  const onPath = (program: string) =>
    spawnSync('sh', ['-c', `PATH=$PATH:/usr/sbin command -v ${program}`]).status === 0;
  const missing = [
    ...programs.filter((program) => !onPath(program)),
    ...(root && process.getuid?.() !== 0 ? ['root rights'] : []),
  ];
  if (missing.length === 0) return;
  const advice = `These tests need ${missing.join(', ')}.`;
  if (process.env.CI === 'true') throw new Error(advice);
  console.log(`    ${advice}`);
  suite.skip();
}

/** Applies a reviewed plan, and asserts that the next plan is empty. */
export async function converge(stack: Stack) {
  const result = await apply(await plan(stack));
  assertPlan(await plan(stack), {});
  return result;
}

/** Puts shell scripts on PATH under these names, for one test. Each call is a line of `calls()`. */
export function onPath(scripts: Record<string, string>) {
  const dir = scratch();
  const { PATH } = process.env;
  for (const [name, body] of Object.entries(scripts)) {
    const head = `#!/bin/sh\necho "${name} $*" >> "${dir}/calls"\nSTATE="${dir}"\nPATH="${PATH}"\n`;
    writeFileSync(join(dir, name), head + body, { mode: 0o755 });
  }
  process.env.PATH = `${dir}:${PATH}`;
  const calls = (pattern: RegExp) => {
    const lines = existsSync(join(dir, 'calls'))
      ? readFileSync(join(dir, 'calls'), 'utf8').split('\n')
      : [];
    rmSync(join(dir, 'calls'), { force: true });
    return lines.filter((line) => pattern.test(line));
  };
  return { dir, calls, restore: () => void (process.env.PATH = PATH) };
}

/** For `onPath`: runs the real program slowly, and makes the file `overlapped` if another is running. */
export const alone = (program: string) => `
mkdir "$STATE/busy" || touch "$STATE/overlapped"
sleep 0.3
PATH=$PATH:/usr/sbin ${program} "$@"
status=$?
rmdir "$STATE/busy"
exit $status
`;

/** For `onPath`: fails with this message on the first call, and runs the real program after that. */
export const failsOnce = (program: string, message: string) => `
mkdir "$STATE/failed" 2>/dev/null && { echo '${message}' >&2; exit 1; }
PATH=$PATH:/usr/sbin exec ${program} "$@"
`;

/**
 * systemd does not run in a scratch root, so this script stands in for the verbs that need it.
 * The others go to the real systemctl, with the root.
 */
export const SYSTEMCTL = `
root=\${1#--root=}
[ "$1" = --version ] && exec systemctl --version
[ "$root" = "$1" ] && exit 99
units() { cat "$root"/etc/systemd/system/*.service "$root"/etc/systemd/system/*.d/* 2>/dev/null | cksum; }
case $2 in
  is-active) [ -e "$STATE/$3" ] && echo active || { echo inactive; exit 3; } ;;
  start|restart|reload) touch "$STATE/$3"; [ -e "$STATE/loaded" ] || units > "$STATE/loaded" ;;
  stop) rm -f "$STATE/$3" ;;
  daemon-reload) units > "$STATE/loaded" ;;
  show) [ ! -e "$STATE/loaded" ] || [ "$(units)" = "$(cat "$STATE/loaded")" ] && echo NeedDaemonReload=no || echo NeedDaemonReload=yes ;;
  *) exec systemctl "$@" ;;
esac
`;

/** Builds a .deb in `dir`, and returns its path. `control` adds fields such as Provides. */
export function buildDeb(
  dir: string,
  name: string,
  version: string,
  control = '',
  files: Record<string, string> = {},
) {
  const source = scratch();
  const all = {
    'DEBIAN/control': `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: none\n${control}Description: test\n`,
    [`usr/share/${name}/version`]: version,
    ...files,
  };
  for (const [path, text] of Object.entries(all)) {
    mkdirSync(dirname(join(source, path)), { recursive: true, mode: 0o755 });
    writeFileSync(join(source, path), text);
  }
  const deb = join(dir, `${name}_${version}_all.deb`);
  execFileSync('dpkg-deb', ['--root-owner-group', '-Znone', '--build', source, deb]);
  return deb;
}
