import { generateComposition } from './composition/generate.js';
import { playComposition } from './composition/play.js';
import { COMPOSITION_SITUATIONS } from './composition/situations.js';
import { play } from './play.js';
import { SITUATIONS } from './situations.js';
import type { Outcome, PlayOptions } from './stage.js';
import { generateStory } from './story/generate.js';
import type { Story } from './story/story.js';

/** Stories that share their events, task types and oracle. A seed tells one story in each family. */
interface Family {
  generateStory(seed: number): Story<any>;
  play(story: Story<any>, options: PlayOptions): Promise<Outcome>;
  readonly situations: object;
}

export const FAMILIES = {
  ownership: { generateStory, play, situations: SITUATIONS },
  composition: {
    generateStory: generateComposition,
    play: playComposition,
    situations: COMPOSITION_SITUATIONS,
  },
} satisfies Record<string, Family>;

const { STORIES = 'ownership' } = process.env;
if (!Object.hasOwn(FAMILIES, STORIES))
  throw new Error(`STORIES is ${Object.keys(FAMILIES).join(' or ')}, not ${STORIES}.`);

/** The one that `STORIES` names. */
export const FAMILY: Family = FAMILIES[STORIES];
