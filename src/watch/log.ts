import { formatDuration } from '../core/duration.js';
import { locationOf, type TrueupError } from '../core/errors.js';
import type { Logger, LogLevel } from '../core/logger.js';
import { listSome, plural } from '../core/text.js';
import { PAST, whatChanges } from '../engine/run/log-events.js';
import type { WatchEvent } from './types.js';

const ROLES = { leader: 'leading', standby: 'standing by', observer: 'observing' };

/** An error on one line. Of several, only the first is shown. */
function oneLine(error: TrueupError): string {
  const [first = error, ...others] = error.errors;
  const place = locationOf(first);
  const more = others.length > 0 ? `(${plural(others.length, 'more error')})` : '';
  const parts = [first.code, place && `${place}:`, first.detail, first.hint, more];
  return parts
    .filter(Boolean)
    .join(' ')
    .replace(/\s*\n\s*/g, ' ');
}

function lineOf(event: WatchEvent): [level: LogLevel, message: string, meta?: object] {
  switch (event.type) {
    case 'role':
      return ['info', `${ROLES[event.role]}: ${event.reason}`, { role: event.role }];
    case 'update':
      return event.error
        ? ['error', `the last good version stays in force: ${oneLine(event.error)}`]
        : ['info', 'a new version is in force'];
    case 'pass': {
      const { trigger, read, written, ms } = event;
      return [
        'debug',
        `${trigger} pass: ${read} read, ${written} written in ${formatDuration(ms)}`,
      ];
    }
    case 'change':
    case 'drift': {
      const { task, step, cause } = event;
      const verb = event.type === 'change' ? PAST[step.action] : `to ${step.action}`;
      const meta = { action: step.action, paths: step.changes.map(({ path }) => path), cause };
      const level = event.type === 'change' ? 'info' : 'warn';
      return [level, `${task} ${verb}${whatChanges(step)} (${cause})`, meta];
    }
    case 'recovered':
      return ['info', event.task ? `${event.task} is true again` : 'working again'];
    case 'failed': {
      const { error, repeated, ms } = event;
      const message = `${oneLine(error)} Next try in ${formatDuration(ms)}.`;
      return [repeated ? 'debug' : 'error', message, { code: error.code }];
    }
    case 'contested': {
      const { task, paths, by = 'something else' } = event;
      const what = paths.length > 0 ? `${listSome(paths)} of ${task}` : task;
      const cure = 'Stop that, or take it out of the stack. Until then it is repaired less often.';
      return ['warn', `${by} keeps undoing ${what}. ${cure}`, { paths }];
    }
    case 'waiting':
      return ['info', `${event.task} is not ready: ${event.reason}`];
    case 'notice':
      return ['warn', `${event.task ? `${event.task}: ` : ''}${event.message}`];
    case 'log':
      return [event.level, `${event.task}: ${event.message}`, event.meta && { data: event.meta }];
  }
}

/** One line for each event. A pass that finds nothing new has only a line at debug level. */
export function logWatchEvent(logger: Logger, event: WatchEvent): void {
  const [level, message, meta] = lineOf(event);
  const { type, stack } = event;
  const task = 'task' in event && { task: event.task };
  logger[level](`${stack}: ${message}`, { event: type, stack, ...task, ...meta });
}
