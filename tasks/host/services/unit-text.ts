// What follows from the text of a `unit`.
import { isKnown, type ChangeSet } from '../../../src/index.js';
import type { UnitFields } from './unit-state.js';

/** The new `unit`, if there is one and it is known. */
export async function newTextOf({ values }: ChangeSet<UnitFields>): Promise<string | undefined> {
  return values.unit && isKnown(values.unit) ? values.unit.text() : undefined;
}

/** Comments stay, since a digest in one is a common way to ask for a restart. */
function withoutInstall(text: string): string {
  let [isInstall, isContinued] = [false, false];
  const kept = text.split('\n').filter((whole) => {
    const line = whole.trim();
    if (/^[#;]/.test(line)) return true;
    const endsValue = isContinued;
    if (!isContinued && line.startsWith('[')) isInstall = line === '[Install]';
    isContinued = /(?<!\\)(\\\\)*\\$/.test(line);
    return !isInstall && (line !== '' || endsValue);
  });
  return kept.join('\n');
}

/** Whether `unit` changes, or may, in more than [Install], which a running unit does not use. */
export async function changesSettings(changes: ChangeSet<UnitFields>): Promise<boolean> {
  if (!changes.has('unit')) return false;
  const [former, next] = [changes.actual?.unit, await newTextOf(changes)];
  if (former === undefined || next === undefined) return true;
  const text = typeof former === 'object' && 'text' in former ? former.text() : String(former);
  return withoutInstall(await text) !== withoutInstall(next);
}

export const mayReload = (text: string): boolean => /ExecReload|notify-reload/.test(text);
