import { spawn, type IOType } from 'node:child_process';
import { Readable } from 'node:stream';
import { TrueupError } from '../../../../src/index.js';
import { supervise } from '../../../processes.js';
import { errorCode } from '../errors.js';
import type { ProgramResult, SpawnOptions } from '../machine.js';
import { spawnAs } from './spawn-as.js';

/** Of a longer stream only the end is kept, at least half this much, so that it cannot exhaust memory. */
const MAX_OUTPUT = 32 * 1024 * 1024;

export async function run(
  [program = '', ...args]: readonly string[],
  { cwd, env, stdin, sbin, user, signal }: SpawnOptions,
): Promise<ProgramResult> {
  signal.throwIfAborted();
  const path = sbin ? { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } : {};
  const unreadable = new AbortController();
  const stop = stdin ? AbortSignal.any([signal, unreadable.signal]) : signal;
  return new Promise((resolve, reject) => {
    const stdio: IOType[] = [stdin ? 'pipe' : 'ignore', 'pipe', 'pipe'];
    // The child gets its own process group, so that Ctrl-C does not reach it and its task can
    // finish.
    const options = { cwd, env: { ...path, ...env }, stdio, detached: true };
    const child = user
      ? spawnAs(user, program, args, options)
      : spawn(program, args, {
          ...options,
          env: { ...process.env, TRUEUP_KEY: undefined, ...options.env },
        });
    const text = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.setEncoding('utf8').on('data', (chunk: string) => {
        if (text[name].length > MAX_OUTPUT) text[name] = text[name].slice(-MAX_OUTPUT / 2);
        text[name] += chunk;
      });
    }
    supervise(child, { detached: true, signal: stop }, () => reject(stop.reason as Error));
    if (stdin && child.stdin) {
      // A program need not read its input. If the input fails, it must not take a part for the whole.
      const input = Readable.from(stdin).on('error', (error) => unreadable.abort(error));
      input.pipe(child.stdin.on('error', () => input.destroy()));
    }
    child.on('close', (status) => {
      if (!stop.aborted) resolve({ status: status ?? undefined, ...text });
    });
    child.on('error', (error) => {
      const missing = new TrueupError('NOT_FOUND', `There is no program ${program}.`, {
        hint: 'Install it, or put it on PATH.',
      });
      reject(errorCode(error) === 'ENOENT' ? missing : error);
    });
    // A daemon that the child started may hold the pipes open forever, so close them after its
    // exit.
    child.on('exit', () => {
      const closePipes = setTimeout(
        () => setImmediate(() => child.stdio.forEach((pipe) => pipe?.destroy())),
        1000,
      );
      child.once('close', () => clearTimeout(closePipes));
    });
  });
}
