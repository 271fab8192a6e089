import { createHash } from 'node:crypto';
import { isNil } from '../core/objects.js';
import { toPlain } from '../diff/display/plain.js';
import { present } from '../diff/display/present.js';
import { visitField } from '../graph/graph.js';
import type { Run } from './run.js';
import type { Digests } from './plan/saved-plan.js';

/**
 * Digests of the declared fields of the tasks that will be written. They are taken of the values as
 * a plan would show them, so they say nothing of a secret. Fields that follow other tasks are left out.
 */
export function digestsOf(run: Run): Digests {
  const digests = new Map<string, Record<string, string>>();
  for (const { key, planned, changes, declared } of run.states) {
    if (!planned || !changes) continue;
    const fields: Record<string, string> = {};
    for (const place of changes.fieldNodes()) {
      let follows = false;
      visitField(declared, place.key as string, () => (follows = true));
      if (follows || isNil(place.expected)) continue;
      const shown = toPlain(present(place, place.expected));
      const text = run.reporter.redactor.occursIn(shown) ? '' : JSON.stringify(shown);
      fields[place.key as string] = createHash('sha256').update(text).digest('hex').slice(0, 16);
    }
    digests.set(key, fields);
  }
  return Object.fromEntries([...digests.keys()].sort().map((key) => [key, digests.get(key)!]));
}
