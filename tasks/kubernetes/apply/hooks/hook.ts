// What Helm's annotations say about a hook.
import { TrueupError } from '../../../../src/index.js';
import { CRD, groupKind, type Kind } from '../../client/discovery.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { listOf } from '../policy/annotations.js';

export const HOOK = 'helm.sh/hook';
const WEIGHT = 'helm.sh/hook-weight';
const DELETE_POLICY = 'helm.sh/hook-delete-policy';

/** Hooks run before (`pre`) or after (`post`) an operation on their release. */
export type Side = 'pre' | 'post';
export type HookEvent = `${Side}-${'install' | 'upgrade' | 'delete'}`;
export type DeletePolicy = 'before-hook-creation' | 'hook-succeeded' | 'hook-failed';

const EVENTS = /^(pre|post)-(install|upgrade|delete)$/;
const NEVER_RUN = /^((pre|post)-rollback|test(-success|-failure)?)$/;
/** Helm 2 installed definitions by this hook. */
const ORDINARY = 'crd-install';

const lowerCased = (object: Json, name: string): string[] =>
  listOf(object, name).map((one) => one.toLowerCase());

/** The events that run the object. Undefined if it is no hook, and empty for one such as a test. */
export function eventsOf(object: Json): HookEvent[] | undefined {
  const given = lowerCased(object, HOOK);
  if (given.length === 0 || given.includes(ORDINARY)) return undefined;
  const unknown = given.find((one) => !EVENTS.test(one) && !NEVER_RUN.test(one));
  if (unknown === undefined) return given.filter((one) => EVENTS.test(one)) as HookEvent[];
  throw new TrueupError('INVALID_VALUE', `${HOOK} names ${unknown}, which is no event of Helm's.`, {
    hint: 'Use pre- or post- with install, upgrade, rollback or delete, or use test.',
  });
}

export function deletePoliciesOf(hook: Json): DeletePolicy[] {
  const given = lowerCased(hook, DELETE_POLICY) as DeletePolicy[];
  return given.length > 0 ? given : ['before-hook-creation'];
}

export const kindOf = (object: Json): string => groupKind(object as unknown as Kind);
export const nameOf = (object: Json): string => textAt(object, 'metadata', 'name') ?? '';
export const labelOf = (object: Json): string => `${String(object.kind)} ${nameOf(object)}`;

/** Whether a hook of this kind is awaited until it ends. Any other is done once it exists. */
export const runsToCompletion = (kind: string): boolean => kind === 'Job.batch' || kind === 'Pod';

/** No delete policy is followed for these kinds, since it would take data along. */
export const holdsData = (kind: string): boolean =>
  ['Namespace', 'PersistentVolume', 'PersistentVolumeClaim', CRD].includes(kind);

/** As Helm does, it reads what is no whole number as 0. */
const weightOf = (hook: Json): number =>
  Number(/^[-+]?\d+$/.exec(textAt(hook, 'metadata', 'annotations', WEIGHT) ?? '')?.[0] ?? 0);

function rankOf(hook: Json): number {
  const kind = kindOf(hook);
  if (holdsData(kind)) return 0;
  return runsToCompletion(kind) ? 3 : valueAt(hook, 'roleRef') ? 2 : 1;
}

/** By weight and then by name, as Helm has it, except that within a weight what a pod needs is first. */
export const hooksFor = (hooks: readonly Json[], event: HookEvent): Json[] =>
  hooks
    .filter((hook) => eventsOf(hook)?.includes(event))
    .sort(
      (a, b) =>
        weightOf(a) - weightOf(b) ||
        rankOf(a) - rankOf(b) ||
        Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b)),
    );

/** One line for a plan: what the hook runs or grants, unless that may be secret, and when it goes. */
export function describeHook(hook: Json, hasSecrets: boolean): string {
  const what = hasSecrets ? [] : [...commandsOf(hook), ...grantsOf(hook)];
  const policies = holdsData(kindOf(hook)) ? 'never deleted' : deletePoliciesOf(hook).join(', ');
  return `${labelOf(hook)} (${policies})${what.length > 0 ? `: ${what.join('; ')}` : ''}`;
}

function commandsOf(hook: Json): string[] {
  const pod = valueAt(hook, 'spec', 'template', 'spec') ?? hook.spec;
  return [...listAt(pod, 'initContainers'), ...listAt(pod, 'containers')].map((one) =>
    [valueAt(one, 'image'), ...listAt(one, 'command'), ...listAt(one, 'args')].join(' '),
  );
}

function grantsOf(hook: Json): string[] {
  const role = textAt(hook, 'roleRef', 'name');
  if (role) return [`${textAt(hook, 'roleRef', 'kind')} ${role}`];
  return listAt(hook, 'rules').map(
    (rule) => `${listAt(rule, 'verbs').join()} ${listAt(rule, 'resources').join()}`,
  );
}
