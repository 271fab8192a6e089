#!/usr/bin/env node
import { printable } from '../core/text.js';
import { runProgram } from './program.js';

// A closed pipe, as in `trueup apply | head`, must not abort an apply.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

// For an error that escapes a stack file or a hook. Exiting is safe: the next run recovers from it.
process.on('uncaughtException', (error: unknown) => {
  const verbose = process.argv.includes('-v') || process.argv.includes('--verbose');
  const text = error instanceof Error ? (verbose && error.stack) || error.message : String(error);
  process.stderr.write(
    `INTERNAL\n  Nothing caught this error: ${printable(text, '\n')}\n  If the stack file or a task starts a promise, await it.\n`,
  );
  process.exit(1);
});

const code = await runProgram(process.argv);

// Flush and exit explicitly, since a hook that timed out may keep the process alive for ever.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
);
process.exit(code);
