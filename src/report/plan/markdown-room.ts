import type { Action } from '../../engine/types.js';

/** A step or a group of them, a notice or a kept object. */
export interface Item {
  readonly title: readonly string[];
  /** What it counts as. A step may be in several groups. */
  readonly covers: readonly object[];
  details(): string[];
  /** The details without the values that are only added. */
  essentials(): string[];
}

/** A block of the comment, and how much of it has been given room. */
export class Section {
  /** The items that have room, with the lines that each gets. */
  readonly shown = new Map<Item, readonly string[]>();
  /** The items that have all of their title and details. */
  readonly complete = new Set<Item>();

  constructor(
    readonly label: string,
    readonly items: readonly Item[],
  ) {}

  lines(): string[] {
    return this.items.flatMap((item) => this.shown.get(item) ?? []);
  }

  count(): { total: number; unnamed: number; incomplete: number } {
    const covered = (items: readonly Item[]): Set<object> =>
      new Set(items.flatMap(({ covers }) => covers));
    const [all, named] = [covered(this.items), covered([...this.shown.keys()])];
    const lacking = covered(this.items.filter((item) => !this.complete.has(item)));
    const incomplete = [...lacking].filter((one) => named.has(one)).length;
    return { total: all.size, unnamed: all.size - named.size, incomplete };
  }
}

export type Sections = Record<Action | 'warnings' | 'followUps' | 'notices' | 'kept', Section>;

const costOf = (lines: readonly string[]): number =>
  lines.reduce((sum, line) => sum + line.length + 1, 0);

const CUT = '      … cut for lack of room';

/** Characters to be shared out. */
class Room {
  constructor(private left: number) {}

  /** Gives an item these lines in place of those it has, if that leaves `floor`. */
  #give(section: Section, item: Item, lines: readonly string[], floor = 0): boolean {
    const cost = costOf(lines) - costOf(section.shown.get(item) ?? []);
    if (this.left - cost < floor) return false;
    this.left -= cost;
    section.shown.set(item, lines);
    return true;
  }

  /** Gives an item as many of these lines as leave `floor`. */
  #giveSome(section: Section, item: Item, lines: readonly string[], floor = 0): void {
    let room = this.left - floor + costOf(section.shown.get(item) ?? []) - costOf([CUT]);
    const count = lines.findIndex((line) => (room -= line.length + 1) < 0);
    if (count > (section.shown.get(item)?.length ?? 0))
      this.#give(section, item, [...lines.slice(0, count), CUT], floor);
  }

  /** Names items in order, with at most `share` of the room. Says whether that was all of them. */
  name(section: Section, share = 1): boolean {
    const floor = this.left * (1 - share);
    for (const item of section.items) {
      if (section.shown.has(item) || this.#give(section, item, item.title, floor)) continue;
      this.#giveSome(section, item, item.title, floor);
      return false;
    }
    return true;
  }

  /** Shows changed and removed values, the shortest items first, so that no long one crowds them out. */
  showChanges(section: Section, share = 1): void {
    const floor = this.left * (1 - share);
    const wanted = section.items
      .map((item) => ({ item, lines: [...item.title, ...item.essentials()] }))
      .filter(({ item, lines }) => lines.length > item.title.length)
      .map((one) => ({ ...one, cost: costOf(one.lines) }))
      .sort((a, b) => a.cost - b.cost);
    for (const { item, lines } of wanted)
      if (!this.#give(section, item, lines, floor)) this.#giveSome(section, item, lines, floor);
  }

  /** Completes the items that are named, as far as there is room. */
  complete(section: Section): void {
    for (const item of section.shown.keys())
      if (this.#give(section, item, [...item.title, ...item.details()])) section.complete.add(item);
  }
}

/** Shares out `characters`, the most dangerous things first. */
export function allot(sections: Sections, characters: number): void {
  const room = new Room(characters);
  const { warnings, delete: deleted, replace, update, create, refresh } = sections;
  const { followUps, kept, notices } = sections;
  room.name(warnings, 0.5);
  room.name(deleted, 0.5);
  const isNamed = [replace, deleted, warnings].map((section) => room.name(section));
  if (isNamed.every(Boolean)) {
    [replace, deleted].forEach((section) => room.showChanges(section));
    // Some of these are deletions.
    room.name(followUps, 0.25);
    room.name(notices, 0.05);
    room.showChanges(update, 0.95);
    // At first no list may crowd out the others, or the details of updates.
    const rest = [followUps, notices, update, refresh, kept, create];
    rest.forEach((section) => room.name(section, 0.25));
    [replace, update, refresh].forEach((section) => room.complete(section));
    rest.forEach((section) => room.name(section));
  }
  Object.values(sections).forEach((section) => room.complete(section));
}
