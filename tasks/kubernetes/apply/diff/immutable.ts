import type { Context } from '../../../../src/index.js';
import { ignoreStatus, isValidationFailure, type ApiError } from '../../client/api-error.js';
import { groupOf } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { isRecord, listAt, textAt } from '../../client/plain-data.js';
import type { ObjectRef } from '../read-object.js';

/** How the API server words a change to an immutable field. No `reason` singles that out. */
const IMMUTABLE =
  /immutable|may not (be )?change|cannot (be )?change|can not be changed|updates to .* are forbidden/i;

/** `self == oldSelf`, either way round, and also for one field of each. */
const UNCHANGED = /^(?:self([\w.]*)==oldSelf\1|oldSelf([\w.]*)==self\2)$/;

/** Quoted text is skipped, because the message may quote a value that contains "immutable". */
const saysImmutable = (message: string): boolean =>
  IMMUTABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, '""'));

const isUnchangedRule = (rule: string): boolean => UNCHANGED.test(rule.replace(/\s/g, ''));

/**
 * Whether an update was refused only because it changes immutable fields. What a webhook or a policy
 * says never counts: it may be a freeze, and a replacement would get round it at the cost of the data.
 */
export async function isImmutableChange(
  ctx: Context,
  ref: ObjectRef,
  error: ApiError,
): Promise<boolean> {
  if (!isValidationFailure(error)) return false;
  const unexplained = error.causes
    .map(({ message }) => message)
    .filter(
      (text) => !saysImmutable(text) && !isUnchangedRule(text.split('failed rule:')[1] ?? ''),
    );
  if (unexplained.length === 0) return true;
  const messages = await messagesOfUnchangedRules(ctx, ref);
  return unexplained.every((text) => messages.some((message) => text.endsWith(`: ${message}`)));
}

/** A definition may word the refusal of such a rule as it likes. */
async function messagesOfUnchangedRules(ctx: Context, { served }: ObjectRef): Promise<string[]> {
  const group = groupOf(served.apiVersion);
  if (!group.includes('.')) return [];
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${served.plural}.${group}`;
  const definition = await ctx.share(`kubernetes ${path}`, (signal) =>
    ignoreStatus(ctx.use(Kubernetes).get(path, signal), 403),
  );
  const rulesIn = (schema: unknown): unknown[] =>
    isRecord(schema) || Array.isArray(schema)
      ? [...listAt(schema, 'x-kubernetes-validations'), ...Object.values(schema).flatMap(rulesIn)]
      : [];
  return rulesIn(listAt(definition, 'spec', 'versions'))
    .filter((rule) => isUnchangedRule(textAt(rule, 'rule') ?? ''))
    .flatMap((rule) => textAt(rule, 'message')?.trim() ?? []);
}
