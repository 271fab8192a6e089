// `npm run simulate:cures`: shows that the simulation can fail. It takes one guard at a time out of a
// scratch copy of the engine, and prints the story that exposes it. Arguments select guards by name.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CURES, patched, type Cure } from './cures.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The first story with that finding, shrunk. */
function simulate(root: string, env: Record<string, string | undefined>): string | undefined {
  const { stdout } = spawnSync(process.execPath, ['--import=tsx', 'test/simulation/main.ts'], {
    cwd: root,
    env: { RUNS: '5000', ...process.env, FINDINGS: '1', ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return stdout.includes('BREACH') ? stdout.split('\n\n')[0] : undefined;
}

function simulateWithout(cure: Cure): string | undefined {
  const copy = mkdtempSync(join(tmpdir(), 'trueup-cure-'));
  try {
    for (const path of ['src', 'tasks', 'test/simulation', 'package.json', 'tsconfig.json'])
      cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    for (const patch of cure.patches) {
      const file = join(copy, patch.file);
      writeFileSync(file, patched(readFileSync(file, 'utf8'), patch));
    }
    return simulate(copy, { ONLY: cure.finding, STORIES: cure.stories });
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

const wanted = process.argv.slice(2);
for (const cure of CURES) {
  if (wanted.length > 0 && !wanted.some((text) => cure.name.includes(text))) continue;
  const story = simulateWithout(cure);
  // A story that fails with the guard in place says nothing about the guard.
  const SEED = story?.match(/SEED=(\d+)/)?.[1];
  const failsAnyway =
    story && simulate(ROOT, { ONLY: cure.finding, STORIES: cure.stories, SEED, RUNS: '1' });
  const verdict = failsAnyway ? `FOUND WITH IT TOO: ${story}` : (story ?? 'NOT FOUND');
  console.log(`Without "${cure.name}":\n${verdict}\n`);
  if (!story || failsAnyway) process.exitCode = 1;
}
