// The table in which dnf 4 and dnf 5 show a transaction before they ask whether to run it.
import type { ProgramResult } from '../../system/machine.js';

/** Whether dnf got as far as asking, or found nothing to do. */
export const isResolved = ({ status, stdout, stderr }: ProgramResult): boolean =>
  status === 0 || /^Operation aborted( by the user)?\.$/m.test(`${stdout}\n${stderr}`);

/** The names of the packages that come, and as `NAME.ARCH` those that go with no other version left. */
export function parseTable(text: string): { incoming: string[]; removed: string[] } {
  const incoming: string[] = [];
  const outgoing: [name: string, architecture: string][] = [];
  // A row starts with one space. What is indented further is a wrapped row, or says what it replaces.
  for (const [, title = '', rows = ''] of text.matchAll(/^([A-Z][a-z ]+):\n((?: .*\n)+)/gm)) {
    for (const [, name = '', architecture = ''] of rows.matchAll(/^ (\S+)\s+(\S+)/gm)) {
      if (title.startsWith('Removing')) outgoing.push([name, architecture]);
      else if (!title.startsWith('Skipping')) incoming.push(name);
    }
    // dnf 4 prints `replacing  NAME.ARCH VERSION`, and dnf 5 `replacing NAME ARCH VERSION`.
    const replaced = rows.matchAll(/^ {2,}replacing(?: {2,}(\S+)\.(\w+)| (\S+)\s+(\w+))\s/gm);
    for (const match of replaced) {
      const [name = '', architecture = ''] = match.slice(1).filter(Boolean);
      if (!incoming.includes(name)) outgoing.push([name, architecture]);
    }
  }
  return { incoming, removed: [...new Set(outgoing.map((parts) => parts.join('.')))] };
}
