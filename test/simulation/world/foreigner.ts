import type { ForeignWrite } from '../story/story.js';
import { keyOf, kindOf, KINDS } from './kinds.js';
import { addressOf, referenceTo, Refusal, type World } from './world.js';

/** Somebody who writes to the world without the engine. What cannot be done is left undone. */
export function writeAsForeigner(world: World, write: ForeignWrite): void {
  const { op, name, label = name.slice(-1), value = 'theirs', zone = 'z1', port } = write;
  const kind = kindOf(name);
  const traits = KINDS[kind];
  const by = { by: 'foreigner' } as const;
  const newest = (field: 'parent' | 'link') => {
    const item = world.items.findLast((one) => one.kind === traits[field]);
    return item && referenceTo(item);
  };
  const parent = newest('parent');
  const link = write.linked && newest('link') ? { link: newest('link') } : {};
  const there = traits.nameless
    ? world.items.findLast((one) => one.kind === kind && one.marker?.task === keyOf(name))
    : world.at(addressOf({ kind, label, parent }));
  try {
    if (op === 'changes' && there) world.update(by, there, { value, ...link });
    if ((op === 'deletes' || op === 'remakes') && there) world.delete(by, there);
    if ((op === 'makes' || op === 'remakes') && (parent || !traits.scoped)) {
      const values = { value, zone, parent, password: 'hush-foreign', ...link };
      world.create(by, kind, {
        ...values,
        ...(!traits.nameless && { label }),
        ...(traits.port && { port }),
      });
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}
