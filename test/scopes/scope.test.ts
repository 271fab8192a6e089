import { expect } from 'chai';
import {
  apply,
  formatGraph,
  formatPlan,
  formatPlanMarkdown,
  loadPlan,
  plan,
  Scope,
  Stack,
  status,
  t,
  watch,
} from '../../src/index.js';
import { Cloud, Named, Thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { actions, failure, messages } from '../support/expect.js';
import { many, put } from './support.js';

const HERE = /scope\.test\.ts:\d+/;

describe('a scope', () => {
  let cloud: Cloud;
  let stack: Stack;
  beforeEach(() => (stack = (cloud = new Cloud()).stack()));
  const optionsOf = (name: string) =>
    stack.declarations.find(({ task }) => task.name === name)!.options;

  it('nests, and gives names and outputs of its own', async () => {
    const [db, shop] = [stack.scope('blog').scope('db'), stack.scope('shop')];
    expect(stack).to.be.instanceOf(Scope);
    expect([db.unique('x'), db.unique('x'), stack.unique('x')]).to.eql([
      'blog-db-x',
      'blog-db-x',
      'x',
    ]);
    for (const scope of [db, shop, stack]) scope.output('url', scope.name);
    expect((await apply(stack)).outputs).to.eql({
      'blog.db.url': 'db',
      'shop.url': 'shop',
      url: 'test',
    });
    await failure(() => shop.output('url', 1), 'INVALID_VALUE', 'already an output shop.url', HERE);
    await failure(
      () => stack.scope('blog-db').unique('x'),
      'INVALID_VALUE',
      'the scope blog/db gives it too',
      HERE,
    );
  });

  it('is the same when asked for again, and refuses other options', async () => {
    const blog = stack.scope('blog', { protect: true });
    expect(stack.scope('blog')).to.equal(blog);
    expect(stack.scope('blog', { protect: true })).to.equal(blog);
    await failure(
      () => stack.scope('blog', { protect: false }),
      'INVALID_OPTION',
      'other options',
      HERE,
    );
  });

  it('refuses a mistake at the line that makes it', async () => {
    for (const [mistake, code] of [
      [() => stack.scope('a/b'), 'INVALID_OPTION'],
      [() => stack.scope('a', { absent: true } as never), 'INVALID_OPTION'],
      [() => stack.scope('a', { protect: 'no' } as never), 'INVALID_OPTION'],
      [() => stack.scope('a', { connection: 'east' }), 'NO_CONNECTION'],
      [() => stack.scope('a').add(Named, 'x', {} as never), 'INVALID_VALUE'],
    ] as const)
      expect((await failure(mistake, code)).site.file).to.match(/scope\.test\.ts$/);
    put(stack.scope('b', { after: new Stack('other').scope('far') }), 'b');
    await failure(plan(stack), 'NOT_IN_STACK', 'the scope far');
  });

  it('gives defaults, which an inner scope and a task override', () => {
    const inner = stack
      .scope('a', { protect: true, timeout: '1m', adopt: true })
      .scope('b', { timeout: '2m', protect: undefined });
    put(inner, 'x', {}, { adopt: false, protect: undefined });
    expect(optionsOf('x')).to.eql({ protect: true, timeout: '2m', adopt: false });
  });

  it('leaves out a default that a task cannot take', () => {
    const scope = stack.scope('a', { protect: true, adopt: true, replace: 'createFirst' });
    scope.add(define({ v: t.string }), 'undeletable');
    put(scope, 'noId');
    put(scope, 'gone', {}, { absent: true });
    scope.lookup(Thing, 'theirs');
    scope.add(Thing, 'all');
    const kept = { protect: true, adopt: true };
    expect(['undeletable', 'noId', 'gone', 'theirs', 'all'].map(optionsOf)).to.eql([
      kept,
      kept,
      { absent: true },
      {},
      { ...kept, replace: 'createFirst' },
    ]);
  });

  it('is no part of a key or of a saved plan', async () => {
    const placed = (name: string) =>
      cloud.stack((s) => {
        put(s.scope(name), 'a');
        put(s, 'b', {}, { after: s.scope('blog') });
      });
    const saved = (await plan(placed('blog'))).serialize();
    await apply(loadPlan(placed('shop'), saved));
    expect((await plan(placed('wiki'), { prune: true })).hasChanges).to.equal(false);
  });

  describe('as the option of a run', () => {
    beforeEach(() => {
      const base = put(stack, 'base');
      put(stack.scope('blog'), 'blog');
      put(
        stack.scope('blog').scope('db'),
        'blog-db',
        { peer: stack.add(Thing, 'peer') },
        { after: base },
      );
      put(stack.scope('shop').scope('db'), 'shop-db');
    });
    const names = ({ steps }) => steps.map(({ task }) => task.split('/')[1]);

    it('selects by path, name or object, with what is needed', async () => {
      const selected = async (scope, more = {}) => names(await plan(stack, { scope, ...more }));
      expect(await selected('blog/db')).to.eql(['base', 'blog-db', 'peer']);
      expect(await selected('db')).to.eql(['base', 'blog-db', 'shop-db', 'peer']);
      expect(await selected([stack.scope('shop')], { target: 'blog' })).to.eql(['blog', 'shop-db']);
      expect(await selected('blog', { exclude: 'base' })).to.eql(['blog', 'peer']);
      expect(await selected(stack)).to.have.length(5);
      expect(await selected(stack.scope('empty'))).to.eql([]);
      await failure(selected('blgo'), 'INVALID_OPTION', 'matches no scope', 'blog');
      await failure(selected(''), 'INVALID_OPTION', 'matches no scope');
      await failure(selected([]), 'INVALID_OPTION', 'empty list');
      await failure(selected(new Stack('other')), 'NOT_IN_STACK');
      await failure(selected('blog', { destroy: true }), 'INVALID_OPTION', 'limited by scope');
    });

    it('is kept in a saved plan, and prunes nothing', async () => {
      await apply(cloud.stack((s) => put(s, 'old')));
      const planned = await plan(stack, { scope: 'shop', prune: true });
      expect(messages(planned)).to.include('Nothing is pruned while scope');
      const loaded = loadPlan(stack, planned.serialize());
      expect(formatGraph(loaded)).not.to.include('blog');
      await apply(loaded);
      expect(cloud.names).to.eql(['old', 'shop-db']);
    });

    it('limits a status and a watch', async () => {
      const { objects } = await status(stack, { scope: 'shop' });
      expect(objects.map(({ task }) => task)).to.eql(['test.Named/shop-db']);
      const stop = new AbortController();
      await watch(stack, {
        scope: 'shop',
        drain: stop.signal,
        onEvent: ({ type }) => type === 'pass' && stop.abort(),
      });
      expect(cloud.names).to.eql(['shop-db']);
    });
  });

  describe('in reports', () => {
    it('heads the steps of a plan, and frames those of a graph', async () => {
      for (const name of ['shop', 'blog']) {
        put(stack.scope(name).scope('db'), `${name}-db`);
        put(stack.scope(name), 'shared');
      }
      put(stack, 'base');
      const planned = await plan(stack);
      expect(planned.toJSON().steps.map(({ scopes }) => scopes)).to.eql([
        undefined,
        ['blog/db'],
        ['blog', 'shop'],
        ['shop/db'],
      ]);
      expect(planned.steps.map(({ site }) => site?.file)).to.satisfy((files) =>
        files.every((file) => file.endsWith('support.ts')),
      );
      const outline = (text: string) =>
        text
          .split('\n')
          .flatMap(
            (line) =>
              /^(?:@@ )?((?:Scope|Outside)[^@]*?)(?: @@)?$|test\.Named +(\S+)/
                .exec(line)
                ?.slice(1)
                .filter(Boolean) ?? [],
          );
      const expected = [
        'Scopes blog, shop',
        'shared',
        'Outside any scope',
        'base',
        'Scope blog/db',
        'blog-db',
        'Scope shop/db',
        'shop-db',
      ];
      expect(outline(formatPlan(planned))).to.eql(expected);
      expect(outline(formatPlanMarkdown(planned))).to.eql(expected);
      expect(formatPlan(loadPlan(stack, planned.serialize()))).to.equal(formatPlan(planned));
      expect(formatGraph(stack))
        .to.include(
          [
            '  subgraph s1["shop"]',
            '    subgraph s0["db"]',
            '      n0["test.Named<br>shop-db"]',
            '    end',
            '  end',
          ].join('\n'),
        )
        .and.to.match(/^ {2}n1\[.*shared/m);
      expect(formatGraph(stack, { format: 'dot' })).to.match(
        /subgraph cluster_0 {\n +label="db";\n +n0 /,
      );
    });

    it('does not keep the steps of many hosts from folding', async () => {
      const hosts = Array.from({ length: 48 }, (_, i) =>
        Object.assign(new Cloud({ name: `web${i + 1}` }), { account: `a${i}` }),
      );
      const fleet = new Stack('fleet', { connections: hosts, inventory: cloud.store });
      for (const connection of hosts) many(fleet.scope(connection.name!, { connection }), 'f', 2);
      const planned = await plan(fleet);
      expect(actions(planned)).to.have.length(96);
      const text = formatPlan(planned);
      expect(text).to.include('48 scopes: web1, web2, web3, …').and.to.include('on the same 48');
      expect(text.split('\n')).to.have.length.below(12);
    });
  });
});
