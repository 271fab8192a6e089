import { setImmediate } from 'node:timers/promises';

/** What a write gives once the reader has gone: of a pipe, a socket or a terminal. */
const READER_GONE = ['EPIPE', 'ECONNRESET', 'EIO'];

// Each `write` is bound here, because `--json` later points `process.stdout.write` at stderr.
const outputs = [process.stdout, process.stderr].map((stream) => ({
  stream,
  write: stream.write.bind(stream),
  failed: false,
}));

// A closed pipe, as in `trueup apply | head`, must not abort an apply.
for (const output of outputs) {
  output.stream.on('error', (error: NodeJS.ErrnoException) => {
    const isFirst = !output.failed;
    output.failed = true;
    if (isFirst && !READER_GONE.includes(error.code ?? '')) throw error;
  });
}

const pending = (): typeof outputs =>
  outputs.filter(({ stream, failed }) => !failed && stream.writableLength > 0);

let exitCode = 0;

/**
 * Ends the process once stdout and stderr have taken all that was written, however slowly they are
 * read. It exits explicitly, since a hook that timed out may keep the process alive for ever. Of
 * several calls, the first code that is not 0 counts.
 */
export async function exitWhenFlushed(code: number): Promise<never> {
  exitCode ||= code;
  do {
    await Promise.all(pending().map(({ write }) => new Promise((done) => write('', done))));
    // The logger's last lines, and a rejection that nothing handled, may come as late as this.
    await setImmediate();
  } while (pending().length > 0);
  process.exit(exitCode);
}

/** Like `exitWhenFlushed`, but if no output is waiting, nothing else gets to run. */
export function exitSoon(code: number): void {
  if (pending().length === 0) process.exit(code);
  void exitWhenFlushed(code);
}
