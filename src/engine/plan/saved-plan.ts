import { TrueupError } from '../../core/errors.js';
import { isObject } from '../../core/objects.js';
import * as is from '../../core/shapes.js';
import { LIFECYCLES } from '../../model/task-options.js';
import type { Scope } from '../options.js';
import type { PlanJson, PlanTarget } from '../types.js';

/** By task and field, digests of what was declared. They catch changes that no step shows. */
export type Digests = Readonly<Record<string, Readonly<Record<string, string>>>>;

/** The plan's JSON, with what it takes to make sure that it still holds. */
export interface SavedPlan extends PlanJson {
  readonly scope: Scope;
  readonly targets: readonly PlanTarget[];
  readonly declared: Digests;
}

const FORMAT = 1;

const texts = is.arrayOf(is.text);
const flag = is.oneOf(true, false);
const given = is.when((value) => value !== undefined);
const ACTIONS = ['create', 'update', 'replace', 'delete', 'refresh'];

const savedPlan = is.objectOf({
  format: is.oneOf(FORMAT),
  stack: is.text,
  summary: is.objectOf(
    Object.fromEntries([...ACTIONS, 'unchanged'].map((name) => [name, is.count])),
  ),
  steps: is.arrayOf(
    is.objectOf({
      task: is.text,
      action: is.oneOf(...ACTIONS),
      changes: is.arrayOf(
        is.objectOf({
          path: is.text,
          actual: given,
          expected: given,
          reason: is.text,
          kind: is.optional(is.text),
          setBy: is.optional(texts),
          forcesReplacement: is.oneOf(undefined, true),
        }),
      ),
      reason: is.optional(is.text),
      order: is.oneOf(undefined, 'createFirst', 'deleteFirst'),
      refreshedBy: is.optional(texts),
    }),
  ),
  undeclared: is.optional(is.arrayOf(is.objectOf({ task: is.text, reason: is.text }))),
  notices: is.optional(is.arrayOf(is.objectOf({ task: is.optional(is.text), message: is.text }))),
  scope: is.objectOf({
    prune: flag,
    destroy: flag,
    target: texts,
    exclude: texts,
    lifecycles: is.recordOf(is.oneOf(...LIFECYCLES)),
    acceptTarget: texts,
  }),
  targets: is.arrayOf(is.objectOf({ connection: is.text, id: is.text, label: is.text })),
  declared: is.recordOf(is.recordOf(is.text)),
});

export function parseSavedPlan(text: string, stack: string): SavedPlan {
  const invalid = (
    detail: string,
    hint = 'Save one with trueup plan FILE --out PLAN, or plan.serialize().',
  ): TrueupError => new TrueupError('INVALID_PLAN', detail, { hint });
  let value: unknown;
  try {
    value = JSON.parse(text.replace(/^\ufeff/, ''));
  } catch (error) {
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    const line = position && text.slice(0, Number(position)).split('\n').length;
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
  const fault = savedPlan(value);
  if (fault === '.scope')
    throw invalid('This is a plan as --json prints it, which lacks what applying it takes.');
  if (fault !== undefined)
    throw invalid(
      `This is not a saved plan: ${fault.slice(1) || 'it'} is not as the format has it.`,
    );
  const saved = value as SavedPlan;
  if (saved.stack === stack) return saved;
  throw invalid(
    `The saved plan is for the stack ${saved.stack}, not ${stack}.`,
    'Give the stack file that it was made from.',
  );
}
