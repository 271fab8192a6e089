import {
  existsSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { messageOf, TrueupError } from '../../core/errors.js';
import { printable } from '../../core/text.js';
import { table } from '../../report/table.js';
import type { Invocation } from '../command.js';
import { SANDBOX, STARTER_IGNORES, STARTER_PACKAGE, STARTER_STACK } from '../starter.js';

const [STACK, LINK, BIN] = ['stack.ts', 'node_modules/trueup', 'node_modules/.bin/trueup'];

export async function run({ args: [given = '.'], terminal }: Invocation): Promise<number> {
  // An empty name, as from an unset shell variable, must not resolve to the working directory.
  if (given === '')
    throw new TrueupError('INVALID_OPTION', 'The name of the folder is empty.', {
      hint: 'Give a name, or leave it out for this folder.',
    });
  const dir = resolve(given);
  try {
    const files = writeStarter(dir);
    terminal.text(report(dir, files.written));
    terminal.json({ dir, ...files });
    return 0;
  } catch (cause) {
    if (cause instanceof TrueupError) throw cause;
    throw new TrueupError('INVALID_OPTION', `Cannot write to ${given}: ${messageOf(cause)}`, {
      hint: 'Give a folder that you may write to.',
      cause,
    });
  }
}

function writeStarter(dir: string): { written: string[]; kept: string[] } {
  const exists = (name: string): boolean =>
    lstatSync(join(dir, name), { throwIfNoEntry: false }) !== undefined;
  // An existing sandbox folder is refused too, since applying the starter would write into it.
  const existing = [STACK, SANDBOX].find(exists);
  if (existing !== undefined) {
    throw new TrueupError(
      'OCCUPIED',
      `${join(dir, existing)} exists already, so nothing was written.`,
      {
        hint: 'Give another folder: trueup init DIR.',
      },
    );
  }
  mkdirSync(dir, { recursive: true });
  const file = (text: string) => (path: string) => writeFileSync(path, text, { flag: 'wx' });
  const link = (target: string) => (path: string) => symlinkSync(target, path, 'junction');
  const installed = dirname(createRequire(import.meta.url).resolve('trueup/package.json'));
  const writers: Record<string, (path: string) => void> = {
    [STACK]: file(STARTER_STACK),
    '.gitignore': file(STARTER_IGNORES.map((line) => `${line}\n`).join('')),
    // trueup is in no registry, so it is linked. Without the link in .bin, npx would ask a registry.
    ...(!findsTrueup(realpathSync(dir)) && {
      'package.json': file(STARTER_PACKAGE),
      [LINK]: link(installed),
      [BIN]: link('../trueup/dist/src/cli/main.js'),
    }),
  };
  const kept = Object.keys(writers).filter(exists);
  const written = Object.keys(writers).filter((name) => !kept.includes(name));
  for (const name of written) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writers[name]!(join(dir, name));
  }
  return { written, kept };
}

/** Whether `import 'trueup'` works in a folder. */
const findsTrueup = (dir: string): boolean =>
  existsSync(join(dir, LINK, 'package.json')) ||
  (dirname(dir) !== dir && findsTrueup(dirname(dir)));

function report(dir: string, written: readonly string[]): string {
  const fromCwd = relative(process.cwd(), dir);
  const path = fromCwd.startsWith('..') ? dir : fromCwd.replace(/^-/, './-');
  const quoted = /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  const commands = table([
    ...(path === '' ? [] : [[`cd ${printable(quoted)}`]]),
    [`npx trueup plan ${STACK}`, '# shows what would change'],
    [`npx trueup apply ${STACK}`, `# makes it so, in ${SANDBOX}/ alone`],
    [`npx trueup explain ${STACK} /app/app.conf`, '# shows how a task is compared'],
    ['npx trueup types', '# lists what else can be declared'],
  ]);
  return [
    `Wrote ${written.filter((name) => name !== LINK && name !== BIN).join(', ')}.`,
    ...(written.includes('.gitignore')
      ? []
      : [`Left .gitignore as it is. It should list ${STARTER_IGNORES.join(', ')}.`]),
    ...(written.includes(LINK)
      ? [`Linked ${LINK} to this trueup. To give the project its own, npm install the tarball.`]
      : []),
    '',
    ...commands.map((line) => `  ${line}`),
  ].join('\n');
}
