// A mistyped command line may hold a secret anywhere, so its errors name a flag or a position, and
// quote no value.
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { nearest } from '../core/text.js';
import type { CommandLine } from './command.js';

const ASSIGNMENT = /^[\w.-]+=/;
const STACK_FILE = /\.(?:[cm]?[jt]s|ya?ml|json)$/i;

/** The flags that name a file to read, by their key in `Flags`. */
const INPUT_FLAGS = {
  varFile: '--var-file',
  filename: '-f',
  kubeconfig: '--kubeconfig',
  plan: '--plan',
  from: '--from',
} as const;

const seemsFile = (word: string): boolean =>
  existsSync(word) || (STACK_FILE.test(word) && !ASSIGNMENT.test(word));

const VAR_HINT = 'for a variable, write --var name=value';

/** A usage error, without what the user typed after the name of a flag. */
export function withoutValues(message: string, command: Command): string {
  const [, option] = /^error: unknown option '([^]*)'/.exec(message) ?? [];
  if (option !== undefined) {
    const [name = ''] = /^--[a-z-]*|^-./.exec(option) ?? [];
    if (name === option) return message;
    const meant = nearest(
      name,
      command.options.flatMap(({ long }) => long ?? []),
    );
    return `error: unknown option '${name}…'\n${meant ? `(Did you mean ${meant}?)\n` : ''}`;
  }
  if (message.startsWith('error: unknown command') && !/\n\(Did you mean .*\n$/.test(message))
    return 'error: unknown command\n';
  return message
    .replace(/ \(got ([^]*)\)\n$/, (all, word: string) => (seemsFile(word) ? all : '\n'))
    .replace(/^(error: option '[^']*' argument) '[^]*' (is invalid\.)/, '$1 $2');
}

/** Refuses what stands for a file but is more likely a variable, or the rest of one that lacks quotes. */
export function strayValueError({ command, file, args, flags }: CommandLine): string | undefined {
  const files = [file ?? [], ['watch', 'schema', 'list'].includes(command) ? args : []].flat();
  const stray = files.findIndex(
    (one) => (flags.var !== undefined || ASSIGNMENT.test(one)) && !seemsFile(one),
  );
  if (stray >= 0) return `argument ${stray + 1} is not a file; ${VAR_HINT}, as one word`;
  for (const [key, flag] of Object.entries(INPUT_FLAGS)) {
    const paths = [flags[key as keyof typeof INPUT_FLAGS] ?? []].flat();
    if (paths.some((one) => ASSIGNMENT.test(one) && !existsSync(one)))
      return `${flag} takes a file; ${VAR_HINT}`;
  }
  return undefined;
}

/** Words that may be valid, and that an error must not repeat in case they are misplaced secrets. */
export function doubtfulWords({ args, flags }: CommandLine): string[] {
  const { var: assignments = [], ...others } = flags;
  const misplaced = [...args, ...Object.values(others).flat()].filter(
    (word): word is string =>
      typeof word === 'string' && ASSIGNMENT.test(word) && !existsSync(word),
  );
  // In a value that lacks its name, such as base64 with padding, the start passes for the name.
  const nameless = assignments.flatMap((one) => {
    const [, name, value = ''] = /^([^=]+)=([^]*)$/.exec(one) ?? [];
    const usual = /^=?$/.test(value) ? /^(?:[a-z_.-]+|[A-Z_]+)$/ : /^[\w.-]+$/;
    return name === undefined || usual.test(name) ? [] : name;
  });
  return [...misplaced, ...nameless];
}
