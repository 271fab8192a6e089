import { byText, isNil } from '../../core/objects.js';
import { toPlain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import { visitField } from '../../graph/graph.js';
import type { Redactor } from '../run/redactor.js';
import { digestOf } from './bindings.js';
import type { PlannedTask } from '../plan/planned-task.js';
import type { Digests } from './saved-plan.js';

/**
 * The digests that a saved plan of format 1 has in place of bindings, so this must never change.
 * They leave out options, fields that take from other tasks, and text that holds a secret.
 */
export function digestsOfFormat1(redactor: Redactor, tasks: readonly PlannedTask[]): Digests {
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
      fields[field.key as string] = digestOf(text);
    }
    digests.set(observation.key, fields);
  }
  return Object.fromEntries([...digests].sort(([a], [b]) => byText(a, b)));
}
