import { isDeepStrictEqual } from 'node:util';
import type { ChangeSet, Context, Task } from '../../../src/index.js';
import { describeJob, JOB } from '../apply/readiness/jobs.js';
import { toObject, valueToSend } from '../apply/layout.js';
import { markerOf, withMarker } from '../apply/marker.js';
import { noteMaskedImages } from '../apply/diff/masked-images.js';
import { noteOwners } from '../apply/deletion/needs.js';
import { blameField, checkNewObject, checkProvisionalChange } from '../apply/checks/new-object.js';
import { addNullChanges, nullsToSend, withNulls } from '../apply/checks/nulls.js';
import { resolveAddress, resolveRef, type ObjectName } from '../apply/object-name.js';
import type { PreparedWrite } from '../apply/object-writer.js';
import { addMissingKeys, noteUnmatchedIgnores } from '../apply/policy/policy.js';
import { checkNamespaceExists, checkServed } from '../apply/checks/prerequisites.js';
import { checkRepeats } from '../apply/checks/repeats.js';
import { noteDefinition } from '../apply/checks/schema.js';
import { ServerDiff } from '../apply/diff/server-diff.js';
import { CRD, groupKind, type Kind } from '../client/discovery.js';
import { mapRecord, mergeAt, valueAt, type Json } from '../client/plain-data.js';
import type { Declaration } from './declaration.js';
import { repeatsIn } from './normalize.js';

interface Subject {
  readonly task: Task & { objectKind(): Kind };
  readonly declaration: Pick<Declaration<never>, 'layout' | 'fields'>;
  readonly name: ObjectName;
}

/**
 * Checks a task's changes with the cluster, corrects them, and works out what to send. `found` is
 * the object that was last read, which for the successor of a replacement is the old one.
 */
export async function prepareWrite(
  ctx: Context,
  changes: ChangeSet<Json>,
  { task, declaration: { layout, fields }, name }: Subject,
  found: Json | undefined,
): Promise<PreparedWrite> {
  const { kind } = name;
  const ref = await resolveRef(ctx, name);
  await checkServed(ctx, kind, ref?.served);
  const nulls = await nullsToSend(ctx, kind, task);
  const declared = withNulls(toObject(layout, fields), nulls);
  if (changes.changed) {
    checkRepeats(ctx, kind, declared, repeatsIn(task));
    noteUnmatchedIgnores(ctx, declared, layout);
  }
  const live = changes.actual && found;
  await checkNamespaceExists(ctx, !live && name.namespace ? ref?.namespace : undefined);
  const marker = live ? markerOf(live) : ctx.installation;
  const mark = (object: Json): Json => withMarker(object, marker);
  let object = mark(declared);
  if (live && ref) {
    await noteOwners(ctx, declared, ref.namespace, () => resolveAddress(ctx, name));
    if (groupKind(kind) === JOB && !changes.changed && describeJob(live).state === 'failed')
      ctx.notice('Warning: it has failed, and so will an apply. To run it again, delete it.');
    if (valueAt(live, 'metadata', 'deletionTimestamp'))
      ctx.notice('It is being deleted. Apply again once it is gone.');
    const sent = mapRecord(fields, (value, name) =>
      valueToSend(value, changes.merged[name], changes.actual?.[name]),
    );
    const missing = addMissingKeys(changes, layout, declared, live);
    const wanted = mark(withNulls(mergeAt(toObject(layout, sent), [], missing), nulls, declared));
    object = await new ServerDiff(ctx, changes, layout, ref, live)
      .run(wanted)
      .catch((error) => blameField(ctx, kind, wanted, error));
    await addNullChanges(ctx, changes, nulls, { layout, ref, live, object });
    if (changes.changed) await checkProvisionalChange(ctx, kind, object);
  }
  // The successor of a replacement has had its dry run.
  if (!found) await checkNewObject(ctx, kind, ref?.namespace, name.name, object, ctx.provisional);
  noteMaskedImages(ctx, changes, layout, object, live);
  if (groupKind(kind) === CRD) await noteDefinition(ctx, declared, !live || changes.has('spec'));
  return {
    object,
    repeatsLiveValues: !isDeepStrictEqual(object, mark(declared)),
  };
}
