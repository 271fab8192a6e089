import { InvalidArgumentError, Option } from 'commander';
import { repeated } from './flags.js';

function wholeNumber(value: string): number {
  if (/^\d+$/.test(value)) return Number(value);
  throw new InvalidArgumentError('Give a whole number.');
}

/** Makes an option. Each command needs its own, since commander writes to it. */
export type MakeOption = () => Option;

export const flag =
  (flags: string, description: string): MakeOption =>
  () =>
    new Option(flags, description);

const repeatable =
  (flags: string, description: string): MakeOption =>
  () =>
    new Option(flags, `${description} (repeatable)`).argParser(repeated);

const count =
  (flags: string, description: string): MakeOption =>
  () =>
    new Option(flags, description).argParser(wholeNumber);

export const choice =
  (flags: string, description: string, choices: readonly string[]): MakeOption =>
  () =>
    new Option(flags, description).choices(choices);

/** Makes an option conflict with `others`, which are keys of `Flags`. */
export const conflicting =
  (make: MakeOption, others: string[]): MakeOption =>
  () =>
    make().conflicts(others);

/** The options that several commands have. */
export const OPTIONS = {
  yes: flag('-y, --yes', 'do not ask first; needed without a terminal'),
  target: repeatable(
    '--target <pattern>',
    'only these tasks and what they need: a key, type or name, with *',
  ),
  scope: repeatable('--scope <name>', 'only the tasks of this scope, and what they need'),
  exclude: repeatable('--exclude <pattern>', 'not these tasks, nor what needs them'),
  prune: flag('--prune', 'delete what the stack owns and no longer declares'),
  maxDeletes: count('--max-deletes <n>', 'refuse to delete or replace more objects than this'),
  acceptTarget: repeatable(
    '--accept-target <connection>',
    'let this connection reach another system than before',
  ),
  policy: repeatable('--policy <file>', 'a module of policies that the plan has to meet'),
  concurrency: count('--concurrency <n>', 'how many tasks work at once (default: 16)'),
  timeout: flag(
    '--timeout <duration>',
    'how long each task may take, unless it has a timeout of its own (default: 10m)',
  ),
  summary: conflicting(flag('--summary', 'show a line for each task'), ['full']),
  full: flag('--full', 'group and fold nothing; secrets stay masked'),
  lockTimeout: flag(
    '--lock-timeout <duration>',
    "wait this long for another run's lock, such as 5m",
  ),
  var: repeatable('--var <name=value>', 'a value for a variable of the stack file'),
  varFile: repeatable('--var-file <file>', 'a YAML or JSON file of such values'),
  json: flag('--json', 'print the outcome as JSON'),
  verbose: flag('-v, --verbose', 'log every step, and show stack traces'),
  logFormat: choice('--log-format <format>', 'the format of the log on stderr', ['text', 'json']),
} satisfies Record<string, MakeOption>;
