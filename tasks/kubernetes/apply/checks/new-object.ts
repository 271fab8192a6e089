import { isKnown, TrueupError, type Context } from '../../../../src/index.js';
import { ApiError, hasStatus, ignoreStatus } from '../../client/api-error.js';
import { findKind, groupKind, pathOf, type Kind } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { mergeAt, type Json } from '../../client/plain-data.js';
import { objectPath, type ObjectRef } from '../read-object.js';
import { classifyRefusal, mayBeFreed, UNDECODABLE } from './refusals.js';
import { findFaults } from './schema-check.js';
import { findSchema, isBuiltInGroup, pendingDefinition } from './schema.js';
import { managerOf } from '../write-object.js';

/** What the server said to a dry run. */
interface Answer {
  readonly error: ApiError | undefined;
  readonly warnings: readonly string[];
}

/** No cluster lets this namespace be deleted. */
const STAND_IN = 'default';
/** A namespace's limits are written into a pod, and a secret is not for another's webhooks. */
const NO_STAND_IN = ['Pod', 'Secret'];
const WARNING_OF_NAMESPACE = /PodSecurity|AdmissionPolicy/;

const MAX_FAULTS = 20;
const INCOMPLETE = 'It is incomplete, so this fails unless a task in after creates it';

/**
 * Refuses, while planning, an object that the cluster would not create. It makes a dry run, and
 * where that cannot tell it goes by the schema. A refusal that the run may yet cure is a notice.
 * An object of that name may exist: this one is judged as if it did not. `provisional` is false if
 * the run writes nothing that the object depends on.
 */
export async function checkNewObject(
  ctx: Context,
  kind: Kind,
  namespace: string | undefined,
  name: string,
  object: Json,
  provisional = true,
): Promise<void> {
  if (ctx.phase !== 'plan' || ctx.readOnly) return;
  const served = await findKind(ctx, kind);
  const whole = mergeAt({ ...object, apiVersion: kind.apiVersion, kind: kind.kind }, ['metadata'], {
    name,
  });
  const canDryRun =
    served?.apiVersion === kind.apiVersion &&
    isKnown(object) &&
    !(await pendingDefinition(ctx, kind));
  if (canDryRun) {
    const ref = { served, name, namespace: served.namespaced ? namespace : undefined };
    if (await passesDryRun(ctx, ref, whole, provisional)) return;
  }
  await checkSchema(ctx, kind, whole);
}

/**
 * Refuses a misspelt or mistyped field in a change to an existing object, whose dry run proves
 * nothing while its dependencies have yet to be written.
 */
export async function checkProvisionalChange(
  ctx: Context,
  kind: Kind,
  object: Json,
): Promise<void> {
  if (ctx.phase !== 'plan' || !ctx.provisional || ctx.readOnly) return;
  const faults = await faultsIn(ctx, kind, object, true);
  if (faults.length > 0) throw misfit(kind, faults);
}

/** Throws the error of a dry run or, where that names no field, what the schema has against the object. */
export async function blameField(
  ctx: Context,
  kind: Kind,
  object: Json,
  error: unknown,
): Promise<never> {
  const namesNoField = error instanceof ApiError && UNDECODABLE.test(error.message);
  const faults = namesNoField ? await faultsIn(ctx, kind, object, true) : [];
  throw faults.length > 0 ? misfit(kind, faults) : error;
}

async function checkSchema(ctx: Context, kind: Kind, object: Json): Promise<void> {
  const faults = await faultsIn(ctx, kind, object, false);
  if (faults.length === 0) return;
  if (!ctx.mayAppear || (await faultsIn(ctx, kind, object, true)).length > 0)
    throw misfit(kind, faults);
  ctx.notice(`${INCOMPLETE}: ${faults.join(' ')}`);
}

async function faultsIn(
  ctx: Context,
  kind: Kind,
  object: Json,
  partial: boolean,
): Promise<string[]> {
  const schema = await findSchema(ctx, kind);
  const builtIn = isBuiltInGroup(kind.apiVersion);
  return schema ? findFaults(schema, object, { builtIn, partial }) : [];
}

function misfit({ apiVersion, kind }: Kind, faults: readonly string[]): TrueupError {
  const more = faults.length > MAX_FAULTS ? [`And ${faults.length - MAX_FAULTS} more.`] : [];
  return new TrueupError('INVALID_VALUE', [...faults.slice(0, MAX_FAULTS), ...more].join('\n'), {
    hint: `Correct the declaration to fit ${kind} in ${apiVersion}.`,
  });
}

