import { addTo } from '../../core/objects.js';
import type { Group } from './grouping.js';

/** A heading names all of its scopes up to this many, and past that the first few. */
const [MAX_SCOPES, FEW_SCOPES] = [6, 3];

/** The scopes of all its steps. An empty path stands for a step outside any. */
function scopesIn({ subjects }: Group): string[] {
  const steps = subjects.flatMap((subject) => subject.steps);
  return [...new Set(steps.flatMap(({ scopes }) => scopes ?? ''))].sort(byPath);
}

/** Puts `web2` before `web10`, and the scopes inside one right after it. */
function byPath(a: string, b: string): number {
  const [x, y] = [sortable(a), sortable(b)];
  return x < y ? -1 : Number(x > y);
}

const sortable = (path: string): string =>
  path.replaceAll('/', ' ').replace(/\d+/g, (digits) => digits.padStart(12, '0'));

function titleOf(scopes: readonly string[]): string {
  const paths = scopes.filter(Boolean);
  if (paths.length === 0) return 'Outside any scope';
  const outside = paths.length < scopes.length ? ', and outside any' : '';
  if (paths.length <= MAX_SCOPES)
    return `${paths.length > 1 ? 'Scopes' : 'Scope'} ${paths.join(', ')}${outside}`;
  return `${paths.length} scopes: ${paths.slice(0, FEW_SCOPES).join(', ')}, …${outside}`;
}

/**
 * Sorts groups by scope, each with its section. Steps are folded before this, so a group may span
 * scopes: those come first, the widest at the top. A plan without scopes has no sections.
 */
export function byScope(groups: readonly Group[]): { group: Group; section?: { title: string } }[] {
  if (!groups.some(({ subjects }) => subjects.some(({ steps }) => steps.some((s) => s.scopes))))
    return groups.map((group) => ({ group }));
  const sections = new Map<string, Group[]>();
  for (const group of groups) addTo(sections, scopesIn(group).join(), group);
  return Array.from(sections, ([text, members]) => ({ text, scopes: text.split(','), members }))
    .sort((a, b) => b.scopes.length - a.scopes.length || byPath(a.text, b.text))
    .flatMap(({ scopes, members }) => {
      const section = { title: titleOf(scopes) };
      return members.map((group) => ({ group, section }));
    });
}
