import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import type { CommandLine, CommandSpec } from './command.js';
import { COMMANDS } from './commands.js';
import type { Flags } from './flags.js';
import { addManifestOptions, usesManifests, stackUsageError } from './manifest-flags.js';
import { strayValueError, withoutValues } from './usage-errors.js';

/** Parses the command line and runs the command. Resolves to the exit code. */
export async function runProgram(argv: readonly string[]): Promise<number> {
  const { version } = createRequire(import.meta.url)('trueup/package.json') as { version: string };
  let code = 0;
  const program = new Command('trueup')
    .description('Makes real infrastructure match a stack of tasks.')
    .version(version)
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  quoteNoValues(program);
  for (const spec of COMMANDS) {
    const command = addCommand(program, spec).action(async () => {
      const line = parse(command, spec);
      const { invoke } = await import('./invoke.js');
      code = await invoke(spec, line);
    });
  }
  try {
    await program.parseAsync(argv);
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    throw error;
  }
}

function quoteNoValues(command: Command): void {
  command.configureOutput({ outputError: (text, write) => write(withoutValues(text, command)) });
}

function addCommand(program: Command, spec: CommandSpec): Command {
  const command = program.command(spec.name).description(spec.description);
  quoteNoValues(command);
  if (spec.stack)
    command.argument('[file]', 'the stack file: .ts, .mts, .js, .mjs, .yaml, .yml or .json');
  for (const [syntax, description] of spec.arguments ?? [])
    command.argument(spec.stack ? syntax.replace(/^<(.*)>$/, '[$1]') : syntax, description);
  for (const make of spec.options) command.addOption(make());
  if (spec.stack)
    addManifestOptions(command, spec.stack === 'either' ? { ...spec, stack: 'reads' } : spec);
  return command;
}

function parse(command: Command, spec: CommandSpec): CommandLine {
  const flags = command.opts<Flags>();
  const args = [...command.args];
  const file = spec.stack && !usesManifests(flags) ? args.shift() : undefined;
  const line = { command: spec.name, file, args, flags };
  const message =
    (spec.stack && stackUsageError(spec, line)) ?? spec.usageError?.(line) ?? strayValueError(line);
  return message ? command.error(`error: ${message}`) : line;
}
