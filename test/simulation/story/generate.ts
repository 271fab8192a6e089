import { Random } from '../random.js';
import { kindOf, KINDS, type Kind } from '../world/kinds.js';
import type { Who } from '../world/world.js';
import { Source } from './source.js';
import {
  FAULTS,
  type Command,
  type Conditions,
  type Edit,
  type Event,
  type Fault,
  type ForeignWrite,
  type Patch,
  type Scope,
  type Story,
} from './story.js';
import { drawTheme, type Feature, type Topic } from './themes.js';

const LABELS = ['1', '2', '4', '5'];

/** Writes events at random, keeping track of the sources so that most edits have an effect. */
class Author {
  readonly #events: Event[] = [];
  readonly #sources = { A: new Source(), B: new Source() };
  readonly #applied = new Set<Who>();
  readonly #kinds: readonly Kind[];
  readonly #topics: readonly Topic[];
  readonly #features: Set<Feature>;
  readonly #faults: Fault['type'][];
  /** The task that was last edited. Trouble gathers around it. */
  #focus: string;

  constructor(private readonly random: Random) {
    const { kinds, topics, features } = drawTheme(random);
    this.#kinds = kinds;
    this.#topics = topics;
    this.#features = new Set(features);
    const faults = Object.keys(FAULTS) as Fault['type'][];
    this.#faults = [
      ...random.some(['crash', 'crash'] as const, 0.5),
      random.pick(faults),
      ...random.some(faults, 0.1),
    ];
    this.#focus = `${this.#kinds[0]}1`;
  }

  write(): Event[] {
    const { random } = this;
    const cast: Who[] = this.#features.has('twoStacks') ? ['A', 'B'] : ['A'];
    for (const kind of this.#features.has('crowded') ? this.#kinds.slice(0, 3) : []) {
      for (const label of random.some(LABELS, 0.6))
        this.#events.push({ type: 'foreign', write: { op: 'makes', name: kind + label } });
    }
    for (const who of cast) {
      const kinds = [
        ...random.some(this.#kinds, this.#kinds.length > 3 ? 0.5 : 0.9),
        random.pick(this.#kinds),
      ];
      for (const kind of kinds) this.#add(who, this.#newTask(who, kind));
      if (random.chance(0.8)) this.#run(who);
    }
    for (let rounds = random.between(2, 7); rounds > 0; rounds--) {
      const who = random.pick(cast);
      for (let edits = random.between(1, 2); edits > 0; edits--) this.#change(who);
      this.#run(who);
    }
    for (const who of cast) this.#add(who, { type: 'settle' });
    for (const who of cast)
      this.#add(who, { type: 'apply', destroy: true, ...this.#conditions(who) });
    return this.#events;
  }

  #add(who: Who, event: Edit | Command): void {
    this.#events.push({ who, ...event });
    if (['declare', 'drop', 'rename', 'revert'].includes(event.type))
      this.#sources[who].edit(event as Edit);
    if (event.type.startsWith('apply')) this.#sources[who].commit();
    if ('name' in event) this.#focus = event.name;
  }

  #weight(feature: Feature, weight: number): number {
    return this.#features.has(feature) ? weight : 0;
  }

  #names(who: Who, kind?: Kind): string[] {
    return Object.keys(this.#sources[who].tasks).filter((one) => !kind || kindOf(one) === kind);
  }

  #someTask(who: Who): string {
    const names = this.#names(who);
    if (names.length === 0 || (names.includes(this.#focus) && this.random.chance(0.4)))
      return this.#focus;
    return this.random.pick(names);
  }

  #freeName(who: Who, kind: Kind): string {
    const free = [1, 2, 3].map((n) => kind + n).filter((name) => !this.#sources[who].tasks[name]);
    return (this.random.chance(0.8) ? free[0] : free.at(-1)) ?? `${kind}1`;
  }

  /** The lowest that no task declares. A task that was dropped may well have had it. */
  #freePort(who: Who): number {
    const taken = Object.values(this.#sources[who].tasks).map(({ port }) => port);
    return [80, 81, 82, 83].find((port) => !taken.includes(port)) ?? 84;
  }

  #newTask(who: Who, kind: Kind): Edit {
    const { random } = this;
    const name = this.#freeName(who, kind);
    const topics = random
      .some(this.#topics, 0.3)
      .filter((one) => one !== 'zone' && one !== 'label');
    if (KINDS[kind].scoped || random.chance(0.8)) topics.push('parent');
    if (random.chance(0.7)) topics.push('link');
    const props = Object.assign({}, ...topics.map((topic) => this.#patch(who, name, topic)));
    if (random.chance(0.85))
      props.replace = KINDS[kind].nameless && random.chance(0.7) ? 'createFirst' : 'deleteFirst';
    for (const key of Object.keys(props)) if (props[key] === null) delete props[key];
    return { type: 'declare', name, props };
  }

  #patch(who: Who, name: string, topic: Topic): Patch {
    const { random } = this;
    const traits = KINDS[kindOf(name)];
    const now = this.#sources[who].tasks[name] ?? {};
    const other = (kind?: Kind) =>
      random.pick(this.#names(who, kind).filter((one) => one !== name)) ?? null;
    switch (topic) {
      case 'value':
        return { value: now.value === 'v2' ? null : 'v2' };
      case 'zone':
        return { zone: now.zone ? random.pick([null, null, 'z3']) : 'z2' };
      case 'label':
        return traits.nameless ? {} : { label: random.pick(LABELS) };
      case 'port':
        return traits.port
          ? { port: random.chance(0.75) ? this.#freePort(who) : random.pick([80, 81, null]) }
          : {};
      case 'parent':
        return traits.parent ? { parent: other(traits.parent) } : {};
      case 'link':
        return traits.link
          ? { link: now.link && random.chance(0.5) ? null : other(traits.link) }
          : {};
      case 'after':
        return { after: other() };
      case 'secrets':
        return {
          note: random.pick(['n1', 'n2']),
          secretNote: random.chance(0.6) || null,
          password: random.pick(['p1', 'p2', null]),
        };
      case 'protect':
        return { protect: now.protect ? random.pick([false, null]) : random.chance(0.8) };
      case 'adopt':
        return { adopt: now.adopt ? null : true };
      case 'absent':
        return { absent: now.absent ? null : true };
      case 'ignore':
        return {
          ignore: now.ignore
            ? null
            : traits.link && random.chance(0.7)
              ? 'link'
              : random.pick(['value', 'zone']),
        };
      case 'lifecycle':
        return {
          lifecycle: now.lifecycle
            ? null
            : random.pick([
                'Ignore',
                'Ignore',
                'ExistsAndValidates',
                'ExistsAndWarnIfChanges',
                'WarnIfInsufficientAccess',
              ]),
        };
    }
  }

  #edit(who: Who, chosen: string): Edit {
    const topic = this.random.pick(this.#topics);
    // A replacement matters most where something refers to the object.
    const { parent, link } = this.#sources[who].tasks[chosen];
    const name = topic === 'zone' && this.random.chance(0.5) ? (parent ?? link ?? chosen) : chosen;
    return { type: 'declare', name, props: this.#patch(who, name, topic) };
  }

  #change(who: Who): void {
    const { random } = this;
    const name = this.#someTask(who);
    const type = random.weighted({
      edit: this.#names(who).includes(name) ? 10 : 0,
      add: 3,
      drop: 3,
      rename: this.#weight('rename', 2),
      revert: this.#weight('revert', 3),
      forget: this.#weight('forget', 2),
      loseInventory: this.#weight('loseInventory', 1),
      foreign: this.#weight('foreigner', 4),
    });
    if (type === 'foreign') this.#events.push({ type, write: this.#foreignWrite(who) });
    else if (type === 'add') this.#add(who, this.#newTask(who, random.pick(this.#kinds)));
    else if (type === 'drop' || type === 'forget') this.#add(who, { type, name });
    else if (type === 'rename')
      this.#add(who, {
        type,
        name,
        to: this.#freeName(who, kindOf(name)),
        told: random.chance(0.7),
      });
    else if (type === 'edit') this.#add(who, this.#edit(who, name));
    else this.#add(who, { type });
  }

  #foreignWrite(who: Who): ForeignWrite {
    const { random } = this;
    const name = random.chance(0.8)
      ? this.#someTask(who)
      : this.#freeName(who, random.pick(this.#kinds));
    const { label, value = 'v1', zone } = this.#sources[who].tasks[name] ?? {};
    return {
      op: random.weighted({ makes: 4, changes: 2, deletes: 2, remakes: 1 }),
      name,
      label,
      ...(random.chance(0.25) && { value, zone }),
      ...(random.chance(0.3) && { linked: true }),
      ...(this.#topics.includes('port') && random.chance(0.2) && { port: 80 }),
    };
  }

  #run(who: Who): void {
    const { random } = this;
    const scope: Scope = random.chance(0.08)
      ? { destroy: true }
      : {
          ...(random.chance(0.7) && { prune: true }),
          ...(random.chance(this.#weight('partial', 0.3)) && {
            [random.pick(['target', 'exclude', 'skip'])]: this.#someTask(who),
          }),
        };
    if (!random.chance(this.#weight('savedPlans', 0.6)))
      return this.#add(who, { type: 'apply', ...scope, ...this.#conditions(who) });
    this.#add(who, { type: 'savePlan', ...scope });
    if (random.chance(0.5)) this.#change(who);
    this.#add(who, { type: 'applySaved', reworded: random.chance(0.3), ...this.#conditions(who) });
    if (random.chance(0.15)) this.#add(who, { type: 'applySaved' });
  }

  #conditions(who: Who): Conditions {
    const { random } = this;
    const types: Fault['type'][] = [];
    while (types.length < 2 && random.chance(this.#weight('faults', 0.5)))
      types.push(random.pick(this.#faults));
    if (random.chance(this.#weight('foreigner', 0.25)))
      types.push(random.pick(['foreignWrite', 'foreignWriteAfterPlan', 'foreignWriteBeforeOurs']));
    if (this.#applied.has(who) && random.chance(this.#weight('slowServers', 0.5)))
      types.push('neverReady');
    this.#applied.add(who);
    const faults = types.map((type) => ({
      type,
      at: random.between(1, random.between(1, 1.5 * FAULTS[type])),
      ...(type.startsWith('foreign') && { write: this.#foreignWrite(who) }),
    }));
    return {
      ...(faults.length > 0 && { faults }),
      ...(random.chance(0.1) && { maxDeletes: random.between(0, 2) }),
      ...(random.chance(0.2) && { serial: true }),
      ...(random.chance(0.3) && { staleLock: random.pick(['meet', 'wait', 'unlock'] as const) }),
    };
  }
}

export function generateStory(seed: number): Story {
  const random = new Random(seed);
  const layout = random.weighted({ oneStore: 3, twoPlaces: 2, apart: 1 });
  return { seed, layout, events: new Author(random).write() };
}
