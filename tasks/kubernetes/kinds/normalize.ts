import { withoutRepeats } from '../apply/checks/repeats.js';
import { isBuiltInGroup } from '../apply/checks/schema.js';
import { groupKind, type Kind } from '../client/discovery.js';
import type { Json } from '../client/plain-data.js';
import { toPlain, withApiNames } from './client-models.js';

/** The key of a task's notices about what was left out of its fields. A run's copy has them too. */
const REPEATS = Symbol('repeats');

interface Normalized {
  objectKind(): Kind;
  [REPEATS]?: ReadonlySet<string>;
}

export const repeatsIn = (task: Normalized): Iterable<string> => task[REPEATS] ?? [];

/**
 * Makes these fields of a task hold what is to be sent, in whichever way they are assigned: plain
 * data, under the API's names, and without repeats. The engine has no hook for that, and validates
 * and compares what it reads from a field.
 */
export function normalizeFields(task: Normalized, ...names: string[]): void {
  for (const name of names) {
    let value: unknown;
    let isNormal = true;
    Object.defineProperty(task, name, {
      enumerable: true,
      configurable: true,
      set(given: unknown) {
        [value, isNormal] = [given, typeof given !== 'object'];
      },
      // The work waits for a read, since the kind may be assigned after this field.
      get() {
        if (isNormal) return value;
        const kind = task.objectKind();
        isNormal = typeof kind.apiVersion === 'string' && typeof kind.kind === 'string';
        value = toPlain(value, name);
        return isNormal ? (value = normalize(task, kind, name, value)) : value;
      },
    });
  }
}

function normalize(task: Normalized, kind: Kind, name: string, value: unknown): unknown {
  // The lists of a custom resource mean what its definition says.
  if (name !== 'metadata' && !isBuiltInGroup(kind.apiVersion)) return value;
  const fields = { [name]: name === 'spec' ? withApiNames(groupKind(kind), value) : value };
  const normal = withoutRepeats(fields, '', (sentence, joined) => {
    if (joined) task[REPEATS] = new Set([...repeatsIn(task), sentence]);
  });
  return (normal as Json)[name];
}
