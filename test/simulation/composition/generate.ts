import { Random } from '../random.js';
import {
  FAULTS,
  type Conditions,
  type Fault,
  type ForeignWrite,
  type Story,
} from '../story/story.js';
import { Source } from './source.js';
import {
  isHost,
  isMarked,
  NAMES,
  SHARED,
  typeOf,
  type Command,
  type Edit,
  type Event,
  type Patch,
  type PolicyName,
  type Props,
  type Selection,
} from './story.js';
import { FEATURES, THEMES, TOPICS, type Feature, type Theme, type Topic } from './themes.js';

const SCOPES = ['a', 'b', 'a/c'];
const POLICIES: PolicyName[] = ['noBadValue', 'noBadValue', 'noRowUpdate', 'noEntryDeletion'];
/** A host here always gets ready, and foreign writes come with the feature. */
export const FAULT_TYPES = (Object.keys(FAULTS) as Fault['type'][]).filter(
  (type) => type !== 'neverReady' && !type.startsWith('foreign'),
);

class Author {
  readonly #events: Event[] = [];
  readonly #source = new Source();

  readonly #topics: Topic[];
  readonly #features: Set<Feature>;
  readonly #cast: string[];
  readonly #faults: Fault['type'][];

  constructor(
    private readonly random: Random,
    private readonly theme: Theme,
  ) {
    const { topics, features = [] } = theme;
    const extras = random.pick([0.05, 0.15, 0.35]);
    this.#topics = [...topics, ...random.some(TOPICS, extras)];
    this.#features = new Set([...features, ...random.some(FEATURES, extras)]);
    const host = this.#features.has('host') && random.pick(['machine1', 'machine1', 'daemon1']);
    const wanted = { entry: true, token: this.#features.has('tokens'), row: host };
    this.#cast = NAMES.filter((name) => name === host || wanted[typeOf(name)]);
    this.#faults = random.chance(0.75) ? ['crash', 'crash', random.pick(FAULT_TYPES)] : [];
  }

  write(): Event[] {
    const { random } = this;
    if (this.#features.has('key')) this.#add({ type: 'configure', props: { key: true } });
    if (this.#chance('otherStack', 0.95)) this.#events.push({ who: 'B', type: 'publish' });
    const { policy, opening = {}, twist, stops } = this.theme;
    if (policy) this.#add({ type: 'configure', props: { policy } });
    else if (this.#chance('policy', 0.6)) this.#changePolicy();
    const host = this.#cast.find(isHost)!;
    const share = this.#cast.length > 3 ? 0.55 : 0.85;
    for (const name of this.#cast) {
      const given = opening[name === host ? 'host' : name];
      if (given || name === host || random.chance(share)) this.#declare(name, given);
    }
    if (twist) {
      this.#add({ type: 'apply' });
      if (stops) this.#events.push({ type: 'foreign', write: { op: 'stops', name: host } });
      for (const [name, props] of Object.entries(twist))
        this.#add({ type: 'declare', name: name === 'host' ? host : name, props });
    }
    if (twist && random.chance(0.5))
      this.#add({
        type: 'apply',
        faults: [{ type: 'crash', at: random.between(3, FAULTS.crash) }],
      });
    else this.#run();
    for (let rounds = random.between(twist ? 0 : 2, 4); rounds > 0; rounds--) {
      for (let edits = random.between(1, 2); edits > 0; edits--) this.#change();
      this.#run();
    }
    this.#add({ type: 'settle' });
    this.#add({ type: 'apply', destroy: true, ...this.#conditions() });
    return this.#events;
  }

  #add(event: Edit | Command): void {
    this.#events.push({ who: 'A', ...event });
    if (['declare', 'drop', 'configure'].includes(event.type)) this.#source.edit(event as Edit);
  }

  #chance(feature: Feature, probability: number): boolean {
    return this.#features.has(feature) && this.random.chance(probability);
  }

  /** The host is at the heart of a story that has one. */
  #someName(): string {
    const host = this.#cast.find(isHost);
    if (host && this.random.chance(0.3)) return host;
    return this.random.pick([...this.#source.props.keys()]) ?? this.#cast[0];
  }

  #changePolicy(): void {
    const policy = this.#source.settings.policy ? null : this.random.pick(POLICIES);
    this.#add({ type: 'configure', props: { policy } });
  }

