// `npm run simulate`. docs/development.md describes the variables.
import { play, type PlayOptions } from './play.js';
import { SITUATIONS } from './situations.js';
import { generateStory } from './story/generate.js';
import { shrink } from './story/shrink.js';
import type { Story } from './story/story.js';

const { SEED = '1', RUNS = '10000', ONLY, FINDINGS = 'Infinity', VERBOSE } = process.env;
const options: PlayOptions = { only: ONLY ? new RegExp(ONLY) : undefined };

async function tellShrunk(story: Story, kind: string): Promise<string> {
  const only = new RegExp(`^${kind}$`);
  const shrunk = await shrink(
    story,
    async (one) => (await play(one, { only })).findings.length > 0,
  );
  const { transcript } = await play(shrunk, { only, verbose: !!VERBOSE });
  return [`${kind}, with SEED=${story.seed} RUNS=1`, ...transcript].join('\n  ');
}

const situations = new Map(Object.keys(SITUATIONS).map((name) => [name, 0]));
const findings = new Map<string, number>();
let [stories, runs] = [0, 0];
while (stories < Number(RUNS) && findings.size < Number(FINDINGS)) {
  const story = generateStory(Number(SEED) + stories++);
  const outcome = await play(story, options);
  runs += outcome.runs;
  for (const name of outcome.situations) situations.set(name, situations.get(name)! + 1);
  const kind = outcome.findings[0]?.kind;
  if (!kind) continue;
  if (!findings.has(kind)) console.log(`${await tellShrunk(story, kind)}\n`);
  findings.set(kind, (findings.get(kind) ?? 0) + 1);
}

const table = (counts: Map<string, number>) =>
  [...counts].map(([name, count]) => `${String(count).padStart(8)}  ${name}\n`).join('');
console.log(
  `${stories} stories, ${runs} runs of the engine.\n\nRuns by situation:\n${table(situations)}`,
);
console.log(findings.size > 0 ? `Stories by finding:\n${table(findings)}` : 'Nothing was found.');
process.exitCode = findings.size > 0 ? 1 : 0;
