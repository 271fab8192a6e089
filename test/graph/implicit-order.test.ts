import { expect } from 'chai';
import { buildGraph } from '../../src/graph/graph.js';
import { selectNodes } from '../../src/graph/select.js';
import { apply, destroy, field, output, plan } from '../../src/index.js';
import { define, stackOf } from '../support/define.js';
import { failure, messages } from '../support/expect.js';

describe('implicit order', () => {
  const log: string[] = [];
  const Item = define(
    { wants: field({ setting: true }), v: field({ setting: true }) },
    {
      findDependencies(stack) {
        return [...(this.wants ?? '')].map((name) => stack.get(Item, name));
      },
      async apply() {
        log.push(this.name);
        Item.world.set(this.name, {});
      },
      async delete() {
        log.push(`-${this.name}`);
        Item.world.delete(this.name);
      },
      async onRefresh() {},
    },
  );
  beforeEach(() => ((log.length = 0), Item.world.clear()));

  /** By name: `wants` is implicit, and `after` is declared. Each letter names a task. */
  function declare(specs: Record<string, { wants?: string; after?: string; absent?: boolean }>) {
    const tasks = Object.entries(specs).map(([name, { wants }]) => Item.of(name, { wants }));
    const stack = stackOf();
    for (const task of tasks) {
      const { after = '', absent } = specs[task.name];
      stack.add(task, { absent, after: tasks.filter(({ name }) => after.includes(name)) });
    }
    return stack;
  }
  const waits = (stack) =>
    buildGraph(stack)
      .nodes.flatMap(({ task, prerequisites }) =>
        prerequisites.map((other) => task.name + other.task.name),
      )
      .sort()
      .join(' ');

  const declarations = {
    after: (a) => [{}, { after: a }],
    refreshOn: (a) => [{}, { refreshOn: a }],
    'a reference': (a) => [{ v: a }],
    'an output': (a) => [{ v: output(a, 'wants') }],
  };
  for (const [what, declaration] of Object.entries(declarations)) {
    it(`gives way to ${what}`, () => {
      const a = Item.of('a', { wants: 'b' });
      const stack = stackOf(a);
      stack.add(Item, 'b', ...(declaration(a) as [object]));
      expect(waits(stack)).to.equal('ba');
    });
  }

  const absent = true;
  const cases = {
    'gives way to a chain': [{ a: { wants: 'c' }, b: { after: 'a' }, c: { after: 'b' } }, 'ba cb'],
    'keeps the edges that contradict nothing': [
      { a: { wants: 'bc' }, b: { after: 'a' }, c: { wants: 'd' }, d: {} },
      'ac ba cd',
    ],
    'gives up one of many edges sooner than a single one': [
      { a: { wants: 'bd' }, b: { wants: 'c' }, c: { after: 'a' }, d: {} },
      'ad bc ca',
    ],
    'follows after where two types contradict each other': [
      { a: { wants: 'b' }, b: { wants: 'a', after: 'a' } },
      'ba',
    ],
    'gives way between absent tasks': [
      { a: { wants: 'b', absent }, b: { after: 'a', absent } },
      'ba',
    ],
    'gives way where only its reversal closes a cycle': [
      { a: { wants: 'b', after: 'c', absent }, b: { absent }, c: { after: 'b' } },
      'ac cb',
    ],
    'still deletes an absent task before one that it needs and is declared after': [
      { a: { wants: 'b', after: 'b', absent }, b: { absent } },
      'ba',
    ],
  } as const;
  for (const [title, [specs, expected]] of Object.entries(cases)) {
    it(title, () => {
      expect(waits(declare(specs))).to.equal(expected);
      expect(waits(declare(Object.fromEntries(Object.entries(specs).reverse())))).to.equal(
        expected,
      );
    });
  }

  it('selects, writes and deletes by the edges that are left, and says what it gave up', async () => {
    const stack = declare({ a: { wants: 'bc' }, b: { after: 'a' }, c: {} });
    const selected = selectNodes(buildGraph(stack), ['a'], []);
    expect(selected.map(({ task }) => task.name)).to.eql(['a', 'c']);
    expect(messages(await plan(stack))).to.match(/^Does not wait for \S+\/b, as its type would/);
    await apply(stack);
    expect(messages(await plan(stack))).to.equal('');
    await destroy(stack);
    expect(log).to.eql(['c', 'a', 'b', '-b', '-a', '-c']);
  });

  it('is a cycle where nothing declared decides', () =>
    failure(
      () => buildGraph(declare({ a: { wants: 'b' }, b: { wants: 'a' } })),
      'CYCLE',
      /a waits for \S+b: its type comes after it/,
      /b waits for \S+a: its type comes after it/,
    ));

  it('is not blamed for a declared cycle, whose edges are each explained', () => {
    const a = Item.of('a', { wants: 'c' });
    const b = Item.of('b', { v: a });
    const stack = stackOf(b);
    stack.add(a, { after: stack.add(Item, 'c', {}, { refreshOn: b }) });
    return failure(
      () => buildGraph(stack),
      'CYCLE',
      /b waits for \S+a: its field v uses it\./,
      /a waits for \S+c: its after option names it\./,
      /c waits for \S+b: it is refreshed on it/,
    );
  });
});
