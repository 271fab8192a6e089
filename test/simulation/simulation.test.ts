import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { SITUATIONS } from './situations.js';

const MAIN = fileURLToPath(new URL('main.ts', import.meta.url));

/** In a process of its own, because it replaces the timers. */
const simulate = (env: Record<string, string>) =>
  new Promise<string>((resolve) => {
    const options = { env: { ...env, ...process.env } };
    execFile(process.execPath, ['--import=tsx', MAIN], options, (_, out, err) =>
      resolve(out + err),
    );
  });

describe('a simulation of two stacks, a foreign writer and faults', () => {
  let report: string;
  before(async function () {
    this.timeout(0);
    report = await simulate({ SEED: '1', RUNS: '400', FINDINGS: '1' });
  });

  it('finds no breach of the contract of a plan', () => {
    expect(report, report).to.include('Nothing was found.');
  });

  it('meets every situation that it is meant to try', () => {
    const met = [...report.matchAll(/^ *[1-9]\d* {2}(.*)$/gm)].map(([, name]) => name);
    expect(Object.keys(SITUATIONS).filter((name) => !met.includes(name))).to.deep.equal([]);
  });
});
