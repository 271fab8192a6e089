// Plays some stories for main.ts, in a process of its own: a run that crashed is never cleaned up.
import { FAMILY } from './families.js';
import { shrink } from './story/shrink.js';
import type { Story } from './story/story.js';

export interface Batch {
  stories: number;
  runs: number;
  /** One for each run that met it. */
  readonly situations: string[];
  /** The first of each kind has its story, shrunk. */
  readonly findings: { kind: string; seed: number; transcript?: string[] }[];
}

const { SEED, RUNS, ONLY, FINDINGS = 'Infinity', VERBOSE } = process.env;
const { generateStory, play } = FAMILY;

async function tellShrunk(story: Story, kind: string): Promise<string[]> {
  const only = new RegExp(`^${kind}$`);
  const fails = async (one: Story) => (await play(one, { only })).findings.length > 0;
  return (await play(await shrink(story, fails), { only, verbose: !!VERBOSE })).transcript;
}

const batch: Batch = { stories: 0, runs: 0, situations: [], findings: [] };
const kinds = new Set<string>();
while (batch.stories < Number(RUNS) && kinds.size < Number(FINDINGS)) {
  const story = generateStory(Number(SEED) + batch.stories++);
  const outcome = await play(story, { only: ONLY ? new RegExp(ONLY) : undefined });
  batch.runs += outcome.runs;
  batch.situations.push(...outcome.situations);
  const kind = outcome.findings[0]?.kind;
  if (!kind) continue;
  const transcript = kinds.has(kind) ? undefined : await tellShrunk(story, kind);
  batch.findings.push({ kind, seed: story.seed, transcript });
  kinds.add(kind);
}
process.send!(batch, () => process.disconnect());
