import { combine, TrueupError } from '../core/errors.js';
import { plural, printable } from '../core/text.js';
import { buildGraph } from '../graph/graph.js';
import type { Stack } from '../model/stack.js';
import type { Terminal } from './terminal.js';
import type { Flags } from './flags.js';
import { loadManifests } from './load-manifests.js';
import { isDataFile, loadStack, parseVars } from './load-stack.js';

/** The terminal cuts a combined error off after this many, so longer lists go in batches. */
const BATCH = 25;

async function loadAndCheck(file: string | undefined, flags: Flags): Promise<Stack> {
  if (file !== undefined && isDataFile(file)) {
    const { checkStack } = await import('../stackfile/read/read-stack.js');
    return checkStack(file, { vars: parseVars(flags.var ?? []), varFiles: flags.varFile ?? [] });
  }
  const stack = await (file === undefined ? loadManifests(flags) : loadStack(file, flags));
  buildGraph(stack);
  return stack;
}

/** `trueup validate`, which reaches no system. With no `file`, the flags name manifests. */
export async function validateCommand(
  file: string | undefined,
  flags: Flags,
  terminal: Terminal,
): Promise<number> {
  try {
    const { name, tasks } = await loadAndCheck(file, flags);
    terminal.text(`The stack ${printable(name)} is valid: ${plural(tasks.length, 'task')}.`);
    terminal.json({ stack: name, valid: true, tasks: tasks.length });
    return 0;
  } catch (error) {
    const errors = error instanceof TrueupError ? error.errors : [];
    if (flags.json || errors.length <= BATCH) terminal.error(error, { valid: false });
    else
      for (let at = 0; at < errors.length; at += BATCH)
        terminal.error(combine(errors.slice(at, at + BATCH)));
    return 1;
  }
}

/** `trueup schema`. A stack file adds its own types. */
export async function schemaCommand(
  file: string | undefined,
  flags: Flags,
  terminal: Terminal,
): Promise<number> {
  const { stackSchema } = await import('../stackfile/schema.js');
  const { readImports } = await import('../stackfile/read/read-stack.js');
  const isData = file !== undefined && isDataFile(file);
  if (file !== undefined && !isData) await loadStack(file, flags);
  const schema = await stackSchema(isData ? await readImports(file) : undefined);
  terminal.text(JSON.stringify(schema, undefined, 2));
  terminal.json(schema);
  return 0;
}
