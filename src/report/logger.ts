import { Writable } from 'node:stream';
import { lazyPackage } from '../core/lazy.js';
import type { Logger, LogLevel } from '../core/logger.js';
import { printable } from '../core/text.js';
import { painter } from './style.js';

const winston = lazyPackage<typeof import('winston')>('winston');

export interface LoggerOptions {
  readonly level: LogLevel;
  readonly format: 'text' | 'json';
  readonly color: boolean;
  /** For text. JSON always has them. */
  readonly timestamps?: boolean;
  /** Takes one line at a time, with its line break. */
  readonly write: (line: string) => void;
}

const LEVELS: readonly LogLevel[] = ['error', 'warn', 'info', 'debug'];
const COLORS = { error: 'red', warn: 'yellow', info: 'cyan', debug: 'dim' } as const;

/**
 * A winston logger. Winston is loaded by the first line that is logged, so a quiet run never loads
 * it.
 */
export function createLogger(options: LoggerOptions): Logger {
  let logger: ReturnType<typeof build> | undefined;
  const at = (level: LogLevel): Logger[LogLevel] =>
    LEVELS.indexOf(level) > LEVELS.indexOf(options.level)
      ? () => {}
      : (message, meta) => (logger ??= build(options)).log({ ...meta, level, message });
  return { error: at('error'), warn: at('warn'), info: at('info'), debug: at('debug') };
}

function build(options: LoggerOptions): import('winston').Logger {
  const { level, format: style, color, timestamps, write } = options;
  const { createLogger, format, transports } = winston();
  const paint = painter({ color });
  const text = format.printf((info) => {
    const data = info.data === undefined ? '' : ` ${JSON.stringify(info.data)}`;
    const time = timestamps ? `${paint('dim', new Date().toISOString())} ` : '';
    return `${time}${paint(COLORS[info.level as LogLevel], info.level.padEnd(5))} ${printable(`${info.message as string}${data}`)}`;
  });
  const stream = new Writable({
    decodeStrings: false,
    write(line: string, _, done) {
      write(line);
      done();
    },
  });
  return createLogger({
    level,
    format: style === 'json' ? format.combine(format.timestamp(), format.json()) : text,
    transports: [new transports.Stream({ stream, eol: '\n' })],
  });
}
