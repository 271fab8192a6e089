import { formatDuration } from '../../core/duration.js';
import type { TrueupError } from '../../core/errors.js';
import type { Logger } from '../../core/logger.js';
import { listSome } from '../../core/text.js';
import type { Action, RunEvent, Step } from '../types.js';

export const PAST: Readonly<Record<Action, string>> = {
  create: 'created',
  update: 'updated',
  replace: 'replaced',
  delete: 'deleted',
  refresh: 'refreshed',
};

export function whatChanges({ action, changes, refreshedBy }: Step): string {
  if (action === 'refresh') return ` for ${listSome(refreshedBy ?? [])}`;
  const paths = action === 'update' || action === 'replace' ? changes.map(({ path }) => path) : [];
  return paths.length > 0 ? `: ${listSome([...new Set(paths)])}` : '';
}

/**
 * A text that is the same for the failures that one cause gives to several tasks: those that say
 * the same, but for the task's own name.
 */
export function causeOf({ code, detail, hint, task = '' }: TrueupError): string {
  const name = task.slice(task.indexOf('/') + 1).replace(/@[^@/]*$/, '');
  // Of `Deployment/shop/web`, a message may have only `web`. A number may as well be an exit code.
  const own = [task, name, name.split('/').at(-1)!].filter((word) => /\D/.test(word));
  const withoutName = (text = ''): string =>
    text.replace(/[\w/@-]+(?:\.[\w/@-]+)*/g, (word) => (own.includes(word) ? '\0' : word));
  return JSON.stringify([code, withoutName(detail), withoutName(hint)]);
}

/** For each logger, the first task that each cause has failed in the current phase. */
const firstToFail = new WeakMap<Logger, Map<string, string>>();

/** Every failed task has a line, but only the first of a cause repeats what the error says. */
function failureLine(logger: Logger, task: string, error: TrueupError): string {
  const causes = firstToFail.get(logger) ?? new Map<string, string>();
  const first = causes.get(causeOf(error)) ?? task;
  firstToFail.set(logger, causes.set(causeOf(error), first));
  return first === task ? `${task} failed: ${error.detail}` : `${task} failed as ${first} did`;
}

/**
 * Logs a run's events. A run that finds nothing to do logs at debug level alone. A change is one
 * line at info level: when it is planned in a dry run, and when it is done in an apply.
 */
export function logEvent(logger: Logger, event: RunEvent, dryRun: boolean): void {
  const meta = { event: event.type, ...('task' in event && { task: event.task }) };
  switch (event.type) {
    case 'phase':
      firstToFail.delete(logger);
      return void logger.debug(`${event.phase}: ${event.total} to visit`, meta);
    case 'checked':
      return void logger.debug(`${event.task} checked`, meta);
    case 'plan':
      for (const step of event.plan.steps) {
        const { task, action } = step;
        logger[dryRun ? 'info' : 'debug'](`${task} to ${action}${whatChanges(step)}`, {
          ...meta,
          task,
          action,
        });
      }
      return;
    case 'start':
      return void logger.debug(`${event.task} starts to ${event.action}`, meta);
    case 'done': {
      const { step, ms } = event;
      const message = `${step.task} ${PAST[step.action]}${whatChanges(step)} (${formatDuration(ms)})`;
      return void logger.info(message, { ...meta, action: step.action, ms: Math.round(ms) });
    }
    case 'failed':
      return void logger.error(failureLine(logger, event.task, event.error), {
        ...meta,
        code: event.error.code,
      });
    case 'retry':
      return void logger.warn(
        `${event.task} tries again in ${formatDuration(event.ms)}: ${event.reason}`,
        meta,
      );
    case 'waiting':
      return void logger.info(`${event.task ?? 'The run'} waits: ${event.reason}`, meta);
    case 'notice':
      return void logger.warn(`${event.task ? `${event.task}: ` : ''}${event.message}`, meta);
    case 'log':
      return void logger[event.level](`${event.task}: ${event.message}`, {
        ...meta,
        ...(event.meta && { data: event.meta }),
      });
  }
}
