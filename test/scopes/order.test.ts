import { expect } from 'chai';
import { buildGraph } from '../../src/graph/graph.js';
import {
  apply,
  destroy,
  explain,
  formatGraph,
  loadPlan,
  plan,
  PREFER_AFTER,
  t,
  TrueupError,
  type Scope,
  type Stack,
} from '../../src/index.js';
import { Cloud, Located, Thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { actions, failure } from '../support/expect.js';
import { many, put, seeded } from './support.js';

const turn = () => new Promise((resolve) => setImmediate(resolve));

describe('waiting for a scope', () => {
  let cloud: Cloud;
  let stack: Stack;
  beforeEach(() => (stack = (cloud = new Cloud()).stack()));
  /** The writes so far, by the first letters of their objects, without repeats. */
  const phases = () =>
    cloud
      .takeLog()
      .map((line) => line.split(' ')[1]![0])
      .join('')
      .replace(/(.)\1+/g, '$1');
  const written = () => cloud.takeLog().map((line) => line.split(' ')[1]);
  const slowDown = (name: string) => {
    cloud.before = async (_, label) => {
      for (let i = 0; label === name && i < 20; i++) await turn();
    };
  };

  it('is bound by a saved plan', async () => {
    const declare = (isOrdered: boolean) =>
      cloud.stack((own) => {
        const first = own.scope('first');
        first.add(Thing, 'a');
        own.scope('second', isOrdered ? { after: first } : {}).add(Thing, 'b');
      });
    const saved = (await plan(declare(true))).serialize();
    await failure(apply(loadPlan(declare(false), saved)), 'PLAN_STALE', 'option after');
    await apply(loadPlan(declare(true), saved));
  });

  // Few tasks get edges, and many a gate.
  for (const size of [3, 12]) {
    describe(`of ${size} tasks`, () => {
      let [a, b]: Scope[] = [];
      beforeEach(() => {
        a = stack.scope('a');
        b = stack.scope('b', { after: a });
        many(b.scope('inner'), 'b', size);
        many(a.scope('inner'), 'a', size);
      });

      it('waits for all of them, also those added later, and destroys in reverse', async () => {
        slowDown('a1');
        await apply(stack);
        expect(phases()).to.equal('ab');
        slowDown('b1');
        await destroy(stack);
        expect(phases()).to.equal('ba');
      });

      it('prunes in reverse, from the inventory alone', async () => {
        await apply(stack);
        cloud.takeLog();
        slowDown('b1');
        await apply(
          cloud.stack((s) => put(s, 'c')),
          { prune: true },
        );
        expect(phases()).to.equal('cba');
      });

      it('keeps them for a task that stays', async () => {
        b.add(Located, 'kept', { label: 'kept' });
        cloud.checkDelete = () => {
          throw new TrueupError('DELETE_REFUSED', 'It is in use.');
        };
        await apply(stack);
        expect(actions(await plan(stack, { destroy: true }))).to.have.length(size);
        await destroy(stack);
        expect(cloud.names)
          .to.have.length(size + 1)
          .and.to.include('a0');
      });

      it('keeps them if a deletion is refused at the last moment', async () => {
        await apply(stack);
        cloud.failOn('delete b1', new TrueupError('DELETE_REFUSED', 'It is in use.'));
        await destroy(stack);
        expect(cloud.names)
          .to.have.length(size + 1)
          .and.to.include('a0');
      });

      it('skips what waits for a failure, and nothing else', async () => {
        cloud.failOn('create a0', 'Broken');
        await failure(apply(stack), 'TASK_FAILED');
        expect(cloud.names).to.have.length(size - 1);
        cloud.failOn('create b0', 'Broken');
        await failure(apply(stack), 'TASK_FAILED');
        expect(cloud.names).to.have.length(2 * size - 1);
      });

      it('counts for target, exclude, explain and the graph', async () => {
        expect((await plan(stack, { target: 'b0' })).steps).to.have.length(size + 1);
        expect((await plan(stack, { exclude: 'a0' })).steps).to.have.length(size - 1);
        expect((await explain(stack, 'b0')).waitsFor).to.have.length(size);
        expect(formatGraph(stack).match(/-->/g)).to.have.length(size > 8 ? 2 * size : size * size);
      });

      it('lets a lookup wait for what they may create', async () => {
        const seen = new Set();
        const Made = define(
          {},
          { find: async (ctx) => (seen.add(ctx.mayAppear), cloud.named('a1') && {}) },
        );
        b.lookup(Made, 'made');
        await apply(await plan(stack));
        expect([...seen][0]).to.equal(true);
      });

      it('refuses a true cycle, and names the scope', async () => {
        put(a, 'late', {}, { after: put(b, 'early') });
        await failure(
          plan(stack),
          'CYCLE',
          'the after option of its scope names the scope a, which holds it',
        );
      });

      it('deletes an absent task before the absent one that it needs', async () => {
        const declare = (s: Stack, options) => {
          const parent = s.scope('a').add(Thing, 'parent', {}, options);
          put(s.scope('b'), 'child', { parent }, options);
        };
        await apply(cloud.stack((s) => declare(s, {})));
        declare(stack, { absent: true });
        await apply(stack);
        expect(cloud.log.filter((line) => line.startsWith('delete'))).to.eql([
          'delete child',
          'delete parent',
        ]);
      });
    });
  }

  it('takes edges and inventory for the sum of two scopes, not the product', async () => {
    const a = stack.scope('a');
    many(a, 'a', 100);
    many(stack.scope('b', { after: a }), 'b', 100);
    const { nodes } = buildGraph(stack);
    expect(nodes.flatMap((node) => [...node.dependencies, ...node.gates])).to.have.length(100);
    await apply(stack);
    expect(cloud.store.text).not.to.match(/"dependsOn":\[\d/);
  });

  it('makes no cycle of tasks that both scopes declare', async () => {
    const site = (scope: Scope, value: string) => {
      const nginx = put(scope, 'nginx');
      const config = put(scope, scope.unique('config'), { value }, { after: nginx });
      put(
        scope,
        scope.unique('check'),
        {},
        { after: put(scope, 'service', {}, { refreshOn: config }) },
      );
    };
    const sites = (value: string) =>
      cloud.stack((s) => {
        site(s.scope('blog'), value);
        put(s.scope('db', { after: s.scope('blog') }), 'db');
        site(s.scope('shop', { after: [s.scope('blog'), s.scope('db')] }), value);
      });
    slowDown('blog-config');
    await apply(sites('1'));
    expect(written()).to.eql([
      'nginx',
      'blog-config',
      'db',
      'shop-config',
      'service',
      'blog-check',
      'shop-check',
    ]);
    await apply(sites('2'));
    expect(cloud.takeLog()).to.eql(['update blog-config', 'update shop-config', 'refresh service']);
  });

  it('makes none of a task in the after of a scope', async () => {
    const config = put(
      stack.scope('blog'),
      'config',
      {},
      { after: put(stack.scope('blog'), 'nginx') },
    );
    const shop = stack.scope('shop', { after: config });
    put(shop, 'nginx');
    put(shop, 'shop');
    await apply(stack);
    expect(written()).to.eql(['nginx', 'config', 'shop']);
  });

  for (const hook of ['findDependencies', PREFER_AFTER]) {
    it(`leaves a shared task the order that its ${String(hook)} asks for`, async () => {
      const Repository = define({});
      const Package = define({}, { [hook]: (tasks) => tasks.all(Repository) });
      const shop = stack.scope('shop', { after: stack.scope('blog') });
      for (const scope of [stack.scope('blog'), shop]) scope.add(Package, 'nginx');
      shop.add(Repository, 'extra');
      expect(buildGraph(stack).nodes[0]!.dependencies.map(({ task }) => task.name)).to.eql([
        'extra',
      ]);
    });
  }

  it('refreshes on the rest of its own scope', async () => {
    const app = (value: string) =>
      cloud.stack((s) => {
        const scope = s.scope('app');
        const web = put(scope, 'web', {}, { refreshOn: scope });
        put(scope, 'worker', {}, { refreshOn: scope });
        put(scope, 'check', { value }, { after: web });
        put(scope, 'config', { value });
      });
    await apply(app('1'));
    const { steps } = await plan(app('2'));
    expect(
      steps
        .filter(({ action }) => action === 'refresh')
        .map(({ task, refreshedBy }) => [task, refreshedBy]),
    ).to.eql([
      ['test.Named/web', ['test.Named/config']],
      ['test.Named/worker', ['test.Named/config']],
    ]);
  });

  it('orders any scopes that share tasks, and keeps their order for the others', () => {
    const Item = define({ v: t.string }, { onRefresh() {} });
    for (let seed = 1; seed <= 150; seed++) {
      const random = seeded(seed);
      const s = cloud.stack();
      const pairs: [string, string][] = [];
      const scopes: Scope[] = [];
      for (let i = 0; i < 4; i++) {
        const after = scopes.filter(() => random(2));
        const scope = s.scope(`s${i}`, { after });
        scopes.push(scope);
        for (const first of after) pairs.push([scope.unique('own'), first.unique('own')]);
        const early = random(2) ? [scope.add(Item, `package${random(2)}`)] : [];
        const own = scope.add(Item, scope.unique('own'), {}, { after: early });
        if (!random(3)) continue;
        const service = scope.add(
          Item,
          `service${random(2)}`,
          {},
          { refreshOn: random(2) ? own : scope },
        );
        if (random(2)) scope.add(Item, scope.unique('check'), {}, { after: service });
        pairs.push([service.name, own.name]);
      }
      const { nodes } = buildGraph(s);
      for (const [later, first] of pairs) {
        const { dependencies } = nodes.find(({ task }) => task.name === later)!;
        expect(
          dependencies.map(({ task }) => task.name),
          `seed ${seed}: ${later}`,
        ).to.include(first);
      }
    }
  });
});
