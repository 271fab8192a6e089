import { MINUTE } from '../stage.js';
import type { ForeignWrite } from '../story/story.js';
import type { World } from '../world/world.js';
import { isHost, isMarked } from './story.js';
import { kindFor } from './task-types.js';

/** Somebody who writes without the engine. What cannot be done is left undone. */
export function writeAsForeigner(world: World, { op, name, value = 'theirs' }: ForeignWrite): void {
  const by = { by: 'foreigner' } as const;
  const kind = kindFor(name);
  const parent =
    kind === 'row' ? world.items.findLast((one) => one.kind === 'host')?.id : undefined;
  if (kind === 'row' && !parent) return;
  const there = world.items.findLast((one) => one.label === name && one.parent === parent);
  if (!there) {
    if (op === 'makes' && !isHost(name) && !isMarked(name))
      world.create(by, kind, { label: name, parent, value, zone: 'z1' });
  } else if (op === 'deletes') world.delete(by, there);
  else if (op === 'changes') world.update(by, there, { value });
  else if (op === 'stops' && kind === 'host') world.update(by, there, { running: false });
  // The next command comes two minutes later, and finds it still starting.
  else if (op === 'restarts' && kind === 'host')
    world.update(by, there, { readyAt: Date.now() + 2 * MINUTE + 1000 });
}
