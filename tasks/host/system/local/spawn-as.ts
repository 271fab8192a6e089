// Node's `spawn` can set a uid and a gid, but drops the user's other groups, and enters `cwd` as root.
// So a small Node process becomes the user first, and runs the program.
import { spawn, type ChildProcess, type IOType } from 'node:child_process';
import { relative } from 'node:path';
import type { Duplex } from 'node:stream';
import { TrueupError } from '../../../../src/index.js';
import type { ProgramUser } from '../machine.js';

/** It reads its orders from descriptor 3, since they may hold secrets, and reports there if it cannot start. */
const HELPER = `
const fs = require('fs');
const { uid, gid, groups, cwd, env, program, args } = JSON.parse(fs.readFileSync(3, 'utf8'));
try {
  if (process.geteuid() === 0) {
    process.setgroups(groups);
    process.setgid(gid);
    process.setuid(uid);
  }
  if (process.geteuid() !== uid) throw { code: 'EPERM' };
  process.chdir(cwd);
  const ended = require('child_process').spawnSync(program, args, { env, stdio: 'inherit' });
  // A folder on PATH that the user may not enter turns ENOENT into EACCES.
  const folders = (env.PATH ?? '').split(':');
  const isThere = program.includes('/') || folders.some((dir) => fs.existsSync(dir + '/' + program));
  if (ended.error) throw ended.error.code === 'EACCES' && !isThere ? { code: 'ENOENT' } : ended.error;
  if (ended.signal) process.kill(process.pid, 'SIGKILL');
  process.exitCode = ended.status;
} catch ({ code, syscall }) {
  fs.writeSync(3, code + ' ' + syscall);
  process.exitCode = 126;
}`;

const INHERITED = /^(PATH|TZ|LANG|LANGUAGE|LC_[A-Z]+)$/;

interface Options {
  readonly cwd: string | undefined;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly stdio: readonly IOType[];
  readonly detached: boolean;
}

/** As `spawn`. The child emits `error` if the user cannot enter `cwd` or start the program. */
export function spawnAs(
  { root, uid, gid, groups }: ProgramUser,
  program: string,
  args: readonly string[],
  { cwd = root, env, stdio, detached }: Options,
): ChildProcess {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const orders = {
    ...{ uid, gid, groups, program, args },
    cwd: relative(root, cwd) || '.',
    env: { ...Object.fromEntries(inherited), ...env },
  };
  const child = spawn(process.execPath, ['-e', HELPER], {
    cwd: root,
    env: {},
    stdio: [...stdio, 'pipe'],
    detached,
  });
  // There is no pipe if this process has run out of file descriptors.
  const channel = child.stdio?.[3] as Duplex | undefined;
  let report = '';
  channel
    ?.setEncoding('utf8')
    .on('data', (text: string) => (report += text))
    .on('error', () => {})
    .on('end', () => report && child.emit('error', errorIn(report, program, cwd, uid)))
    .end(JSON.stringify(orders));
  return child;
}

function errorIn(report: string, program: string, cwd: string, uid: number): Error {
  const [code, syscall] = report.split(' ');
  const isProgram = syscall !== 'chdir';
  if (code === 'ENOENT' && isProgram) return Object.assign(new Error(report), { code });
  const what = isProgram ? `start ${program}` : `enter ${cwd}`;
  const isDenied = code === 'EACCES' || code === 'EPERM';
  return new TrueupError(
    isDenied ? 'ACCESS_DENIED' : 'TASK_FAILED',
    `The user ${uid} cannot ${what}: ${code}.`,
    { hint: isDenied ? 'Give the user access, or run the command as another.' : undefined },
  );
}
