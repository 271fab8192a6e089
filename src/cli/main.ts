#!/usr/bin/env node
import { runProgram } from './program.js';

// A closed pipe, as in `trueup apply | head`, must not abort an apply.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const code = await runProgram(process.argv);

// Node reports a rejection that nothing handled only at the next turn of its event loop.
await new Promise(setImmediate);

// Flush and exit explicitly, since a hook that timed out may keep the process alive for ever.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
);
process.exit(code);
