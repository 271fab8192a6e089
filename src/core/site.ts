import { isAbsolute, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A location in the user's code. */
export interface Site {
  readonly file: string;
  readonly line: number;
  /** Counted from 1. Only mistakes in data files have one. */
  readonly column?: number;
}

/**
 * A captured call stack. Formatting is the costly part, so it happens only when `stack` is read.
 */
export interface Trace {
  readonly stack?: string;
  /** In place of a call stack, for what a data file declares. */
  readonly site?: Site;
}

let declaring: Trace | undefined;

/** Runs `declare` so that the traces it captures name this place in a data file. */
export function tracedTo<T>(site: Site, declare: () => T): T {
  const outer = declaring;
  declaring = { site };
  try {
    return declare();
  } finally {
    declaring = outer;
  }
}

/** Captures the call stack above `callee`. */
export function captureTrace(callee: (...args: never[]) => unknown, frames = 2): Trace {
  if (declaring) return declaring;
  const trace = {};
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = frames;
  Error.captureStackTrace(trace, callee);
  Error.stackTraceLimit = limit;
  return trace;
}

const FRAME = /^\s*at (?:async )?(?:.*? \()?((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+):\d+\)?$/;

/** Every frame of a trace that lies in a file, innermost first. */
export function sitesOf(trace: Trace | undefined): Site[] {
  if (trace?.site) return [trace.site];
  return (trace?.stack ?? '').split('\n').flatMap((frame) => {
    const [, path, line] = FRAME.exec(frame) ?? [];
    if (path === undefined) return [];
    return { file: path.startsWith('file:') ? fileURLToPath(path) : path, line: Number(line) };
  });
}

export const siteOf = (trace: Trace | undefined): Site | undefined => sitesOf(trace)[0];

/** `stack.ts:12`: relative to the working directory where the file lies below it. */
export function formatSite({ file, line, column }: Site): string {
  const near = relative(process.cwd(), file);
  const position = column === undefined ? line : `${line}:${column}`;
  return `${near.startsWith('..') || isAbsolute(near) ? file : near}:${position}`;
}
