import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  ABSENT,
  apply,
  field,
  formatPlan,
  interpolate,
  output,
  plan,
  randomPassword,
  resource,
  secret,
  Stack,
  t,
} from '../../src/index.js';
import { Cloud, Thing } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';
import { failure } from '../support/expect.js';
import { put, seeded } from './support.js';

class Port {
  @field(t.string) name?: string;
  @field(t.integer) port?: number;
  @field(t.string) protocol = 'tcp';
}

const Sample = define(
  {
    text: t.string,
    size: t.integer,
    mode: t.fileMode,
    contents: t.resource,
    tags: t.map(t.string),
    args: t.list(t.string),
    groups: t.set(t.string),
    main: t.object(() => Port),
    ports: t.keyed(
      'name',
      t.object(() => Port),
    ),
    spec: t.partialJson,
    policy: t.json,
    password: field(t.string, { secret: true }),
    arn: field(t.string, { output: true }),
  },
  { delete() {}, onRefresh() {} },
  { size: 1 },
);

/** A stack in which a scope declares the one task for each of `sides`. */
function declared(sides: object[], options: object[] = []) {
  const stack = stackOf();
  sides.forEach((props, i) => stack.scope(`s${i}`).add(Sample, 'x', props, options[i]));
  return stack;
}
const merged = (...sides: object[]): any => declared(sides).tasks[0];
const mergedOptions = (...options: object[]) =>
  declared(
    options.map(() => ({})),
    options,
  ).declarations[0]!.options;

