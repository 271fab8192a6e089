import { TrueupError } from '../../../core/errors.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import { reviveTask } from '../../../inventory/stored-tasks.js';
import { IS_SAME_OBJECT } from '../../../model/ownership.js';
import { classOf, schemaOf } from '../../../model/task-type.js';
import type { Resolved } from '../../../values/resolve.js';
import { readUntil } from '../../observe/consistency.js';
import { findAll, setInstanceId, soleMatch } from '../../observe/find.js';
import { exists, rawIdIn, type Existing } from '../../observe/observation.js';
import { identityOfEntry, identityOfTask } from '../../ownership/entry-matcher.js';
import type { Run } from '../../run/run.js';
import type { TaskContext } from '../../run/task-context.js';
import type { DeleteTarget } from '../delete-target.js';
import type { Candidate } from './orphan.js';

/** By task type, the IDs that entries have. */
export type RecordedIds = ReadonlyMap<string, ReadonlySet<unknown>>;

export function idsIn(entries: readonly InventoryEntry[]): RecordedIds {
  const ids = new Map<string, Set<unknown>>();
  for (const { type, id } of entries)
    if (id !== undefined) ids.set(type, (ids.get(type) ?? new Set()).add(id));
  return ids;
}

/**
 * Finds the very object that an entry stands for, and never another of the same name. `moved` means
 * that its identity no longer leads to the recorded address.
 */
export async function findRecorded(
  run: Pick<Run, 'connections' | 'types' | 'redactor' | 'confirmReadsSince'>,
  { entry, declaredAs }: Candidate,
  recordedIds: RecordedIds,
  ctx: TaskContext,
): Promise<DeleteTarget | 'missing' | 'moved'> {
  const connection = declaredAs ? declaredAs.node.connection : entry.connection;
  if (connection !== undefined && !run.connections.isDeclared(connection)) {
    throw new TrueupError(
      'NO_CONNECTION',
      `It was made through the connection ${connection}, which is no longer declared.`,
      {
        hint: 'Declare that connection until the object is deleted. To leave the object be, run trueup forget.',
      },
    );
  }
  const declared = declaredAs && exists(declaredAs) && !isEdited(declaredAs, entry) && declaredAs;
  const instance = declared ? declared.instance : await reviveTask(entry, run.types);
  // The hooks run under the entry's key, whose marker may lead to another object.
  if (declared && declared.key !== entry.task)
    setInstanceId(declared, rawIdIn(declared, declared.actual));
  if (instance.locate && entry.address !== undefined) {
    const address = await ctx.readAndVerifyTarget(() => instance.locate?.(ctx));
    if (address !== entry.address) return 'moved';
  }

  const idField = schemaOf(classOf(instance)).id?.name;
  const idOf = ({ values }: Resolved): unknown => idField && values[idField];
  // An announced creation has no ID yet: its object is the match that no other entry has the ID of.
  const isRecorded = (found: Resolved): boolean =>
    entry.id === undefined
      ? !recordedIds.get(entry.type)?.has(idOf(found))
      : entry.id === (idOf(found) ?? entry.id);
  const find = async (): Promise<Resolved | undefined> =>
    soleMatch(instance, (await findAll(run.redactor, instance, ctx)).filter(isRecorded));
  const since = run.confirmReadsSince;
  const actual = await (since === undefined ? find() : readUntil(ctx, since, find, Boolean));
  return actual ? { instance, actual } : 'missing';
}

/** A task whose identity has changed and was never applied has the object, but does not describe it. */
const isEdited = ({ instance }: Existing, entry: InventoryEntry): boolean =>
  IS_SAME_OBJECT in instance && identityOfTask(instance) !== identityOfEntry(entry);