/** Throws if the refusal is final, and resolves to false if the dry run cannot tell. */
async function passesDryRun(
  ctx: Context,
  ref: ObjectRef,
  object: Json,
  provisional: boolean,
): Promise<boolean> {
  const { error, warnings } = await dryRun(ctx, ref, object);
  if (hasStatus(error, 404) && error.message === `namespaces "${ref.namespace}" not found`)
    return passesInStandIn(ctx, ref, object);
  warn(ctx, warnings);
  if (!error) return true;
  const refusal = classifyRefusal(error);
  if (refusal === 'transient') throw error;
  if (refusal === 'invalid') return refuseInvalid(ctx, ref, object, error);
  if (refusal === 'missing' && provisional) return false;
  const reason = error.message.replace(/\.$/, '');
  if (refusal === 'denied')
    ctx.notice('The cluster allows no dry run of it, so only its schema is checked.');
  else if (refusal === 'unanswered')
    ctx.notice(`Its dry run got no answer, so only its schema is checked: ${reason}.`);
  else if (provisional || (refusal === 'held' && (await mayBeFreed(ctx, ref, object, error))))
    ctx.notice(`The cluster would refuse it now, unless this run cures that first: ${reason}.`);
  else {
    throw new TrueupError('INVALID_VALUE', `The cluster refuses it: ${reason}.`, {
      hint: 'Correct the declaration, or what refuses it. If another task does so, name that one in after.',
    });
  }
  return false;
}

/**
 * For an object whose namespace is still to come. Validation is the same in every namespace, while
 * admission is not, so only what validation says counts.
 */
async function passesInStandIn(ctx: Context, ref: ObjectRef, object: Json): Promise<boolean> {
  if (NO_STAND_IN.includes(groupKind(ref.served))) return false;
  const { error, warnings } = await dryRun(ctx, { ...ref, namespace: STAND_IN }, object);
  warn(
    ctx,
    warnings.filter((text) => !WARNING_OF_NAMESPACE.test(text)),
  );
  if (error && classifyRefusal(error) === 'invalid') return refuseInvalid(ctx, ref, object, error);
  return !error;
}

/** Such as a Service's `spec.ports`, which only a patch to someone else's object does without. */
const isMissingMainField = ({ field, message }: ApiError['causes'][number]): boolean =>
  message.startsWith('Required value') && /^(spec\.)?\w+$/.test(field);

async function refuseInvalid(
  ctx: Context,
  { served }: ObjectRef,
  object: Json,
  error: ApiError,
): Promise<false> {
  if (ctx.mayAppear && error.causes.some(isMissingMainField)) {
    ctx.notice(`${INCOMPLETE}: ${error.message}`);
    return false;
  }
  // Validation lists every fault. Decoding stops at the first unknown field, and offers no cure.
  if (error.status !== 422) await checkSchema(ctx, served, object);
  throw new TrueupError('INVALID_VALUE', `The cluster refuses it: ${error.message}`, {
    hint: 'Correct the declaration.',
  });
}

function warn(ctx: Context, warnings: readonly string[]): void {
  for (const text of warnings) ctx.notice(`The cluster warns: ${text}`);
}

/** The request that would create the object. Nothing is stored. */
async function dryRun(ctx: Context, ref: ObjectRef, object: Json): Promise<Answer> {
  const { served, namespace } = ref;
  const cluster = ctx.use(Kubernetes);
  const warnings = new Set<string>();
  const query = { fieldManager: managerOf(ctx), fieldValidation: 'Strict', dryRun: 'All' };
  const call = { signal: ctx.signal, onWarning: (text: string) => void warnings.add(text) };
  const body = mergeAt(object, ['metadata'], { namespace });
  try {
    const applied = cluster.request({
      ...call,
      method: 'PATCH',
      path: objectPath(ref),
      contentType: 'application/apply-patch+yaml',
      query: { ...query, force: 'true' },
      // No object is ever at version 1, so this conflicts with any that exists.
      body: mergeAt(body, ['metadata', 'resourceVersion'], '1'),
    });
    if (!(await ignoreStatus(applied, 409))) {
      // A POST is validated and admitted before its name is found to be in use.
      const path = pathOf(served, namespace);
      await ignoreStatus(cluster.request({ ...call, method: 'POST', path, query, body }), 409);
    }
    return { error: undefined, warnings: [...warnings] };
  } catch (error) {
    if (error instanceof ApiError) return { error, warnings: [...warnings] };
    throw error;
  }
}
