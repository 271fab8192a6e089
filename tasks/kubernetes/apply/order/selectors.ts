// Label selectors: `matchLabels` and `matchExpressions`.
import { isRecord, listAt, textAt, valueAt } from '../../client/plain-data.js';

interface Requirement {
  readonly key: string;
  readonly operator: string | undefined;
  readonly values: readonly unknown[];
}

export function requirementsOf(selector: unknown): Requirement[] {
  const labels = valueAt(selector, 'matchLabels');
  return [
    ...Object.entries(isRecord(labels) ? labels : {}).map(([key, value]) => ({
      key,
      operator: 'In',
      values: [value],
    })),
    ...listAt(selector, 'matchExpressions').map((one) => ({
      key: textAt(one, 'key') ?? '',
      operator: textAt(one, 'operator'),
      values: listAt(one, 'values'),
    })),
  ];
}

/** Whether only an object that has the label can meet it. */
export const asksForLabel = ({ operator }: Requirement): boolean =>
  operator === 'In' || operator === 'Exists';

export function meets(requirement: Requirement, labels: unknown): boolean {
  const { key, operator, values } = requirement;
  const value = valueAt(labels, key);
  const listsValues = operator === 'In' || operator === 'NotIn';
  const isPresent = value !== undefined && (!listsValues || values.includes(value));
  return isPresent === asksForLabel(requirement);
}

/** An empty selector matches everything. */
export const matches = (selector: unknown, labels: unknown): boolean =>
  requirementsOf(selector).every((one) => meets(one, labels));

/** The selector as the `labelSelector` of a request. */
export const selectorQuery = (selector: unknown): string =>
  requirementsOf(selector)
    .map(({ key, operator, values }) => {
      if (operator === 'Exists') return key;
      if (operator === 'DoesNotExist') return `!${key}`;
      return `${key} ${operator === 'In' ? 'in' : 'notin'} (${values.join()})`;
    })
    .join();
