import type { Type } from '@badrap/valita';
import { TrueupError } from '../../core/errors.js';
import { isObject } from '../../core/objects.js';
import { faultFinder, syntaxErrorOffset, wholeNumber } from '../../core/stored-json.js';
import type { ChangeKind } from '../../model/changes.js';
import { LIFECYCLES } from '../../model/task-options.js';
import type { PlanOptions } from '../options.js';
import type { OwnershipChange, PlanJson, PlannedChange, PlanTarget, StepJson } from '../types.js';
import type { SavedOutput } from './taken-outputs.js';

/** By task and field, digests of what was declared. They catch changes that no step shows. */
export type Digests = Readonly<Record<string, Readonly<Record<string, string>>>>;

/** A plan's JSON, plus what an apply needs to check that the plan is not stale. */
export interface SavedPlan extends Omit<PlanJson, 'format'> {
  readonly format: 1 | 2;
  readonly scope: PlanOptions;
  readonly targets: readonly PlanTarget[];
  readonly declared: Digests;
  readonly takenOutputs?: readonly SavedOutput[];
  readonly pendingPolicies?: readonly string[] | undefined;
}

export const FORMAT = 2;

const ACTIONS = ['create', 'update', 'replace', 'delete', 'refresh'];

const faultInPlan = faultFinder((v) => {
  const text = v.string();
  const texts = v.array(text);
  const oneOf = (choices: readonly string[]): Type => text.assert((one) => choices.includes(one));
  const values = v.record(v.unknown()).optional();
  const leaf = v.object({
    path: text,
    actual: v.unknown(),
    expected: v.unknown(),
    reason: text,
    kind: text.optional(),
    setBy: texts.optional(),
    forcesReplacement: v.literal(true).optional(),
  });
  const change = leaf.extend({ shownAs: v.array(leaf).optional() });
  const step = v.object({
    task: text,
    action: oneOf(ACTIONS),
    changes: v.array(change),
    reason: text.optional(),
    order: oneOf(['createFirst', 'deleteFirst']).optional(),
    scopes: texts.optional(),
    refreshedBy: texts.optional(),
    identity: values,
    settings: values,
    unread: v.literal(true).optional(),
    lostWith: texts.optional(),
    before: texts.optional(),
  });
  const followUp = v.object({ task: text, action: text, after: texts, identity: values });
  const from = v.object({ stack: text, place: text.optional() }).optional();
  return v.object({
    format: v.union(v.literal(1), v.literal(FORMAT)),
    stack: text,
    summary: v.object(
      Object.fromEntries([...ACTIONS, 'unchanged'].map((name) => [name, wholeNumber(v)])),
    ),
    steps: v.array(step),
    followUps: v.array(followUp).optional(),
    ownership: v.array(v.object({ task: text, kind: text, from })).optional(),
    undeclared: v.array(v.object({ task: text, reason: text })).optional(),
    notices: v.array(v.object({ task: text.optional(), message: text })).optional(),
    outputs: values,
    takenOutputs: v.array(v.object({ stack: text, output: text, value: v.unknown() })).optional(),
    scope: v.object({
      prune: v.boolean(),
      destroy: v.boolean(),
      target: texts,
      scope: texts.assert((paths) => paths.length > 0).optional(),
      exclude: texts,
      lifecycles: v.record(oneOf(LIFECYCLES)),
      acceptTarget: texts,
    }),
    targets: v.array(
      v.object({ connection: text, id: text, label: text, traits: v.record(text).optional() }),
    ),
    declared: v.record(v.record(text)),
    pendingPolicies: texts.optional(),
  });
});

// Release 0.1 saved no `order`, `kind` or `forcesReplacement`, only fixed values of `reason`. The
// texts below are tokens of that format: they never change, however reasons come to be worded.
const ORDERS_OF_0_1 = new Map<string | undefined, StepJson['order']>([
  ['the new one is created first', 'createFirst'],
  ['the old one is deleted first', 'deleteFirst'],
]);

const KINDS_OF_0_1: readonly (readonly [string, ChangeKind])[] = [
  ['not there yet', 'missing'],
  ['the values differ', 'differs'],
  ['the content differs', 'content'],
  ['refers to another object', 'reference'],
  ['known after apply', 'unknown'],
  ['declared ABSENT', 'absent'],
  ['not declared', 'undeclared'],
  ['missing from the set', 'newMember'],
  ['not in the declared set', 'oldMember'],
  ['set by this stack, and no longer declared', 'released'],
  ['another kind of value', 'shape'],
  ['neither has an ID, and their fields differ', 'noIds'],
  ['deleted', 'deleted'],
];

const CHANGES_OF_0_1 = new Map<string, Pick<PlannedChange, 'kind' | 'forcesReplacement'>>(
  KINDS_OF_0_1.flatMap(([token, kind]) => [
    [token, { kind }],
    [`${token}; needs replacement`, { kind, forcesReplacement: true }],
  ]),
);

const OWNERSHIP_OF_0_1 = new Map<string, OwnershipChange['kind']>([
  ['Adopted: from now on this stack may prune or replace it.', 'adopt'],
  ['No longer protected.', 'unprotect'],
  ['Its lifecycle now only reads, so this stack gives up owning it.', 'release'],
]);

function migrate(saved: SavedPlan): SavedPlan {
  const ownership = (saved.notices ?? []).flatMap(({ task, message }) => {
    const kind = OWNERSHIP_OF_0_1.get(message);
    return kind && task !== undefined ? { task, kind } : [];
  });
  return { ownership, ...saved, steps: saved.steps.map(migrateStep) };
}

function migrateChange(change: PlannedChange): PlannedChange {
  const known = change.kind === undefined && CHANGES_OF_0_1.get(change.reason);
  return { ...change, ...known };
}

function migrateStep(step: StepJson): StepJson {
  const order = step.action === 'replace' && (step.order ?? ORDERS_OF_0_1.get(step.reason));
  return { ...step, changes: step.changes.map(migrateChange), ...(order && { order }) };
}

/** Reads the text of a saved plan of this or an earlier release. Throws `INVALID_PLAN`. */
export function parseSavedPlan(text: string, stack: string): SavedPlan {
  const invalid = (
    detail: string,
    hint = 'Save one with trueup plan FILE --out PLAN, or plan.serialize().',
  ): TrueupError => new TrueupError('INVALID_PLAN', detail, { hint });
  const json = text.replace(/^\ufeff/, '');
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    const offset = syntaxErrorOffset(error);
    const line = offset !== undefined && json.slice(0, offset).split('\n').length;
    throw invalid(
      `The saved plan is ${text.trim() === '' ? 'empty' : `not JSON${line ? ` at line ${line}` : ''}`}.`,
    );
  }
  if (isObject(value) && typeof value.format === 'number' && value.format > FORMAT) {
    throw invalid(
      `The saved plan has format ${value.format}, and this release reads up to ${FORMAT}.`,
      'Upgrade trueup, or plan again.',
    );
  }
  const fault = faultInPlan(value, isObject(value) && value.format === FORMAT);
  if (fault === 'scope' && (value as Partial<SavedPlan>).scope === undefined)
    throw invalid('This is a plan as --json prints it, which lacks what applying it takes.');
  if (fault !== undefined)
    throw invalid(`This is not a saved plan: ${fault || 'it'} is not as the format has it.`);
  const saved = value as SavedPlan;
  if (saved.stack === stack) return saved.format === 1 ? migrate(saved) : saved;
  throw invalid(
    `The saved plan is for the stack ${saved.stack}, not ${stack}.`,
    'Give the stack file that it was made from.',
  );
}
