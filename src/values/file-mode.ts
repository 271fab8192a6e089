import { refusal } from './refusal.js';

const EXPECTED = "must be a file mode, such as '0644', 0o644 or 'u=rw,g=r,o=r'";
const CLASSES = { u: [6, 0o4000], g: [3, 0o2000], o: [0, 0o1000] } as const;

/** A mode as four octal digits. */
export function canonicalFileMode(value: unknown): string {
  const bits = typeof value === 'string' ? parse(value) : value;
  if (typeof bits !== 'number' || !Number.isInteger(bits) || bits < 0 || bits > 0o7777) {
    throw refusal(EXPECTED);
  }
  return bits.toString(8).padStart(4, '0');
}

function parse(text: string): number {
  const octal = /^(?:0o|0)?([0-7]{3,4})$/.exec(text)?.[1];
  if (octal !== undefined) return parseInt(octal, 8);
  const bits = new Map<string, number>();
  for (const clause of text.split(',')) {
    const [, who, rights = ''] = /^([ugoa]+)=([rwxst]*)$/.exec(clause) ?? [];
    if (who === undefined) throw refusal(EXPECTED);
    for (const [name, [shift, special]] of Object.entries(CLASSES)) {
      if (!who.includes(name) && !who.includes('a')) continue;
      const has = (right: string, bit: number): number => (rights.includes(right) ? bit : 0);
      const plain = (has('r', 4) | has('w', 2) | has('x', 1)) << shift;
      bits.set(name, plain | has(name === 'o' ? 't' : 's', special));
    }
  }
  // To chmod, a class that is left out keeps its rights, which no single mode can say.
  if (bits.size < 3) throw refusal("must set all of u, g and o, as in 'u=rw,g=r,o='");
  return [...bits.values()].reduce((all, some) => all | some);
}

/**
 * Whether the owner can read, the group has no more rights than the owner, and others no more than
 * the group.
 */
function isUsual(mode: number): boolean {
  const [owner, group, other] = [(mode >> 6) & 7, (mode >> 3) & 7, mode & 7];
  return owner >= 4 && (group & ~owner) === 0 && (other & ~group) === 0;
}

/**
 * Refuses `644` where `0o644` (420) was meant. A number does not keep its notation, so the sign of
 * this mistake is that its decimal digits, read as octal, make a usual mode. Text is never
 * ambiguous.
 */
export function refuseDecimalMode(value: unknown): void {
  if (typeof value !== 'number' || value === 0o777 || !/^[0-7]{3,4}$/.test(String(value))) return;
  const meant = parseInt(String(value), 8);
  if (isUsual(meant) || (value > 0o777 && !isUsual(value))) {
    const quoted = String(value).padStart(4, '0');
    throw refusal(`must be octal: write '${quoted}' in quotes, or 0o${value}`);
  }
}
