import { createHash } from 'node:crypto';
import { byText, isNil } from '../../core/objects.js';
import { toPlain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import { visitField } from '../../graph/graph.js';
import type { Redactor } from '../run/redactor.js';
import type { PlannedTask } from './planned-task.js';
import type { Digests } from './saved-plan.js';

/**
 * Digests of the declared fields of the tasks that will be written. They are taken of the values as
 * a plan would show them, so they say nothing of a secret. Fields that take from other
 * tasks are left out.
 */
export function digestsOf(redactor: Redactor, tasks: readonly PlannedTask[]): Digests {
  const digests = new Map<string, Record<string, string>>();
  for (const { action, observation, changes } of tasks) {
    if (!action || !changes) continue;
    const fields: Record<string, string> = {};
    for (const field of changes.fieldNodes()) {
      let usesTask = false;
      visitField(observation.node.task, field.key as string, () => (usesTask = true));
      if (usesTask || isNil(field.expected)) continue;
      const shown = toPlain(present(field, field.expected));
      const text = redactor.occursIn(shown) ? '' : JSON.stringify(shown);
      fields[field.key as string] = createHash('sha256').update(text).digest('hex').slice(0, 16);
    }
    digests.set(observation.key, fields);
  }
  return Object.fromEntries([...digests].sort(([a], [b]) => byText(a, b)));
}
