import { expect } from 'chai';
import { apply, field, loadPlan, plan, t } from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { actions, failure, messages } from '../../support/expect.js';

describe('a reviewed plan', () => {
  let cloud: Cloud;
  const stack = (props = {}, more = (_s): unknown => undefined) =>
    cloud.stack((s) => [
      s.add(Thing, 'a', { value: 'new', tags: { t: '1' }, ...props }),
      s.add(Thing, 'b', { value: 'b' }),
      more(s),
    ]);
  let saved: string;

  beforeEach(async () => {
    cloud = new Cloud();
    await apply(stack({ value: 'old' }, (s) => s.add(Named, 'gone', { label: 'gone' })));
    cloud.takeLog();
    saved = (await plan(stack(), { prune: true })).serialize();
  });

  it('is applied from its text, with the options that it was made with', async () => {
    const loaded = loadPlan(stack(), saved);
    expect(loaded.serialize()).to.equal(saved);
    await apply(loaded);
    expect(cloud.log).to.deep.equal(['update a', 'delete gone']);
  });

  it('can be applied again, and says what is no longer called for', async () => {
    await apply(loadPlan(stack(), saved));
    const again = await apply(loadPlan(stack(), saved));
    expect([again.steps, messages(again)]).to.deep.equal([
      [],
      'In the plan, but no longer called for: delete test.Named/gone, update test.Thing/a.',
    ]);
  });

  const moves: [string, () => any, string][] = [
    [
      'the value to overwrite',
      () => ((cloud.named('a').value = 'edited'), stack()),
      'value is now edited, and the plan saw old',
    ],
    [
      'another field',
      () => ((cloud.named('a').tags = { t: '2' }), stack()),
      'tags.t would now change from "2" to "1"',
    ],
    [
      'another task',
      () => ((cloud.named('b').value = 'x'), stack()),
      'test.Thing/b: it would now update value, and the plan left it alone',
    ],
    [
      'an object',
      () => (cloud.objects.delete(cloud.named('a').id), stack()),
      'it would now create, and the plan was to update it',
    ],
    [
      'the declared value',
      () => stack({ value: 'newer' }),
      'value would now become newer, and the plan had new',
    ],
    [
      'the set of tasks',
      () => stack({}, (s) => s.add(Thing, 'c')),
      'test.Thing/c: it would now create',
    ],
    [
      'what is to be deleted',
      () => cloud.stack((s) => s.add(Thing, 'a', { value: 'new', tags: { t: '1' } })),
      'test.Thing/b: it would now delete',
    ],
    [
      'the target',
      () => ((cloud.account = 'staging'), (cloud.store.text = undefined), stack()),
      'now reaches staging, and the plan was for production',
    ],
  ];
  for (const [what, move, words] of moves) {
    it(`is stale before any write if ${what} has moved`, async () => {
      const moved = move();
      const { writes } = cloud.store;
      await failure(apply(loadPlan(moved, saved)), 'PLAN_STALE', words);
      expect([cloud.log, cloud.store.writes]).to.deep.equal([[], writes]);
    });
  }

  it('is stale in memory too', async () => {
    const preview = await plan(stack());
    cloud.named('b').value = 'x';
    await failure(apply(preview), 'PLAN_STALE');
  });

  it('is stale if a setting has changed, which no step shows', async () => {
    const Command = define({ argv: field(t.list(t.string), { setting: true }) });
    const of = (argv) => cloud.stack((s) => s.add(Command.of('c', { argv })));
    await failure(
      apply(loadPlan(of(['rm']), (await plan(of(['ls']))).serialize())),
      'PLAN_STALE',
      'the declaration of argv has changed',
    );
  });

  it('holds for a task that a dependency changes midway, where an unreviewed run repairs it', async () => {
    const chained = (value) =>
      cloud.stack((s) =>
        s.add(Thing, 'b', { value: 'b' }, { after: s.add(Thing, 'a', { value }) }),
      );
    cloud.after = (_, name) => name === 'a' && (cloud.named('b').value = 'clobbered');
    await failure(
      apply(await plan(chained('1'))),
      'PLAN_STALE',
      'test.Thing/b',
      'Applying its dependencies',
    );
    cloud.named('b').value = 'b';
    expect(actions(await apply(chained('2')))).to.deep.equal([
      'update test.Thing/a',
      'update test.Thing/b',
    ]);
  });

  it('lets anything come of a value that was unknown', async () => {
    const Class = define({ set: t.set(t.string), map: t.map(t.string), doc: t.json });
    Class.world.set('x', { set: ['old'], map: { k: 'old' }, doc: { k: 'old' } });
    const made = cloud.stack((s) => {
      const { id } = s.add(Thing, 'fresh') as any;
      s.add(
        Class.of('x', {
          set: id.map((v) => [v]),
          map: id.map((v) => ({ k: v, l: v })),
          doc: { k: id },
        }),
      );
    });
    expect((await apply(loadPlan(made, (await plan(made)).serialize()))).summary.update).to.equal(
      1,
    );
  });

  it('reads with a BOM and CRLF, and is refused clearly when it is not one', async () => {
    expect(loadPlan(stack(), `\ufeff${saved.replaceAll('\n', '\r\n')}`).serialize()).to.equal(
      saved,
    );
    const faults = [
      ['', 'empty'],
      [saved.slice(0, 200), 'not JSON'],
      ['[]', 'not a saved plan'],
      [JSON.stringify(await plan(stack())), '--json'],
      [saved.replace('"format": 2', '"format": 3'), 'Upgrade'],
      [saved.replace('"prune": true', '"prune": "no"'), 'scope.prune'],
      [saved.replace('"stack": "test"', '"stack": "other"'), 'for the stack other'],
    ];
    for (const [text, words] of faults)
      await failure(() => loadPlan(stack(), text), 'INVALID_PLAN', words);
  });
});
