import type { Event, Story } from './story.js';

const REQUIRED = new Set(['who', 'type', 'name', 'to', 'props', 'write', 'op', 'at']);

/** The value with one item or optional member less, at any depth, or with an earlier fault. */
function* simpler(value: any): Generator<any> {
  if (Array.isArray(value)) {
    for (let i = value.length - 1; i >= 0; i--) yield value.toSpliced(i, 1);
    for (const [i, item] of value.entries())
      for (const one of simpler(item)) yield value.with(i, one);
  } else if (value && typeof value === 'object') {
    for (const [key, member] of Object.entries<any>(value)) {
      if (!REQUIRED.has(key))
        yield Object.fromEntries(Object.entries(value).filter(([one]) => one !== key));
      if (key === 'at') for (let at = 1; at < member; at++) yield { ...value, at };
      for (const one of simpler(member)) yield { ...value, [key]: one };
    }
  }
}

function* candidates(story: Story): Generator<Story> {
  const { events } = story;
  const withOnly = (keep: (event: any, index: number) => boolean) => ({
    ...story,
    events: events.filter(keep),
  });
  for (const name of new Set(events.flatMap((event) => ('name' in event ? event.name : []))))
    yield withOnly((event) => event.name !== name);
  for (let i = events.length - 2; i >= 0; i--) yield withOnly((_, at) => at !== i && at !== i + 1);
  for (const one of simpler(events)) yield { ...story, events: one };
  for (const [i, event] of events.entries()) {
    const plain = (instead: object) => ({
      ...story,
      events: events.with(i, { ...event, ...instead } as Event),
    });
    if (event.type === 'savePlan') yield plain({ type: 'apply' });
    if (event.type === 'settle') yield plain({ type: 'apply', prune: true });
  }
  if (story.layout !== 'oneStore') yield { ...story, layout: 'oneStore' };
}

/** A story that still `fails`, and from which nothing more can be taken. */
export async function shrink(
  story: Story,
  fails: (story: Story) => Promise<boolean>,
): Promise<Story> {
  for (const candidate of candidates(story))
    if (await fails(candidate)) return shrink(candidate, fails);
  return story;
}
