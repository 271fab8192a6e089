import type { Patch, PolicyName, Props } from './story.js';

/** What an edit may be about. */
export const TOPICS = [
  'value',
  'zone',
  'generated',
  'note',
  'password',
  'scope',
  'after',
  'lookup',
  'protect',
  'absent',
  'rename',
] as const;
export const FEATURES = [
  'host',
  'tokens',
  'otherStack',
  'policy',
  'key',
  'foreigner',
  'savedPlans',
  'partial',
  'loseInventory',
] as const;
export type Topic = (typeof TOPICS)[number];
export type Feature = (typeof FEATURES)[number];

/** What a story leans to. What is listed twice is drawn twice as often. `host` names the story's host. */
export interface Theme {
  readonly topics: readonly Topic[];
  readonly features?: readonly Feature[];
  readonly policy?: PolicyName;
  /** Tasks that the story starts with, among others. */
  readonly opening?: Readonly<Record<string, Props>>;
  /** The edits before its second run, which often crashes. Chance alone would seldom make them. */
  readonly twist?: Readonly<Record<string, Patch<Props>>>;
  /** Somebody stops the host before that run. */
  readonly stops?: boolean;
}

export const THEMES: readonly Theme[] = [
  { topics: ['scope', 'scope', 'value'], features: ['partial'] },
  { topics: ['scope', 'protect', 'zone'], features: ['partial', 'host'] },
  {
    topics: ['lookup', 'value'],
    features: ['foreigner'],
    opening: { entry1: {}, entry2: { value: 'entry1.value' } },
    twist: { entry1: { lookup: true }, entry3: { value: 'entry1.value' } },
  },
  {
    topics: ['generated', 'note', 'zone', 'rename'],
    opening: { entry1: { note: 'generated' } },
    twist: { entry1: { zone: 'z2' } },
  },
  { topics: ['generated', 'zone', 'zone', 'rename'], features: ['tokens'] },
  { topics: ['generated', 'note', 'password'], features: ['loseInventory'] },
  {
    topics: ['note', 'note', 'password'],
    opening: { entry1: { note: 'plain-note-1' }, entry3: { password: 'entry1.note' } },
    twist: { entry1: { note: 'plain-note-2' } },
  },
  {
    topics: ['note', 'password', 'rename', 'zone'],
    features: ['tokens', 'partial'],
    opening: { token1: { note: 'plain-note-1' }, entry3: { password: 'token1.note' } },
    twist: { token1: { note: 'plain-note-2' } },
  },
  { topics: ['note', 'password', 'password'], features: ['key'] },
  {
    topics: ['note', 'password', 'zone'],
    features: ['tokens'],
    opening: { token1: {}, entry2: { note: 'token1.token' }, entry3: { password: 'token1.token' } },
    twist: { token1: { zone: 'z2' } },
  },
  { topics: ['value', 'note', 'password'], features: ['otherStack'] },
  { topics: ['value', 'value', 'zone'], features: ['policy'] },
  {
    topics: ['value', 'zone'],
    features: ['policy'],
    policy: 'noBadValue',
    opening: { entry1: {}, entry3: { value: 'entry1.value', derived: true } },
    twist: { entry1: { value: 'v2' } },
  },
  {
    topics: ['value'],
    features: ['host', 'policy'],
    policy: 'noRowUpdate',
    opening: { row1: {} },
    twist: { row1: { value: 'v2' } },
    stops: true,
  },
  {
    topics: ['zone', 'absent', 'value'],
    features: ['host', 'foreigner'],
    opening: { row1: {}, row2: {} },
    twist: { row1: { zone: 'z2' }, row2: { value: 'v2' } },
    stops: true,
  },
  {
    topics: ['zone', 'zone', 'protect'],
    features: ['host'],
    opening: { row1: {} },
    twist: { host: { zone: 'z2' } },
  },
  {
    topics: ['zone', 'zone', 'value'],
    features: ['host'],
    opening: { row1: {}, row2: {} },
    twist: { host: { zone: 'z2' } },
  },
  {
    topics: ['zone', 'generated', 'note'],
    features: ['host', 'savedPlans'],
    opening: { entry1: { note: 'random' }, host: { note: 'entry1.note' }, row1: {} },
  },
  { topics: ['zone', 'note', 'password', 'after'], features: ['host', 'tokens'] },
];
