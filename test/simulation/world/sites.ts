import type { Installation, InventoryStore } from '../../../src/index.js';
import { MemoryInventory } from '../../../src/testing/index.js';
import type { Who } from './world.js';

export const LAYOUTS = {
  oneStore: 'two stacks in one store',
  twoPlaces: 'one stack name in two stores that can read each other',
  apart: 'one stack name in two stores that cannot read each other',
};

export type Layout = keyof typeof LAYOUTS;

/** Where one installation keeps its inventory. */
export interface Site {
  readonly who: Who;
  readonly installation: Installation;
  readonly store: MemoryInventory;
  /** The optional methods of its store. */
  readonly extras: Pick<InventoryStore, 'place' | 'readOthers'>;
}

export const otherThan = (who: Who): Who => (who === 'A' ? 'B' : 'A');

export function sitesFor(layout: Layout): Record<Who, Site> {
  const stores = { A: new MemoryInventory(), B: new MemoryInventory() };
  const siteOf = (who: Who): Site => {
    if (layout === 'oneStore') {
      const readOthers = (stack: string) => stores.A.readOthers(stack);
      return { who, installation: { stack: who }, store: stores.A, extras: { readOthers } };
    }
    const readOthers = async (stack: string) => {
      const text = await stores[otherThan(who)].read(stack);
      return text === undefined ? [] : [{ stack, place: otherThan(who), text }];
    };
    const extras = { place: async () => who, ...(layout === 'twoPlaces' && { readOthers }) };
    return { who, installation: { stack: 'shop', place: who }, store: stores[who], extras };
  };
  return { A: siteOf('A'), B: siteOf('B') };
}
