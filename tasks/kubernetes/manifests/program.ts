import { spawnSync } from 'node:child_process';
import { devNull } from 'node:os';
import { TrueupError } from '../../../src/index.js';

const MAX_OUTPUT = 64 * 2 ** 20;
const TIMEOUT_MINUTES = 5;
const MAX_MESSAGE = 4000;

const INSTALL = {
  helm: 'Install Helm 3 or 4, and put it on PATH.',
  kubectl: 'Install kubectl, and put it on PATH.',
};

/** What a program printed: its output if it succeeded, and else its complaint. */
export type ProgramResult =
  | { readonly output: Buffer; readonly complaint?: undefined }
  | { readonly output?: undefined; readonly complaint: string };

export const loadFailed = (detail: string, hint: string): TrueupError =>
  new TrueupError('LOAD_FAILED', detail, { hint });

/** Cuts a long complaint. Mask it first, since half of a secret may not be recognised. */
export const shortened = (text: string): string =>
  text.length > MAX_MESSAGE ? `${text.slice(0, MAX_MESSAGE)}…` : text;

/** A path or a URL, without the credentials and the query that a URL may carry. */
export const withoutCredentials = (text: string): string =>
  text.replace(/(:\/\/)[^/\s]*@/g, '$1').replace(/(:\/\/[^\s?"]*)\?[^\s"]*/g, '$1');

/** No kubeconfig, and none of Helm's variables that name a cluster or print values. */
function offlineEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^(HELM_(KUBE|NAMESPACE$|DEBUG$)|KUBERNETES_(SERVICE_|MASTER$))/.test(name),
  );
  return { ...Object.fromEntries(kept), KUBECONFIG: devNull, TRUEUP_KEY: undefined };
}

/** Runs the user's own program, with no shell and no cluster. `subject` is what it renders. */
export function runProgram(
  program: keyof typeof INSTALL,
  args: readonly string[],
  subject: string,
  input = '',
): ProgramResult {
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, {
    input,
    env: offlineEnvironment(),
    maxBuffer: MAX_OUTPUT,
    timeout: TIMEOUT_MINUTES * 60_000,
    killSignal: 'SIGKILL',
  });
  const code = error && 'code' in error ? String(error.code) : undefined;
  if (code === 'ENOENT')
    throw loadFailed(`There is no ${program} on PATH to render ${subject}.`, INSTALL[program]);
  if (code === 'ENOBUFS') {
    const hint = 'Look for a loop that runs away, or split it up.';
    throw loadFailed(`${program} printed over 64 MiB for ${subject}.`, hint);
  }
  if (code === 'ETIMEDOUT') {
    const hint = 'Check that what it downloads can be reached, or use a local copy.';
    throw loadFailed(`${program} took over ${TIMEOUT_MINUTES} minutes for ${subject}.`, hint);
  }
  // A program that fails early does not read its input.
  if (error && code !== 'EPIPE')
    throw loadFailed(`Cannot run ${program}: ${code ?? error.message}.`, INSTALL[program]);
  if (status === 0) return { output: stdout };
  const complaint = stderr.toString().trim();
  return { complaint: complaint || `It ended with ${signal ?? `status ${status}`}.` };
}
