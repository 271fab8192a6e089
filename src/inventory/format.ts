import { TrueupError } from '../core/errors.js';
import { isObject } from '../core/objects.js';
import { parsePath } from '../core/paths.js';
import * as is from '../core/shapes.js';
import { Inventory } from './inventory.js';
import type { Patch } from './entry.js';

/**
 * An inventory is JSON Lines: a header, the number of lines that it announces, and then any lines
 * that a run appended. Each line after the header is a `Patch`. docs/inventory.md has the details.
 */
const FORMAT = 1;

const texts = is.optional(is.arrayOf(is.text));
const paths = is.optional(is.arrayOf(is.when(isPath)));
const table = (value: is.Shape): is.Shape =>
  is.optional(is.recordOf(is.either(is.oneOf(null), value)));
const storedValue: is.Shape = (value) =>
  isObject(value) || value === null ? storedTask(value) : undefined;

const taskMembers = {
  type: is.text,
  name: is.text,
  identity: is.optional(is.recordOf(storedValue)),
  id: is.optional(is.either(is.text, is.when(Number.isFinite))),
};
const storedTask = is.objectOf(taskMembers);

const entry = is.objectOf({
  ...taskMembers,
  slot: is.count,
  task: is.text,
  canonical: texts,
  address: is.optional(is.text),
  connection: is.optional(is.text),
  uses: texts,
  dependsOn: is.optional(is.arrayOf(is.count)),
  owned: is.oneOf(undefined, 'created', 'adopted'),
  protect: is.oneOf(undefined, true),
  paths,
  secrets: paths,
  unsettled: is.oneOf(undefined, true),
  creating: is.optional(is.text),
  replaces: is.optional(is.count),
  replaced: is.oneOf(undefined, true),
});

const header = is.objectOf({ format: is.oneOf(FORMAT), stack: is.text, lines: is.count });
const patch = is.objectOf({
  put: is.optional(is.arrayOf(entry)),
  drop: is.optional(is.arrayOf(is.count)),
  targets: table(is.objectOf({ id: is.text, label: is.text })),
  owed: table(is.arrayOf(is.text)),
  modules: table(is.text),
});

function isPath(value: unknown): boolean {
  try {
    return typeof value === 'string' && parsePath(value).length > 0;
  } catch {
    return false;
  }
}

export const formatLine = (line: object): string => `${JSON.stringify(line)}\n`;

export function formatInventory(stack: string, inventory: Inventory): string {
  const patches = inventory.snapshot();
  return [{ format: FORMAT, stack, lines: patches.length }, ...patches].map(formatLine).join('');
}

/** `place` names the store in errors. */
export function parseInventory(stack: string, text: string, place: string): Inventory {
  const damaged = (line: number, fault: string): TrueupError =>
    new TrueupError(
      'INVENTORY_DAMAGED',
      `The inventory ${place} is damaged at line ${line}: ${fault}.`,
      {
        hint: 'It was left untouched. Restore it, or move it away: without it nothing is duplicated or deleted, but what it listed can no longer be pruned.',
      },
    );
  const lines = text.replace(/^\ufeff/, '').split('\n');
  const inventory = new Inventory();
  let owedLines: number | undefined;
  for (const [index, line] of lines.entries()) {
    if (line.trim() === '') continue;
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      // An append that a crash cut short: the act that it announced had not begun.
      if (index === lines.length - 1 && owedLines !== undefined && owedLines <= 0) break;
      throw damaged(index + 1, 'it is not JSON');
    }
    if (owedLines === undefined) refuseNewer(value, place);
    const fault = (owedLines === undefined ? header : patch)(value);
    if (fault !== undefined)
      throw damaged(index + 1, `${fault.slice(1) || 'the line'} is not as the format has it`);
    if (owedLines === undefined) {
      const head = value as { stack: string; lines: number };
      if (head.stack !== stack) throw damaged(index + 1, `it belongs to the stack ${head.stack}`);
      owedLines = head.lines;
    } else {
      inventory.load(value as Patch);
      owedLines--;
    }
  }
  if (owedLines === undefined) throw damaged(1, 'it is empty');
  if (owedLines > 0) throw damaged(lines.length, 'it ends too soon');
  return inventory;
}

function refuseNewer(head: unknown, place: string): void {
  if (!isObject(head) || typeof head.format !== 'number' || head.format <= FORMAT) return;
  throw new TrueupError(
    'INVENTORY_TOO_NEW',
    `The inventory ${place} has format ${head.format}, and this release reads up to ${FORMAT}.`,
    { hint: 'It was left untouched. Upgrade trueup.' },
  );
}
