// Lists in which Kubernetes allows a key twice, while server-side apply does not.
import { isDeepStrictEqual } from 'node:util';
import { joinPath, TrueupError, type Context } from '../../../../src/index.js';
import type { Kind } from '../../client/discovery.js';
import { isRecord, omit, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { mapParts } from './map-parts.js';
import { isBuiltInGroup } from './schema.js';

interface Rule {
  /** Undefined if the key is not plain data, as a secret is not. */
  readonly keyOf: (item: unknown) => string | undefined;
  /**
   * What may stand for `items`, whose first and last have the same key. Undefined if leaving one out
   * would change their meaning.
   */
  readonly join: (items: readonly unknown[]) => unknown[] | undefined;
  /** Completes a notice. */
  readonly outcome: string;
  /** Why they cannot be joined, and the cure. */
  readonly conflict?: string;
}

const nameOf = (item: unknown): string | undefined => textAt(item, 'name');

/** The first takes in the last, unless they differ in a field that both have. */
function unite([first, ...rest]: readonly unknown[]): unknown[] | undefined {
  const last = rest.pop();
  if (!isRecord(first) || !isRecord(last)) return [first, ...rest];
  const [one, other] = [omit(first), omit(last)];
  const united = { ...one, ...other };
  return isDeepStrictEqual(united, { ...other, ...one }) ? [united, ...rest] : undefined;
}

const ONCE: Rule = { keyOf: nameOf, join: unite, outcome: 'It is sent once.' };

const ENV: Rule = {
  keyOf: nameOf,
  join(items) {
    const [first, ...later] = items;
    const uses = (item: unknown, text: string): boolean =>
      textAt(item, 'value')?.includes(text) ?? false;
    if (!later.some((item) => uses(item, `$(${nameOf(first)})`))) return later;
    const isSame = isDeepStrictEqual(first, later.at(-1)) && !uses(first, '$(');
    return isSame ? items.slice(0, -1) : undefined;
  },
  outcome: 'The last one counts, as it does in a pod, and only that is sent.',
  conflict: 'A value uses the earlier one as $(…), so give that one another name.',
};

const PORTS: Rule = {
  ...ONCE,
  keyOf(item) {
    const [port, protocol = 'TCP'] = [valueAt(item, 'containerPort'), valueAt(item, 'protocol')];
    return typeof port === 'number' && typeof protocol === 'string'
      ? `${port}/${protocol}`
      : undefined;
  },
  conflict: 'The two differ, as in their names. Keep one, and refer to the port by its number.',
};

const HOST_ALIASES: Rule = {
  keyOf: (item) => textAt(item, 'ip'),
  join([first, ...rest]) {
    const lists = [first, rest.pop()].map((item) => valueAt(item, 'hostnames') ?? []);
    if (!lists.every(Array.isArray)) return undefined;
    return [{ ...(first as Json), hostnames: [...new Set(lists.flat())] }, ...rest];
  },
  outcome: 'It is sent once, with the host names of both.',
};

/** By the name of the list, in any built-in kind. Other keyed lists may not repeat a key at all. */
const RULES = new Map<unknown, Rule>([
  ['env', ENV],
  ['ports', PORTS],
  ['hostAliases', HOST_ALIASES],
  ['imagePullSecrets', ONCE],
  ['secrets', ONCE],
  ['finalizers', { ...ONCE, keyOf: (item) => textAt(item) }],
  ['ownerReferences', { ...ONCE, keyOf: (item) => textAt(item, 'uid') }],
]);

/** Hears of each repeat. `joined` is false for one that stays. */
type Listener = (sentence: string, joined: boolean) => void;

/** A part of a built-in object, with each key listed once wherever that means the same. */
export function withoutRepeats(value: unknown, path: string, listener: Listener): unknown {
  return mapParts(value, (part, key) => {
    if (typeof part !== 'object' || key === 'openAPIV3Schema') return part;
    const at = joinPath(path, String(key), typeof key === 'number');
    const rule = RULES.get(key);
    return rule && Array.isArray(part)
      ? joinRepeats(part, rule, at, listener)
      : withoutRepeats(part, at, listener);
  });
}

function joinRepeats(items: unknown[], rule: Rule, path: string, listener: Listener): unknown[] {
  const seen = new Set<string | undefined>();
  let kept: unknown[] = [];
  for (const item of items) {
    const key = rule.keyOf(item);
    const first = seen.has(key) ? kept.findLastIndex((one) => rule.keyOf(one) === key) : -1;
    if (key !== undefined) seen.add(key);
    kept.push(item);
    if (first < 0) continue;
    const joined = rule.join(kept.slice(first));
    const more = joined ? rule.outcome : (rule.conflict ?? 'The two differ. Keep one.');
    listener(`${path} lists ${key} more than once. ${more}`, joined !== undefined);
    if (joined) kept = [...kept.slice(0, first), ...joined];
  }
  return kept.length === items.length ? items : kept;
}

/** Tells of the repeats that `withoutRepeats` has joined in an object, and refuses those that it left. */
export function checkRepeats(
  ctx: Context,
  kind: Kind,
  object: Json,
  notices: Iterable<string>,
): void {
  if (ctx.phase !== 'plan') return;
  for (const notice of notices) ctx.notice(notice);
  if (!isBuiltInGroup(kind.apiVersion)) return;
  const left = new Set<string>();
  withoutRepeats(object, '', (sentence, joined) => joined || left.add(sentence));
  if (left.size === 0) return;
  throw new TrueupError('INVALID_VALUE', [...left].join('\n'), {
    hint: 'Unlike kubectl apply, server-side apply takes each key of such a list only once.',
  });
}
