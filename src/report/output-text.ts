import { printable } from '../core/text.js';
import { describeValue } from '../diff/display/describe.js';
import { specialOf } from '../diff/display/plain.js';
import type { Result } from '../engine/types.js';
import { widest } from './plan/plan-text.js';
import type { Paint } from './style.js';

/** A result's named outputs. They are there to be copied, so none is cut short. */
export function outputLines({ outputs }: Result, paint: Paint): string[] {
  const width = widest(Object.keys(outputs), 40);
  const lines = Object.entries(outputs).flatMap(([name, value]) => {
    const [first = '', ...rest] =
      typeof value === 'string' && value.includes('\n')
        ? printable(value.replace(/\n$/, ''), '\n\t').split('\n')
        : [describeValue(value, Infinity)];
    return [
      `  ${name.padEnd(width)}  ${specialOf(value) === 'unavailable' ? paint('yellow', first) : first}`,
      ...rest.map((line) => ' '.repeat(width + 4) + line),
    ];
  });
  return lines.length > 0 ? ['Outputs:', ...lines] : [];
}
