// `npm run simulate`. docs/development.md describes the variables.
import { fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import type { Batch } from './batch.js';
import { FAMILY } from './families.js';

const { SEED = '1', RUNS = '10000', FINDINGS = 'Infinity' } = process.env;
const [first, total] = [Number(SEED), Number(RUNS)];
const BATCH = 2000;
const stop = new AbortController();

function playBatch(offset: number): Promise<Batch> {
  const child = fork(new URL('batch.ts', import.meta.url), {
    env: { ...process.env, SEED: `${first + offset}`, RUNS: `${Math.min(BATCH, total - offset)}` },
    execArgv: [...process.execArgv, '--max-semi-space-size=128'],
    signal: stop.signal,
  });
  return new Promise((resolve, reject) => {
    child.on('message', resolve);
    child.on('error', (error) => stop.signal.aborted || reject(error));
    child.on('close', () => {
      if (!stop.signal.aborted) reject(new Error(`The stories from ${first + offset} on died.`));
    });
  });
}

/** In the order of their seeds, with one under way on each core. */
async function* batches(): AsyncIterable<Batch> {
  const started: Promise<Batch>[] = [];
  for (let offset = 0; offset < total; offset += BATCH) {
    if (started.push(playBatch(offset)) === availableParallelism()) yield started.shift()!;
  }
  yield* started;
}

const situations = new Map(Object.keys(FAMILY.situations).map((name) => [name, 0]));
const findings = new Map<string, number>();
let [stories, runs] = [0, 0];
for await (const batch of batches()) {
  stories += batch.stories;
  runs += batch.runs;
  for (const name of batch.situations) situations.set(name, situations.get(name)! + 1);
  for (const { kind, seed, transcript = [] } of batch.findings) {
    console.log(`${[`${kind}, with SEED=${seed} RUNS=1`, ...transcript].join('\n  ')}\n`);
    findings.set(kind, (findings.get(kind) ?? 0) + 1);
  }
  if (findings.size >= Number(FINDINGS)) break;
}
stop.abort();

const table = (counts: Map<string, number>) =>
  [...counts].map(([name, count]) => `${String(count).padStart(8)}  ${name}\n`).join('');
console.log(
  `${stories} stories, ${runs} runs of the engine.\n\nRuns by situation:\n${table(situations)}`,
);
console.log(findings.size > 0 ? `Stories by finding:\n${table(findings)}` : 'Nothing was found.');
process.exitCode = findings.size > 0 ? 1 : 0;
