#!/usr/bin/env node
import { printable } from '../core/text.js';
import { exitSoon, exitWhenFlushed } from './exit.js';
import { runProgram } from './program.js';

// For an error that escapes a stack file or a hook. Exiting is safe: the next run recovers from it.
process.on('uncaughtException', (error: unknown) => {
  const verbose = process.argv.includes('-v') || process.argv.includes('--verbose');
  const text = error instanceof Error ? (verbose && error.stack) || error.message : String(error);
  process.stderr.write(
    `INTERNAL\n  Nothing caught this error: ${printable(text, '\n')}\n  If the stack file or a task starts a promise, await it.\n`,
  );
  exitSoon(1);
});

await exitWhenFlushed(await runProgram(process.argv));
