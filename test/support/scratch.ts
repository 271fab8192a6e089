import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const made: string[] = [];
process.on('exit', () => made.forEach((dir) => rmSync(dir, { recursive: true, force: true })));

/** A new empty folder, which is removed when the tests end, also if they fail. */
export function scratch(): string {
  const parent = process.env.TRUEUP_TEST_SCRATCH ?? tmpdir();
  made.push(realpathSync(mkdtempSync(join(parent, 'trueup-test-'))));
  return made.at(-1)!;
}

/** Every path below a folder, sorted. */
export const tree = (dir: string) => (readdirSync(dir, { recursive: true }) as string[]).sort();
