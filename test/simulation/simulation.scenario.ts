import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { COMPOSITION_SITUATIONS } from './composition/situations.js';
import { SITUATIONS } from './situations.js';

const MAIN = fileURLToPath(new URL('main.ts', import.meta.url));

/** In a process of its own, because it replaces the timers. */
const simulate = (env: Record<string, string>) =>
  new Promise<string>((resolve) => {
    const options = { env: { ...env, ...process.env, STORIES: env.STORIES } };
    execFile(process.execPath, ['--import=tsx', MAIN], options, (_, out, err) =>
      resolve(out + err),
    );
  });

const FAMILIES = [
  [
    'two stacks, a foreign writer and faults',
    { STORIES: 'ownership', SEED: '1', RUNS: '400' },
    SITUATIONS,
  ],
  ['composition', { STORIES: 'composition', SEED: '1', RUNS: '95' }, COMPOSITION_SITUATIONS],
] as const;

for (const [subject, stories, situations] of FAMILIES) {
  describe(`a simulation of ${subject}`, () => {
    let report: string;
    before(async function () {
      this.timeout(0);
      report = await simulate({ ...stories, FINDINGS: '1' });
    });

    it('finds no breach of a promise', () => {
      expect(report, report).to.include('Nothing was found.');
    });

    it('meets every situation that it is meant to try', () => {
      const met = [...report.matchAll(/^ *[1-9]\d* {2}(.*)$/gm)].map(([, name]) => name);
      expect(Object.keys(situations).filter((name) => !met.includes(name))).to.deep.equal([]);
    });
  });
}
