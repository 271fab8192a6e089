import type { Random } from '../random.js';
import { OWNERSHIP_KINDS, type Kind } from '../world/kinds.js';

/** What an edit may be about. */
const TOPICS = [
  'value',
  'zone',
  'label',
  'port',
  'link',
  'parent',
  'after',
  'secrets',
  'protect',
  'adopt',
  'absent',
  'ignore',
  'lifecycle',
] as const;
const FEATURES = [
  'twoStacks',
  'foreigner',
  'crowded',
  'faults',
  'slowServers',
  'savedPlans',
  'partial',
  'forget',
  'rename',
  'revert',
  'loseInventory',
] as const;

export type Topic = (typeof TOPICS)[number];
export type Feature = (typeof FEATURES)[number];

/** What one story draws from. What is listed twice is drawn twice as often. */
export interface Theme {
  readonly kinds: readonly Kind[];
  readonly topics: readonly Topic[];
  readonly features: readonly Feature[];
}

/** Kinds that have to do with each other. */
const CASTS: readonly (readonly Kind[])[] = [
  ['file'],
  ['volume'],
  ['queue'],
  ['server'],
  ['package', 'file'],
  ['database', 'schema', 'index'],
  ['network', 'server', 'volume'],
  ['server', 'file', 'queue'],
  OWNERSHIP_KINDS,
];

const LEANINGS: readonly Partial<Theme>[] = [
  {},
  { topics: ['adopt', 'adopt', 'zone'], features: ['twoStacks'] },
  { topics: ['protect', 'protect', 'lifecycle'], features: ['partial'] },
  { topics: ['adopt', 'value'], features: ['forget', 'loseInventory'] },
  { features: ['foreigner', 'faults'] },
  { kinds: ['file'], features: ['foreigner', 'savedPlans'] },
  { topics: ['absent', 'absent', 'label', 'label'], features: ['savedPlans', 'crowded'] },
  { topics: ['secrets', 'secrets'], features: ['savedPlans'] },
  { kinds: ['server'], topics: ['zone', 'zone', 'zone'], features: ['slowServers', 'revert'] },
  { kinds: ['server', 'server', 'file'], topics: ['zone', 'zone', 'ignore', 'link'] },
  { kinds: ['database', 'schema', 'index'], topics: ['zone', 'zone', 'zone', 'protect'] },
  { kinds: ['network', 'server', 'volume'], topics: ['zone', 'zone', 'link'] },
  {
    kinds: ['server', 'volume', 'file'],
    topics: ['port', 'port', 'port', 'label'],
    features: ['rename'],
  },
];

/**
 * Each story keeps to a few kinds, topics and features (swarm testing). That reaches a given
 * coincidence far more often than drawing from everything at each step.
 */
export function drawTheme(random: Random): Theme {
  const {
    kinds = random.pick(CASTS),
    topics = ['value', 'zone'],
    features = [],
  } = random.pick(LEANINGS);
  const extras = random.pick([0.1, 0.25, 0.5]);
  return {
    kinds,
    topics: [...topics, ...random.some(TOPICS, extras * 0.7)],
    features: [
      ...features,
      ...random.some(FEATURES, extras),
      ...random.some<Feature>(['faults'], 0.3),
    ],
  };
}
