import { isRecord, listAt, omit, textAt, type Json } from './plain-data.js';

/** The name of the match condition by which an inventory gets past a webhook that is down. */
export const EXEMPTION = 'trueup/inventory';

/** The match conditions of a webhook, but for an exemption. */
export const otherConditions = (webhook: unknown): unknown[] =>
  listAt(webhook, 'matchConditions').filter((one) => textAt(one, 'name') !== EXEMPTION);

/**
 * A webhook configuration, or a list of them, as it is without exemptions. They come and go with the
 * lock, so a plan that saw them would differ from the one that was reviewed.
 */
export function withoutExemptions(answer: Json): Json {
  const { items, webhooks } = answer;
  if (Array.isArray(items))
    return { ...answer, items: items.filter(isRecord).map(withoutExemptions) };
  if (!Array.isArray(webhooks)) return answer;
  const clean = (webhook: Json): Json => {
    const matchConditions = otherConditions(webhook);
    return matchConditions.length > 0
      ? { ...webhook, matchConditions }
      : omit(webhook, 'matchConditions');
  };
  return { ...answer, webhooks: webhooks.filter(isRecord).map(clean) };
}
