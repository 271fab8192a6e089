import { getKey, isNil } from '../../core/objects.js';
import { isLookup } from '../declare.js';
import { classOf, schemaOf } from '../task-type.js';
import type { Declaration } from './declaration.js';
import { Conflict, covering, givenFields } from './merge-values.js';
import { conflictError, deciding } from './merger.js';
import type { KeyOf } from './value-text.js';

/**
 * For a key that is both managed and looked up. A lookup's values are never written, so one that the
 * managed task does not have is refused. Any later declaration may add it, so this waits for the run.
 */
export function checkLookups({ key, task, sources }: Declaration, keyOf: KeyOf): void {
  const [manager] = deciding(sources);
  if (!manager || isLookup(manager.task)) return;
  const { fields } = schemaOf(classOf(task)).table;
  for (const source of sources.filter((one) => isLookup(one.task))) {
    const asked = givenFields(source.task);
    const lacking = fields.find((field) => {
      const value = asked[field.name];
      return !isNil(value) && covering(field, getKey(task, field.name), value, keyOf) === undefined;
    });
    if (!lacking) continue;
    const hint = `This stack manages the object. Give ${lacking.name} there too, or leave it out of the lookup.`;
    throw conflictError(key, source, manager, new Conflict(lacking.name, hint));
  }
}
