import { t } from '../../../src/index.js';

/** An IAM policy document, as data or as JSON text. */
export type Policy = string | { readonly [key: string]: unknown };

type Data = Record<string, unknown>;

function record(value: unknown, what: string): Data {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Data;
  throw new Error(`must be a policy in which ${what} is an object`);
}

function parse(value: unknown): Data {
  if (typeof value !== 'string') return record(value, 'the document');
  try {
    return record(JSON.parse(value), 'the document');
  } catch {
    // The parser's own message quotes the text, which may be a secret.
    throw new Error('must be a policy: an object, or the JSON text of one');
  }
}

/** One value or many, in any order. */
function values(given: unknown, spell = (text: string): string => text): string[] {
  const texts = [given].flat().map((one) => {
    if (['string', 'number', 'boolean'].includes(typeof one)) return spell(String(one));
    throw new Error('must be a policy whose values are text; for a task, give its arn');
  });
  return [...new Set(texts)].sort();
}

const lowerCase = (text: string): string => text.toLowerCase();

/** The defined entries, each as `canonical` spells it, in a fixed order. */
const entries = (data: Data, canonical: (key: string, value: unknown) => unknown): string[] =>
  Object.entries(data)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => JSON.stringify(canonical(key, value)))
    .sort();

/** AWS stores a bare account ID as that account's root ARN. */
const principals = (given: unknown): unknown =>
  entries(given === '*' ? { AWS: '*' } : record(given, 'Principal'), (kind, names) => [
    kind,
    values(names, (name) => name.replace(/^arn:[\w-]+:iam::(\d{12}):root$/, '$1')),
  ]);

const conditions = (given: unknown): unknown =>
  entries(record(given, 'Condition'), (operator, tests) => [
    operator,
    entries(record(tests, operator), (key, wanted) => [lowerCase(key), values(wanted)]),
  ]);

function element(key: string, value: unknown): unknown {
  if (key.endsWith('Principal')) return [key, principals(value)];
  if (key === 'Condition') return [key, conditions(value)];
  return [key, values(value, key.endsWith('Action') ? lowerCase : undefined)];
}

function statement(given: unknown): string {
  const { Sid, Condition, ...rest } = record(given, 'each Statement');
  const tests = Object.keys(Condition ?? {}).length > 0 ? Condition : undefined;
  return entries({ ...rest, Sid: Sid || undefined, Condition: tests }, element).join();
}

/** Policies are equal if they mean the same, however AWS has rewritten one. */
export const policy = t.custom({
  name: 'policy',
  canonical: (value: unknown): string => {
    const { Version = '2008-10-17', Statement, ...rest } = parse(value);
    if (Statement === undefined) throw new Error('must be a policy with a Statement');
    const statements = values([Statement].flat().map(statement));
    return JSON.stringify([entries({ ...rest, Version }, element), statements]);
  },
});

export const policyText = (document: Policy): string =>
  typeof document === 'string' ? document : JSON.stringify(document);

/** A document as AWS returned it, as data. IAM encodes it as for a URL. */
export function foundPolicy(text: string | undefined): Data | undefined {
  if (!text) return undefined;
  return parse(/^\s*\{/.test(text) ? text : decodeURIComponent(text));
}
