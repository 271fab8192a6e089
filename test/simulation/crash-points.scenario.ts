import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { ABSENT, apply, destroy, plan, Stack } from '../../src/index.js';
import { Cloud, cloudError, Named, Thing } from '../support/cloud.js';
import { MemoryStore } from '../support/memory-store.js';

const RUNS = {
  seed: Number(process.env.SEED ?? 20261225),
  numRuns: Number(process.env.RUNS ?? 15),
};

/** Reads may show the world as it was this many milliseconds ago. */
const LAG = 12;

const declaration = fc.record({
  marked: fc.boolean(),
  value: fc.constantFrom('1', '2'),
  zone: fc.constantFrom('z1', 'z1', 'z2'),
  tags: fc.subarray(['x', 'y']),
  link: fc.constantFrom('none', 'peer', 'parent', 'refreshOn', 'refreshOn'),
  to: fc.nat(3),
  renamed: fc.boolean(),
});
const version = fc.array(fc.option(declaration, { freq: 5, nil: undefined }), {
  minLength: 4,
  maxLength: 4,
});
const scenario = fc.record({
  first: version,
  second: version,
  order: fc.constantFrom('createFirst', 'deleteFirst'),
  lags: fc.boolean(),
  concurrency: fc.constantFrom(1, 4),
  dice: fc.array(fc.nat(19), { minLength: 31, maxLength: 31 }),
});

/** One world, and the processes that run against it. */
class Simulation {
  readonly world = new Cloud();
  readonly store = new MemoryStore();
  readonly history: { at: number; objects: any[] }[] = [];
  /** Every effect in order, with the object's ID. */
  readonly effects: string[] = [];
  #rolls = 0;

  constructor(readonly scenario) {
    this.world.plant({ label: 'foreign' });
    this.world.plant({ label: 'borrowed' });
    this.#remember();
  }

  #roll = () => this.scenario.dice[this.#rolls++ % this.scenario.dice.length];
  #remember = () =>
    this.history.push({ at: performance.now(), objects: [...this.world.objects.values()] });

