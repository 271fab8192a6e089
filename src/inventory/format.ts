import type { Optional, Type } from '@badrap/valita';
import { TrueupError } from '../core/errors.js';
import { isObject } from '../core/objects.js';
import { parsePath } from '../core/paths.js';
import { faultFinder, wholeNumber } from '../core/stored-json.js';
import { Inventory } from './inventory.js';
import type { Patch } from './entry.js';

/**
 * An inventory is JSON Lines: a header, the number of lines that it announces, and then any lines
 * that a run appended. Each line after the header is a `Patch`. docs/inventory.md has the details.
 */
const FORMAT = 2;

interface Header {
  readonly format: number;
  readonly stack: string;
  readonly lines: number;
}

const faultInHeader = faultFinder((v) =>
  v.object({
    format: v.union(v.literal(1), v.literal(FORMAT)),
    stack: v.string(),
    lines: wholeNumber(v),
  }),
);

const faultInPatch = faultFinder((v) => {
  const [text, slot] = [v.string(), wholeNumber(v)];
  const texts = v.array(text);
  const paths = v.array(text.assert(isPath));
  const flag = v.literal(true).optional();
  const table = (value: Type): Optional => v.record(value.nullable()).optional();
  const storedValue: Type = v.lazy(() => v.union(text, v.number(), v.boolean(), storedTask));
  const storedTask = v.object({
    type: text,
    name: text,
    identity: v.record(storedValue).optional(),
    id: v.union(text, v.number().assert(Number.isFinite)).optional(),
  });
  const digests: Type = v.lazy(() => v.union(text, v.array(digests), v.record(digests)));
  const entry = storedTask.extend({
    slot,
    task: text,
    canonical: texts.optional(),
    address: text.optional(),
    connection: text.optional(),
    uses: texts.optional(),
    dependsOn: v.array(slot).optional(),
    within: v.array(slot).optional(),
    liesIn: v.array(storedTask.extend({ canonical: texts.optional() })).optional(),
    refersTo: v.array(slot).optional(),
    follows: v.array(slot).optional(),
    gates: texts.optional(),
    holdsUp: texts.optional(),
    receipt: v.string().optional(),
    generations: v.record(text).optional(),
    taken: v.record(text).optional(),
    revision: text.optional(),
    sent: v
      .record(v.object({ digest: text.optional(), from: text.optional(), unsettled: flag }))
      .optional(),
    marked: flag,
    released: v.union(v.literal('forgotten'), v.literal('foreign')).optional(),
    expects: digests.optional(),
    confirmed: flag,
    deleting: flag,
    owned: v.union(v.literal('created'), v.literal('adopted')).optional(),
    protect: flag,
    paths: paths.optional(),
    doubtful: paths.optional(),
    secrets: paths.optional(),
    unsettled: flag,
    creating: text.optional(),
    replaces: slot.optional(),
    replaced: flag,
  });
  return v.object({
    put: v.array(entry).optional(),
    drop: v.array(slot).optional(),
    targets: table(
      v.object({
        id: text,
        label: text,
        traits: v.record(text).optional(),
        mayMove: v.literal(true).optional(),
      }),
    ),
    owed: table(texts),
    alsoOwed: v.record(texts).optional(),
    modules: table(text),
  });
});

function isPath(text: string): boolean {
  try {
    return parsePath(text).length > 0;
  } catch {
    return false;
  }
}

export const formatLine = (line: object): string => `${JSON.stringify(line)}\n`;

export function formatInventory(stack: string, inventory: Inventory): string {
  const patches = inventory.snapshot();
  const header = { format: FORMAT, stack, lines: patches.length, ...inventory.laterHeader };
  return [header, ...patches].map(formatLine).join('');
}

/** `location` names the store in errors. */
export function parseInventory(stack: string, text: string, location: string): Inventory {
  const damaged = (line: number, fault: string): TrueupError =>
    new TrueupError(
      'INVENTORY_DAMAGED',
      `The inventory ${location} is damaged at line ${line}: ${fault}.`,
      {
        hint: 'It was left untouched. Restore it, or move it away: without it nothing is duplicated or deleted, but what it listed can no longer be pruned.',
      },
    );
  const lines = text.replace(/^\ufeff/, '').split('\n');
  const inventory = new Inventory();
  // How many of the lines that the header announces are still to come. Undefined before the header.
  let linesLeft: number | undefined;
  // Nothing is ever added to format 1, so there an unknown member is damage.
  let open = false;
  for (const [index, line] of lines.entries()) {
    if (line.trim() === '') continue;
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      // A crash cut the last append short. The write that it announces had not begun, so skip it.
      if (index === lines.length - 1 && linesLeft !== undefined && linesLeft <= 0) break;
      throw damaged(index + 1, 'it is not JSON');
    }
    if (linesLeft === undefined) {
      refuseNewer(value, location);
      open = isObject(value) && value.format === FORMAT;
    }
    const fault = (linesLeft === undefined ? faultInHeader : faultInPatch)(value, open);
    if (fault !== undefined)
      throw damaged(index + 1, `${fault || 'the line'} is not as the format has it`);
    if (linesLeft === undefined) {
      const { format, stack: name, lines: count, ...later } = value as Header;
      if (name !== stack) throw damaged(index + 1, `it belongs to the stack ${name}`);
      if (format === FORMAT) inventory.laterHeader = later;
      linesLeft = count;
    } else {
      inventory.load(value as Patch);
      linesLeft--;
    }
  }
  if (linesLeft === undefined) throw damaged(1, 'it is empty');
  if (linesLeft > 0) throw damaged(lines.length, 'it ends too soon');
  return inventory;
}

/** Whether the text begins as this stack's inventory does. A copy under another name does not. */
export function isInventoryOf(stack: string, text: string): boolean {
  try {
    return (JSON.parse(text.trimStart().split('\n', 1)[0] ?? '') as Header).stack === stack;
  } catch {
    return false;
  }
}

function refuseNewer(head: unknown, location: string): void {
  if (!isObject(head) || typeof head.format !== 'number' || head.format <= FORMAT) return;
  throw new TrueupError(
    'INVENTORY_TOO_NEW',
    `The inventory ${location} has format ${head.format}, and this release reads up to ${FORMAT}.`,
    { hint: 'It was left untouched. Upgrade trueup.' },
  );
}