describe('declarations in several scopes', () => {
  const takes: [string, object, object, object][] = [
    ['fields that only one sets', { text: 'a' }, { size: 2 }, { text: 'a', size: 2 }],
    ['a value over null', { text: null }, { text: 'a' }, { text: 'a' }],
    ['a default over null', { size: null }, {}, { size: 1 }],
    ['null from both', { size: null }, { size: null }, { size: null }],
    [
      'map entries',
      { tags: { a: '1', b: ABSENT } },
      { tags: { a: '1', c: '3' } },
      { tags: { a: '1', b: ABSENT, c: '3' } },
    ],
    [
      'members',
      { main: { port: 1 } },
      { main: { protocol: 'udp' } },
      { main: { port: 1, protocol: 'udp' } },
    ],
    [
      'keyed items',
      { ports: [{ name: 'b', port: 1 }] },
      { ports: [{ name: 'a' }, { name: 'b', protocol: 'udp' }] },
      { ports: [{ name: 'b', port: 1, protocol: 'udp' }, { name: 'a' }] },
    ],
    [
      'parts of documents',
      { spec: { a: { b: 1 } } },
      { spec: '{"a":{"c":2}}' },
      { spec: { a: { b: 1, c: 2 } } },
    ],
    [
      'two spellings',
      { mode: '0644', groups: ['a', 'b'], policy: { a: 1 } },
      { mode: 0o644, groups: new Set(['b', 'a']), policy: '{ "a": 1 }' },
      { mode: '0644', groups: ['a', 'b'] },
    ],
    ['equal content', { contents: 'a' }, { contents: resource.text('a') }, { contents: 'a' }],
  ];
  for (const [title, a, b, expected] of takes)
    it(`takes ${title}`, () => expect(merged(a, b)).to.deep.include(expected));

  const conflicts: [string, object, object][] = [
    ['size', { size: 1 }, { size: 2 }],
    ['text', { text: 'a' }, { text: ABSENT }],
    ['tags.a', { tags: { a: '1' } }, { tags: { a: '2' } }],
    ['args', { args: ['a', 'b'] }, { args: ['b', 'a'] }],
    ['groups', { groups: ['a'] }, { groups: ['a', 'b'] }],
    ['ports[a].port', { ports: [{ name: 'a', port: 1 }] }, { ports: [{ name: 'a', port: 2 }] }],
    ['spec.a', { spec: { a: 1 } }, { spec: { a: '1' } }],
    ['policy', { policy: { a: 1 } }, { policy: { b: 1 } }],
    ['contents', { contents: resource.file('a') }, { contents: resource.file('b') }],
    ['password', { password: 'hunter2-a' }, { password: 'hunter2-b' }],
    ['tags', { tags: secret({ hunter2: 'a' }) }, { tags: { hunter2: 'b' } }],
  ];
  for (const [path, a, b] of conflicts) {
    it(`refuses a conflict in ${path}, with both places and no secret`, async () => {
      const error = await failure(
        () => declared([a, {}, b]),
        'DUPLICATE_TASK',
        `differ in ${path}.`,
        /s0 \(.*merge\.test\.ts:\d+\) and in the scope s2 \(.*merge\.test\.ts:\d+/,
      );
      expect(inspect(error)).not.to.include('hunter2');
    });
  }

  it('is as strict as ever within one scope', async () => {
    const stack = declared([{ text: 'a' }, { size: 2 }]);
    stack.scope('s0').add(Sample, 'x', { text: 'a' }, { protect: true });
    await failure(
      () => stack.scope('s0').add(Sample, 'x', { mode: 0o600 }),
      'DUPLICATE_TASK',
      'A different task',
    );
    expect(stack.declarations.map(({ options }) => options)).to.eql([{ protect: true }]);
  });

  it('keeps a value secret that is so in either', async () => {
    const plain = {
      text: 'hunter2-text',
      tags: { a: 'hunter2-tag' },
      args: [secret('hunter2-0'), 'hunter2-1'],
    };
    const marked = {
      text: secret('hunter2-text'),
      tags: secret({ a: 'hunter2-tag' }),
      args: ['hunter2-0', secret('hunter2-1')],
    };
    for (const sides of [
      [plain, marked],
      [marked, plain],
    ]) {
      const planned = await plan(declared(sides));
      expect(planned.steps).to.have.length(1);
      expect(formatPlan(planned) + planned.serialize()).not.to.include('hunter2');
    }
  });

  it('agrees on two passwords of one kind, and makes one', async () => {
    const stack = declared([
      { text: randomPassword({ length: 20 }) },
      { text: randomPassword({ length: 20 }) },
    ]);
    await apply(stack);
    expect(Sample.world.get('x').text).to.have.length(20);
    Sample.world.clear();
    await failure(
      () => stack.scope('c').add(Sample, 'x', { text: randomPassword() }),
      'DUPLICATE_TASK',
    );
  });

  it('lets each returned task stand for the merged one, and changes neither', async () => {
    const cloud = new Cloud();
    const stack = cloud.stack();
    const tasks = ['a', 'b'].map((name) => {
      const scope = stack.scope(name);
      const shared = scope.add(Thing, 'shared', { tags: { [name]: '1' } });
      put(scope, 'user', { peer: shared, value: interpolate`of ${shared.arn}` });
      put(scope, name, { tags: output(shared, 'tags') });
      return shared;
    });
    const result = await apply(stack);
    const tags = { a: '1', b: '1' };
    expect(cloud.named('user')).to.include({ value: 'of arn:id-1' });
    expect(['a', 'b'].map((name) => cloud.named(name).tags)).to.eql([tags, tags]);
    expect(tasks.map((task) => result.get(task).tags)).to.eql([tags, tags]);
    expect(tasks.map((task) => task.tags)).to.eql([{ a: '1' }, { b: '1' }]);
  });

  it('tells references to two connections apart', async () => {
    const stack = new Stack('test', { connections: [new Cloud(), new Cloud({ name: 'east' })] });
    put(stack.scope('a'), 'x', { peer: stack.add(Thing, 'p') });
    const peer = stack.add(Thing, 'p', {}, { connection: 'east' });
    await failure(() => put(stack.scope('b'), 'x', { peer }), 'DUPLICATE_TASK', 'differ in peer');
  });

  it('does so too where they are added afterwards', async () => {
    const stack = new Stack('test', { connections: [new Cloud(), new Cloud({ name: 'east' })] });
    const [near, far] = [Thing.of('p'), Thing.of('p')];
    put(stack.scope('a'), 'x', { peer: near });
    put(stack.scope('b'), 'x', { peer: far });
    stack.add(near);
    stack.add(far, { connection: 'east' });
    await failure(() => plan(stack), 'DUPLICATE_TASK', 'differ in peer');
  });

  it('merges options towards the safe side', async () => {
    const consent = { protect: false, adopt: true, replace: 'deleteFirst' };
    expect(mergedOptions(consent, consent)).to.eql(consent);
    expect(mergedOptions(consent, {})).to.eql({});
    expect(mergedOptions(consent, { protect: true })).to.eql({ protect: true });
    expect(
      mergedOptions(
        { ignore: ['text'], timeout: '2m', renamedFrom: 'w' },
        { ignore: ['size'], timeout: '90s' },
      ),
    ).to.eql({
      ignore: ['size', 'text'],
      timeout: '2m',
      renamedFrom: 'w',
    });
    for (const options of [{ absent: true }, { lifecycle: 'Ignore' }, { renamedFrom: 'v' }])
      await failure(
        () => mergedOptions({ renamedFrom: 'w' }, options),
        'DUPLICATE_TASK',
        `the option ${Object.keys(options)[0]}`,
      );
  });

  it('comes to the same in any order', () => {
    const choices = {
      text: ['a', secret('a'), null, 'b'],
      size: [1, 2, null],
      mode: ['0644', 0o644, '644'],
      tags: [{ a: '1' }, { b: '2' }, { a: null }, secret({ c: '3' }), { a: '2' }],
      ports: [[{ name: 'a' }], [{ name: 'b' }, { name: 'a', port: 1 }], [{ name: 'a', port: 2 }]],
      main: [{ port: 1 }, { protocol: null }, { protocol: 'udp' }],
    };
    const options = {
      protect: [true, false],
      adopt: [true],
      replace: ['deleteFirst'],
      timeout: ['1m', '60s', '2m'],
      ignore: [['text'], ['size']],
    };
    const outcomes = new Set();
    for (let seed = 1; seed <= 200; seed++) {
      const random = seeded(seed);
      const pick = (from: object) =>
        Object.fromEntries(
          Object.entries(from).flatMap(([name, all]) =>
            random(2) ? [[name, all[random(all.length)]]] : [],
          ),
        );
      const sides = [0, 1, 2].map(() => [pick(choices), pick(options)]);
      const results = ['012', '021', '102', '120', '201', '210'].map((order) => {
        const stack = stackOf();
        try {
          for (const i of order)
            stack.scope(`s${i}`).add(Sample, 'x', ...(sides[+i] as [object, object]));
        } catch (error: any) {
          return error.code;
        }
        const { task, options } = stack.declarations[0]!;
        return inspect([{ ...task }, options], { depth: 9 });
      });
      expect(new Set(results).size, `seed ${seed}`).to.equal(1);
      outcomes.add(results[0]);
    }
    expect(outcomes).to.include('DUPLICATE_TASK');
    expect(outcomes.size).to.be.above(50);
  });
});