  #declare(name: string, given?: Props): void {
    const { random } = this;
    const topics = random
      .some(this.#topics, given ? 0.15 : 0.45)
      .filter((topic) => !['zone', 'rename', 'absent'].includes(topic));
    const props = Object.assign({}, ...topics.map((topic) => this.#patch(name, topic)), given);
    if (isMarked(name) && random.chance(0.6)) props.createFirst = true;
    for (const key of Object.keys(props)) if (props[key] === null) delete props[key];
    if (props.lookup && random.chance(0.9))
      this.#events.push({ type: 'foreign', write: { op: 'makes', name } });
    this.#add({ type: 'declare', name, props });
  }

  /** What a field of this task could take. */
  #origins(name: string, field: 'value' | 'note'): string[] {
    const earlier = [...this.#source.props].filter(
      ([other]) => NAMES.indexOf(other) < NAMES.indexOf(name),
    );
    const origins = earlier.flatMap(([other, { note }]) => [
      ...(field === 'value' || note ? [`${other}.${field}`] : []),
      ...(field === 'note' && typeOf(other) === 'token' ? [`${other}.token`] : []),
    ]);
    return this.#features.has('otherStack') ? [...origins, `B.${field}`] : origins;
  }

  #patch(name: string, topic: Topic): Patch<Props> {
    const { random } = this;
    const now = this.#source.props.get(name) ?? {};
    const either = (field: 'value' | 'note', literals: (string | null)[]) =>
      (random.chance(0.6) && random.pick(this.#origins(name, field))) || random.pick(literals);
    switch (topic) {
      case 'value': {
        const value = either('value', ['v1', 'v2', this.#chance('policy', 0.5) ? 'bad' : 'v3']);
        const isTaken = /^[a-z]+\d\./.test(value!);
        return { value, derived: (isTaken && this.#chance('policy', 0.6)) || null };
      }
      case 'zone':
        return { zone: now.zone ? random.pick([null, null, 'z3']) : 'z2' };
      case 'generated':
        return { note: random.pick(['generated', 'generated', 'random']) };
      case 'note':
        return {
          note: either('note', ['plain-note-1', 'plain-note-2', 'plain-note-3', 'generated']),
        };
      case 'password':
        return { password: either('note', ['p1', 'p2', 'p3', null]) };
      case 'scope':
        return {
          scope: random.pick([...SCOPES, null]),
          split: random.chance(0.4) ? random.pick(SCOPES) : null,
          seenBy: random.chance(0.15) ? random.pick(SCOPES) : null,
          inherits: random.chance(0.3) || null,
        };
      case 'after':
        return { after: random.pick(this.#origins(name, 'value'))?.split('.')[0] ?? null };
      case 'lookup':
        return { lookup: now.lookup ? null : true };
      case 'protect':
        return { protect: now.protect ? random.pick([false, false, null]) : random.chance(0.6) };
      case 'absent':
        return { absent: now.absent ? null : true };
      case 'rename':
        // Only the inventory ties an object that is found by its marker to its task's former name.
        return isMarked(name) && this.#features.has('loseInventory')
          ? {}
          : { renamed: now.renamed ?? random.pick(['told', 'untold']) };
    }
  }

  #change(): void {
    const { random } = this;
    const name = this.#someName();
    const weight = (feature: Feature, value: number) => (this.#features.has(feature) ? value : 0);
    const unused = this.#cast.filter((one) => !this.#source.props.has(one));
    const type = random.weighted({
      edit: 10,
      add: unused.length > 0 ? 2 : 0,
      // A connection has to stay declared until all behind it is pruned.
      drop: isHost(name) ? 0 : 2,
      reorder: this.#topics.includes('scope') ? 2 : 0,
      policy: weight('policy', 2),
      publish: weight('otherStack', 3),
      loseInventory: weight('loseInventory', 2),
      foreign: weight('foreigner', 6) + weight('host', 1),
    });
    if (type === 'edit')
      this.#add({ type: 'declare', name, props: this.#patch(name, random.pick(this.#topics)) });
    else if (type === 'add') this.#declare(random.pick(unused));
    else if (type === 'drop') this.#add({ type, name });
    else if (type === 'reorder')
      this.#add({ type: 'configure', props: { order: random.between(1, 99) } });
    else if (type === 'policy') this.#changePolicy();
    else if (type === 'publish')
      this.#events.push({ who: 'B', type, value: random.pick(['v2', 'v3', 'bad']) });
    else if (type === 'foreign') this.#events.push({ type, write: this.#foreignWrite() });
    else this.#add({ type });
  }

  #foreignWrite(): ForeignWrite {
    const { random } = this;
    const name = this.#chance('otherStack', 0.3) ? SHARED : this.#someName();
    const op = isHost(name)
      ? random.weighted({ stops: 4, restarts: 1, deletes: 2, changes: 1 })
      : random.weighted({ makes: 1, changes: 2, deletes: 2 });
    return { op, name, ...(op === 'changes' && this.#chance('policy', 0.3) && { value: 'bad' }) };
  }

  #run(): void {
    const { random } = this;
    const selection: Selection = random.chance(0.05)
      ? { destroy: true }
      : {
          ...(random.chance(0.7) && { prune: true }),
          ...(this.#chance('partial', 0.4) &&
            (this.#topics.includes('scope')
              ? { scope: random.pick(SCOPES) }
              : { target: this.#someName() })),
        };
    if (!this.#chance('savedPlans', 0.6))
      return this.#add({ type: 'apply', ...selection, ...this.#conditions() });
    this.#add({ type: 'savePlan', ...selection });
    if (random.chance(0.3)) this.#change();
    this.#add({ type: 'applySaved', ...this.#conditions() });
    if (random.chance(0.15)) this.#add({ type: 'applySaved' });
  }

  #conditions(): Conditions {
    const { random } = this;
    const types: Fault['type'][] = [];
    while (this.#faults.length > types.length + 1 && random.chance(0.4))
      types.push(random.pick(this.#faults));
    if (this.#chance('foreigner', 0.15))
      types.push(random.pick(['foreignWrite', 'foreignWriteAfterPlan']));
    const faults = types.map((type) => ({
      type,
      at: random.between(1, random.between(1, 1.5 * FAULTS[type])),
      ...(type.startsWith('foreign') && { write: this.#foreignWrite() }),
    }));
    return {
      ...(faults.length > 0 && { faults }),
      ...(random.chance(0.1) && { maxDeletes: random.between(0, 3) }),
      ...(random.chance(0.2) && { serial: true }),
    };
  }
}

/** The themes take turns, so that few stories meet them all. */
export const generateComposition = (seed: number): Story<Event> => ({
  seed,
  layout: 'oneStore',
  events: new Author(new Random(seed), THEMES[seed % THEMES.length]).write(),
});