  /**
   * A process that dies at its `fatal`th write point: from then on, nothing that it does has any
   * effect. Each write has a point before it and one after, and an append has one halfway too.
   */
  process(fatal = Infinity, faulty = false) {
    const { world, store, history, scenario } = this;
    const life = { points: 0, dead: false, faults: 0 };
    const point = () => {
      if (++life.points >= fatal) life.dead = true;
      if (life.dead) throw new Error('killed');
    };
    const fault = (roll: number) => {
      if (faulty && this.#roll() === roll && life.faults++ < 2) throw cloudError('Throttled');
    };
    const cloud = Object.assign(new Cloud(), {
      objects: world.objects,
      plant: (object) => world.plant(object),
    });
    cloud.consistencyWindow = scenario.lags ? LAG + 1 : 0;
    cloud.visible = () => {
      const age = scenario.lags && this.#roll() < 10 ? LAG : 0;
      return (history.findLast(({ at }) => at <= performance.now() - age) ?? history[0]).objects;
    };
    cloud.before = (operation) =>
      operation === 'find' && !life.dead ? fault(0) : (point(), fault(1));
    cloud.write = async (ctx, operation, name, effect) => {
      ctx.assertWritable(operation);
      cloud.before(operation, name);
      const result = effect();
      this.effects.push(`${operation} ${name.replace('-renamed', '')}`);
      this.#remember();
      point();
      fault(2);
      return result;
    };
    const inventory = {
      describe: store.describe,
      read: () => store.read('test'),
      readLock: () => store.readLock('test'),
      swapLock: (...args: [string, string, string]) => store.swapLock(...args),
      async write(stack, text) {
        point();
        await store.write(stack, text);
        point();
      },
      async append(stack, text) {
        for (const half of [text.slice(0, 9), text.slice(9)]) {
          point();
          await store.append(stack, half);
        }
        point();
      },
    };
    return { life, options: { connections: [cloud], inventory } };
  }

  stack(which: 'first' | 'second', process = this.process()) {
    const { order, first } = this.scenario;
    const stack = new Stack('test', process.options);
    stack.add(Named, 'borrowed', { label: 'borrowed', value: which });
    const made: any[] = [];
    const subscriptions: string[][] = [];
    this.scenario[which].forEach((spec, i) => {
      if (!spec) return;
      // A place keeps its type, and a parent for good: a real system would refuse to delete one in use.
      const { marked } = first[i] ?? spec;
      const other = made[spec.to];
      const props: any = {
        value: spec.value,
        zone: spec.zone,
        tags: Object.fromEntries(spec.tags.map((tag) => [tag, tag])),
      };
      const options: any = { replace: marked ? order : 'deleteFirst' };
      // A reference that was only left out would stay, and keep its object.
      props.peer = other instanceof Thing && spec.link === 'peer' ? other : ABSENT;
      const parent =
        first[i]?.link === 'parent' && first[first[i].to] && marked ? made[first[i].to] : undefined;
      if (
        first[i]?.link === 'parent' &&
        marked &&
        first[i].to < i &&
        first[first[i].to]?.marked &&
        !parent
      )
        return;
      if (parent instanceof Thing) props.parent = parent;
      if (other && spec.link === 'refreshOn') subscriptions.push([`t${spec.to}`, `t${i}`]);
      if (other && spec.link === 'refreshOn') options.refreshOn = other;
      const name = !marked && spec.renamed ? `t${i}-renamed` : `t${i}`;
      made[i] = marked
        ? stack.add(Thing, name, props, options)
        : stack.add(Named, name, { ...props, label: `t${i}` }, options);
    });
    return { stack, subscriptions, labels: Object.keys(made).map((i) => `t${i}`) };
  }
}

/** Resolves to the number of write points that the doomed run reached. */
async function simulate(scenario, fatal: number, revert: boolean): Promise<number> {
  const simulation = new Simulation(scenario);
  const { world, effects } = simulation;
  const options = { prune: true, concurrency: scenario.concurrency };
  await apply(simulation.stack('first').stack, options);
  effects.length = 0;

  const doomed = simulation.process(fatal, true);
  await apply(simulation.stack('second', doomed).stack, options).catch((error) => {
    if (!doomed.life.dead) throw error;
  });

  // The rerun is of the same stack, or of the one before it.
  const { stack, subscriptions, labels } = simulation.stack(revert ? 'first' : 'second');
  await apply(stack, options);
  if (revert && scenario.lags) {
    // An old read can show just what a reverted stack declares. That may hide a change, for one run.
    await setTimeout(LAG + 1);
    await apply(stack, options);
  }
  const story = `death at point ${fatal}${revert ? ', reverted' : ''}: ${effects.join(', ')}`;
  expect(world.names, story).to.deep.equal(['borrowed', 'foreign', ...labels]);
  for (const [trigger, subscriber] of revert ? [] : subscriptions) {
    const last = (pattern: string) =>
      effects.findLastIndex((effect) => new RegExp(`^${pattern}$`).test(effect));
    expect(last(`(refresh|create) ${subscriber}`), story).to.be.at.least(
      last(`(create|update|refresh) ${trigger}`),
    );
  }

  scenario = { ...scenario, lags: false };
  const calm = Object.assign(simulation, { scenario }).stack(revert ? 'first' : 'second').stack;
  const { steps, undeclared } = await plan(calm, options);
  expect([...steps, ...undeclared], story).to.deep.equal([]);
  await destroy(calm);
  expect(world.names, story).to.deep.equal(['borrowed', 'foreign']);
  return doomed.life.points;
}

describe('a simulation of edits, faults, stale reads and a crash at every write point', () => {
  it('ends converged, with no duplicate, no lost refresh and nothing foreign deleted', async () => {
    let crashes = 0;
    await fc.assert(
      fc.asyncProperty(scenario, async (one) => {
        const points = await simulate(one, Infinity, false);
        const deaths = Array.from({ length: points }, (_, i) => i + 1);
        await Promise.all(
          deaths.map((fatal) => simulate(one, fatal, false).then(() => simulate(one, fatal, true))),
        );
        crashes += 2 * points;
      }),
      { ...RUNS, endOnFailure: true },
    );
    expect(crashes).to.be.above(20 * RUNS.numRuns);
  }).timeout(0);
});
