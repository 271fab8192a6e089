import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, destroy, forget, formatPlan, plan, secret } from '../../../src/index.js';
import { Cloud, cloudError, named, thing } from '../../support/cloud.js';
import {
  database,
  inside,
  installer,
  server,
  marked,
  numbered,
  schema,
  slow,
  stackOn,
  table,
} from '../../support/contract.js';
import { actions, failure, messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';

const [prune, adopt, protect] = [{ prune: true }, { adopt: true }, { protect: true }];
const other = named('other');

describe("only the stack's own objects are destroyed", () => {
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));
  const a = (...declared) => stackOn(cloud, 'a', declared);
  const b = (...declared) => stackOn(cloud, 'b', declared);

  for (const [kind, make] of Object.entries({ marked, unmarked: named })) {
    describe(`an object that is ${kind}, once another stack has adopted it`, () => {
      beforeEach(async () => {
        await apply(a(make('x'), other));
        await apply(b(make('x', {}, adopt)));
      });

      it('is released by a prune, which names that stack, and is then its alone', async () => {
        const result = await apply(a(other), prune);
        expect(messages(result)).to.equal(
          'It belongs to the stack b, so it is released, not deleted.',
        );
        expect(cloud.names).to.eql(['other', 'x']);
        await destroy(b());
        expect(cloud.names).to.eql(['other']);
      });

      it('survives a destroy', async () => {
        await destroy(a(make('x'), other));
        expect(cloud.names).to.eql(['x']);
      });

      it('is neither replaced nor deleted as absent', async () => {
        const replacing = make('x', { zone: 'z2' }, { replace: 'deleteFirst' });
        await failure(apply(a(replacing)), 'NOT_OWNED', 'the stack b');
        await failure(apply(a(make('x', {}, { absent: true }))), 'NOT_OWNED', 'the stack b');
      });
    });
  }

  it('lets the adopter of a marked object delete it at once', async () => {
    await apply(a(marked('x')));
    const adoption = await apply(b(marked('x', {}, adopt)));
    expect(adoption.ownership).to.eql([
      { task: 'test.Marked/x', kind: 'adopt', from: { stack: 'a' } },
    ]);
    await apply(b(marked('x', {}, adopt)));
    expect((await destroy(b())).summary.delete).to.equal(1);
    expect(cloud.log).to.eql(['create x', 'mark x', 'delete x']);
  });

  it('does not delete an object that is adopted between the plan and its deletion', async () => {
    await apply(a(marked('x'), other));
    const onEvent = ({ type }) => type === 'plan' && (cloud.named('x').owner = { stack: 'b' });
    const { undeclared } = await apply(a(other), { ...prune, onEvent });
    expect(undeclared).to.eql([{ task: 'test.Marked/x', reason: 'it now belongs to the stack b' }]);
  });

  for (const lifecycle of ['Sync', 'Ignore'])
    it(`keeps an object that another stack only protects, with the lifecycle ${lifecycle}`, async () => {
      await apply(a(named('x'), other));
      await apply(b(named('x', {}, { ...protect, lifecycle })));
      const { undeclared } = await apply(a(other), prune);
      expect(undeclared).to.eql([
        { task: 'test.Named/x', reason: 'it is protected by the stack b' },
      ]);
    });

  it("keeps an object in which another stack's lies", async () => {
    await apply(a(database('db', { zone: 'z1' })));
    await apply(
      b(schema('s', { database: database('db', {}, { lifecycle: 'ExistsAndValidates' }) })),
    );
    await failure(
      apply(a(database('db', { zone: 'z2' }, { replace: 'deleteFirst' }))),
      'NOT_OWNED',
      'the stack b',
    );
    await destroy(a());
    expect(cloud.names).to.eql(['db', 's']);
  });

  it('masks the secrets that another stack has left in an object', async () => {
    await apply(a(named('x', { value: secret('swordfish') })));
    const reviewed = await plan(b(named('x', { value: 'plain' })));
    expect(reviewed.serialize()).to.include('"secret"').and.not.include('swordfish');
    expect(JSON.stringify(await apply(reviewed))).not.to.include('swordfish');
  });

  it('keeps an object for as long as another stack declares it', async () => {
    await apply(a(named('x')));
    await apply(b(named('x')));
    const { undeclared } = await destroy(a());
    expect(undeclared).to.eql([
      { task: 'test.Named/x', reason: 'it is also declared by the stack b' },
    ]);
    await destroy(b());
    await destroy(a());
    expect(cloud.names).to.eql([]);
  });

  it("does not take another stack's object on another system for the same one", async () => {
    const elsewhere = Object.assign(new Cloud(), { account: 'staging', store: cloud.store });
    await apply(stackOn(elsewhere, 'b', [named('x')]));
    await apply(a(named('x')));
    await destroy(a());
    expect([cloud.names, elsewhere.names]).to.eql([[], ['x']]);
  });

  it("deletes nothing while another stack's inventory cannot be read", async () => {
    await apply(a(named('x')));
    await cloud.store.write('b', '{"format":2,"stack":"b","lines":1}\nnonsense\n');
    await failure(destroy(a()), 'INVENTORY_DAMAGED', 'the stack b', 'may own');
    expect(cloud.names).to.eql(['x']);
  });

  describe('two installations of one stack', () => {
    const at = (place) => Object.assign(new MemoryStore(), { place: async () => place });

    it("do not take each other's marker for their own", async () => {
      const [prod, staging] = ['prod', 'staging'].map((one) =>
        stackOn(cloud, 'shop', [marked('role')], at(one)),
      );
      await apply(prod);
      expect(messages(await apply(staging))).to.include('It belongs to the stack shop (prod)');
      await destroy(staging);
      expect(cloud.names).to.eql(['role']);
    });

    it('still count a marker that names no place', async () => {
      cloud.plant({ label: 'role', owner: { stack: 'shop' } });
      await destroy(stackOn(cloud, 'shop', [marked('role')], at('prod')));
      expect(cloud.names).to.eql([]);
    });
  });

  describe('a forgotten object', () => {
    for (const [kind, make] of Object.entries({ 'a unique name': marked, 'an ID': thing })) {
      it(`with a marker and ${kind} stays until it is adopted`, async () => {
        await apply(a(make('x')));
        await forget(a(), 'x');
        await destroy(a(make('x', {}, adopt)));
        await apply(a(make('x', { value: '2' })));
        await destroy(a(make('x')));
        expect((await apply(a(other), prune)).undeclared).to.eql([]);
        await destroy(a(make('x')));
        expect(cloud.names).to.eql(['x']);
        await apply(a(make('x', {}, adopt)));
        await destroy(a());
        expect([cloud.names, await cloud.store.read('a')]).to.eql([[], undefined]);
      });
    }

    it('that is gone does not keep a later container of the same name', async () => {
      const container = database('d');
      const stack = () => a(container, table('t', { database: container }));
      await apply(stack());
      await forget(a(), '*');
      cloud.objects.clear();
      await apply(stack());
      await destroy(stack());
      expect(cloud.names).to.eql([]);
    });

    it('keeps what it lies within, for as long as it exists', async () => {
      await apply(a(schema('s', { database: database('db') })));
      await forget(a(), 's');
      await destroy(a());
      expect(cloud.names).to.eql(['db', 's']);
      cloud.objects.delete(cloud.named('s').id);
      await destroy(a());
      expect([cloud.names, await cloud.store.read('a')]).to.eql([[], undefined]);
    });
  });

  it('keeps an object that would take a foreign one along, also once that is released', async () => {
    await apply(a(database('db')));
    cloud.plant({ label: 's', database: 'db' });
    await apply(a(schema('s', { database: database('db') })));
    await apply(a(database('db')), prune);
    await destroy(a());
    expect(cloud.names).to.eql(['db', 's']);
  });

  describe('protection', () => {
    const failing = () => named('dependency', { value: '2' });
    const runs = {
      'is ignored': () => apply(a(named('x', {}, { ...protect, lifecycle: 'Ignore' }), other)),
      'is left out': () => apply(a(named('x', {}, protect), other), { target: 'other' }),
      'is renamed and left out': () =>
        apply(a(named('y', { label: 'x' }, protect), other), { target: 'other' }),
      'follows a write that fails': () => {
        cloud.failOn('create dependency', 'Broken');
        return failure(apply(a(named('x', {}, { ...protect, after: failing() }))), 'TASK_FAILED');
      },
      'follows a read that fails': () => {
        cloud.failOn('find dependency', 'Broken');
        return failure(apply(a(named('x', {}, { ...protect, after: failing() }))), 'TASK_FAILED');
      },
    };
    it('of an ignored task that names another object leaves the former one recorded', async () => {
      await apply(a(named('x')));
      await apply(a(named('x', { label: 'y' }, { ...protect, lifecycle: 'Ignore' })));
      expect(actions(await plan(a(other), prune))).to.include('delete test.Named/x');
    });

    it('counts for an object that another task went on to create', async () => {
      await apply(
        a(named('x', {}, { ...protect, lifecycle: 'Ignore' }), named('y', { label: 'x' })),
      );
      const kept = { task: 'test.Named/y', reason: 'it is protected as test.Named/x' };
      expect((await apply(a(other), prune)).undeclared).to.deep.include(kept);
      expect((await destroy(a(named('y', { label: 'x' })))).undeclared).to.deep.include(kept);
      await destroy(a(named('y', { label: 'x' }, { protect: false })));
      expect(cloud.names).to.eql([]);
    });

    it('holds against another task for the same object, declared or only recorded', async () => {
      const remove = named('y', { label: 'x' }, { absent: true });
      const words = ['PROTECTED', 'protected as test.Named/x'] as const;
      cloud.plant({ label: 'x' });
      await failure(plan(a(named('x', {}, protect), remove), { target: 'y' }), ...words);
      await apply(a(named('x', {}, protect)));
      const ignored = (options) => a(named('x', {}, { ...options, lifecycle: 'Ignore' }), remove);
      for (const options of [{}, { protect: false }])
        await failure(plan(ignored(options)), ...words);
      await apply(a(named('x', {}, { protect: false })));
      expect(actions(await plan(ignored({})))).to.eql(['delete test.Named/y']);
    });

    it('holds in a destroy for the object that an unready successor was to replace', async () => {
      await apply(a(server('x', { zone: 'z1' })));
      const stuck = (options) => a(server('x', { zone: 'z2', value: 'stuck' }, options));
      await failure(apply(stuck({ replace: 'createFirst', timeout: '50ms' })), 'TIMEOUT');
      let reads = 0;
      cloud.before = () => ++reads === 2 && cloud.objects.delete('id-2');
      await failure(destroy(stuck(protect)), 'PROTECTED');
      expect([...cloud.objects.keys()]).to.eql(['id-1']);
    });

    it('holds for a later object of a name that another stack protects', async () => {
      await apply(b(numbered('x', {}, protect)));
      cloud.objects.clear();
      await apply(a(numbered('x')));
      expect((await destroy(a())).undeclared).to.eql([
        { task: 'test.Numbered/x', reason: 'it is protected by the stack b' },
      ]);
    });

    it('holds for what an object was only found to lie in', async () => {
      const id = cloud.plant({ label: 'whole', marker: 'a/test.Thing/whole' });
      cloud.plant({ label: 'x', parent: id });
      await apply(a(named('x', {}, protect)));
      const stack = a(named('x', {}, protect), thing('whole', {}, { absent: true }));
      await failure(plan(stack, { exclude: 'x' }), 'PROTECTED', 'test.Named/x would be lost');
    });

    for (const [how, run] of Object.entries(runs)) {
      it(`counts although its task ${how}`, async () => {
        await apply(a(named('x'), other));
        await run();
        await failure(apply(a(other), prune), 'PROTECTED', 'test.Named/x');
      });
    }
  });

  describe('an object that turns up between the plan and its creation', () => {
    const onEvent = ({ type }) =>
      type === 'start' && !cloud.named('x') && cloud.plant({ label: 'x', value: 'theirs' });
    const stack = () => a(named('x', { value: 'ours' }));

    it('is not overwritten under a reviewed plan, and is not owned', async () => {
      await failure(
        apply(await plan(stack()), { onEvent }),
        'PLAN_STALE',
        'Something else has created it',
      );
      await destroy(stack());
      expect([cloud.log, cloud.named('x').value]).to.eql([[], 'theirs']);
    });

    it('is not adopted under a reviewed plan', async () => {
      const reviewed = await plan(a(marked('x', {}, adopt)));
      await failure(apply(reviewed, { onEvent }), 'PLAN_STALE', 'adopt');
      expect(cloud.log).to.eql([]);
    });

    it('is updated otherwise, and is not owned', async () => {
      expect(actions(await apply(stack(), { onEvent }))).to.eql(['update test.Named/x']);
      await destroy(stack());
      expect(cloud.log).to.eql(['update x']);
    });

    it('is not owned although the stack once owned one of that name', async () => {
      const both = (value) => a(named('x', {}, { after: named('first', { value }) }));
      await apply(both('1'));
      cloud.objects.delete(cloud.named('x').id);
      cloud.after = () => cloud.named('x') ?? cloud.plant({ label: 'x' });
      await apply(both('2'));
      await destroy(a());
      expect(cloud.names).to.eql(['x']);
    });

    it('is not put down to a dependency whose type has no side effects', async () => {
      const reviewed = await plan(a(named('x', { value: 'ours' }, { after: database('db') })));
      cloud.after = () => cloud.plant({ label: 'x', value: 'theirs' });
      await failure(apply(reviewed), 'PLAN_STALE', 'Something else has created it');
    });

    it('is not owned if it turns up between two tries', async () => {
      cloud.failOn('create x', 'Throttled', 1);
      await apply(stack(), {
        onEvent: ({ type }) => type === 'retry' && cloud.plant({ label: 'x' }),
      });
      await destroy(a());
      expect(cloud.names).to.eql(['x']);
    });
  });

  describe('a creation that timed out', () => {
    const declared = { value: 'ours', tags: { team: 'red' } };
    const timeOut = async (props = declared) => {
      cloud.before = (operation) => operation === 'create' && new Promise(() => {});
      await failure(apply(a(named('x', props, { timeout: 100 }))), 'TIMEOUT');
      cloud.before = () => {};
    };
    const endings = {
      'its task is dropped': () => apply(a(other), prune),
      'the stack is destroyed': () => destroy(a(named('x', declared))),
      'it is applied again first': () => apply(a(named('x', declared))).then(() => destroy(a())),
    };
    for (const [how, end] of Object.entries(endings)) {
      it(`owns only an object that is as it declared, when ${how}`, async () => {
        await timeOut();
        const theirs = cloud.plant({ label: 'x', value: 'ours', tags: { team: 'blue' } });
        await end();
        expect(cloud.objects.delete(theirs)).to.equal(true);
        await destroy(a());
        await timeOut();
        cloud.plant({ label: 'x', value: 'ours', tags: { team: 'red', more: '1' } });
        await end();
        expect(cloud.names).not.to.include('x');
      });
    }

    it('leaves no digest of a secret', async () => {
      await timeOut({ value: secret('swordfish') } as any);
      expect(await cloud.store.read('a'))
        .to.include('creating')
        .and.not.include('expects');
    });
  });

  it('owns and reports a creation whose answer was lost, although the next read fails', async () => {
    cloud.after = () => {
      cloud.failOn('find x', 'Broken', 1);
      throw cloudError('Throttled');
    };
    expect(actions(await apply(a(named('x', { value: '1' }))))).to.eql(['create test.Named/x']);
    cloud.after = () => {};
    await destroy(a());
    expect(cloud.names).to.eql([]);
  });

  it('owns what a failed creation has left half made', async () => {
    cloud.after = () => {
      cloud.named('x').value = 'half';
      throw cloudError('Broken');
    };
    await failure(apply(a(named('x', { value: 'whole' }))), 'TASK_FAILED');
    cloud.after = () => {};
    await destroy(a());
    expect(cloud.names).to.eql([]);
  });

  describe('an object that something which stays still refers to', () => {
    const using = (options, order, zone) =>
      a(named('user', { peer: thing('x', { zone }, { replace: order }) }, options));
    const ignore = { ignore: ['peer'] };

    it('outlasts its replacement, with the reason, until that reference moves', async () => {
      await apply(using(ignore, 'createFirst', 'z1'));
      const reviewed = await plan(using(ignore, 'createFirst', 'z2'));
      expect(messages(reviewed)).to.include(
        'Its old object stays, because the peer of test.Named/user',
      );
      const kept = [
        { task: 'test.Thing/x', reason: 'test.Named/user stays, and its peer still refers to it' },
      ];
      expect((await apply(reviewed)).undeclared).to.eql(kept);
      await apply(using(ignore, 'createFirst', 'z2'), { target: 'x' });
      expect((await apply(using(ignore, 'createFirst', 'z2'), prune)).undeclared).to.eql(kept);
      expect(cloud.objects.has('id-1')).to.equal(true);
      await apply(using({}, 'createFirst', 'z2'));
      expect(cloud.objects.has('id-1')).to.equal(false);
    });

    it("stays in every run if that has become another stack's", async () => {
      await apply(using({}, undefined, 'z1'));
      await apply(b(named('user', {}, adopt)));
      await apply(a(other), prune);
      await destroy(a());
      expect(cloud.names).to.eql(['user', 'x']);
      await apply(b(named('user', { peer: thing('y') }, adopt)));
      await destroy(a());
      expect([cloud.names, await cloud.store.read('a')]).to.eql([['user', 'y'], undefined]);
    });

    it('is not deleted first', async () => {
      await apply(using(ignore, 'deleteFirst', 'z1'));
      await failure(
        apply(using(ignore, 'deleteFirst', 'z2')),
        'DELETE_REFUSED',
        'The peer of test.Named/user',
      );
      await failure(
        apply(using({}, 'deleteFirst', 'z2'), { target: 'x' }),
        'DELETE_REFUSED',
        'left out',
      );
    });

    it('is neither pruned nor deleted as absent once the reference is only undeclared', async () => {
      await apply(using({}, undefined, 'z1'));
      expect((await apply(a(named('user')), prune)).undeclared).to.have.length(1);
      await failure(apply(a(named('user'), thing('x', {}, { absent: true }))), 'DELETE_REFUSED');
      await failure(
        apply(a(named('user'), thing('x', {}, { absent: true })), { target: 'x' }),
        'DELETE_REFUSED',
      );
      await apply(a(named('user', { peer: thing('y') }), thing('x', {}, { absent: true })));
      expect(cloud.log.slice(-3)).to.eql(['create y', 'update user', 'delete x']);
    });
  });

  it('goes on finding an object that is renamed and handed over at once, and never deletes it', async () => {
    await apply(a(thing('old')));
    const reading = a(thing('new', {}, { renamedFrom: 'old', lifecycle: 'ExistsAndValidates' }));
    for (let run = 0; run < 2; run++) await apply(reading, prune);
    await destroy(a());
    expect(cloud.names).to.eql(['old']);
  });

  it('prunes in one run what a task that now only reads has stopped depending on', async () => {
    const reading = a(named('x', {}, { lifecycle: 'ExistsAndValidates' }));
    await apply(a(named('x', {}, { after: named('first') })));
    expect(actions(await plan(reading, { destroy: true }))).to.eql([]);
    expect(actions(await apply(reading, prune))).to.eql(['delete test.Named/first']);
    expect((await plan(reading, prune)).hasChanges).to.equal(false);
  });

  it('does not follow renamedFrom to delete an object of another name', async () => {
    await apply(a(numbered('old')));
    await apply(a(numbered('new', {}, { renamedFrom: 'old', absent: true })));
    expect(cloud.names).to.eql(['old']);
  });

  it('does not own what a side effect puts in the place of an undeclared object that was gone', async () => {
    await apply(a(named('x')));
    cloud.objects.clear();
    const stack = () => a(installer('package', { ships: ['x'] }));
    await apply(stack(), prune);
    await apply(stack(), prune);
    expect(cloud.names).to.eql(['package', 'x']);
  });

  it('destroys an object that a task finds by a marker from before a rename', async () => {
    await apply(a(server('x', { zone: 'z1' })));
    const options = { renamedFrom: 'x', replace: 'createFirst', timeout: '50ms' };
    await failure(apply(a(server('y', { zone: 'z2', value: 'stuck' }, options))), 'TIMEOUT');
    await destroy(a(server('x'), server('y')));
    expect(cloud.names).to.eql([]);
  });

  it('does not destroy the object of a task that the run leaves out', async () => {
    await apply(a(named('x', { zone: 'z1' })));
    for (const options of [{ replace: 'deleteFirst' }, { absent: true }]) {
      const stack = a(named('x'), named('y', { label: 'x', zone: 'z2' }, options));
      await failure(apply(stack, { target: ['y'] }), 'DUPLICATE_OBJECT', 'test.Named/x');
    }
    expect(cloud.named('x')).to.include({ id: 'id-1' });
  });

  for (const slower of ['x', 'y']) {
    it(`hands over an object that another task writes, when ${slower} is read last`, async () => {
      await apply(a(named('x')));
      cloud.before = (_operation, _label, ctx) => ctx.task.endsWith(slower) && setTimeout(20);
      const reading = named('x', {}, { lifecycle: 'ExistsAndValidates' });
      const { ownership } = await plan(a(reading, named('y', { label: 'x' })));
      expect(ownership).to.eql([{ task: 'test.Named/x', kind: 'release' }]);
    });
  }

  it('does not delete an object that has lost its marker between two tries', async () => {
    await apply(a(marked('x')));
    cloud.before = (operation) => {
      if (operation !== 'delete' || !cloud.named('x').owner) return;
      delete cloud.named('x').owner;
      throw cloudError('Throttled');
    };
    const { undeclared } = await destroy(a());
    expect(undeclared).to.eql([
      { task: 'test.Marked/x', reason: "it has lost this stack's marker" },
    ]);
    expect(cloud.names).to.eql(['x']);
  });

  it('refuses to rename an object to a name that is declared absent', async () => {
    await apply(a(numbered('x')));
    const stack = a(
      numbered('y', {}, { renamedFrom: 'x' }),
      numbered('z', { label: 'y' }, { absent: true }),
    );
    await failure(plan(stack), 'DUPLICATE_OBJECT', 'test.Numbered/y');
  });

  it('goes on keeping what a foreign object lies in, although it was declared to lie elsewhere', async () => {
    const [one, two] = [database('one'), database('two')];
    await apply(cloud.stack(one, two));
    await cloud.applyAndDieAfter(
      'create x',
      cloud.stack(one, two, inside('x', { database: two, value: 'ours' })),
    );
    Object.assign(cloud.named('x'), { database: 'one', value: 'foreign' });
    await apply(cloud.stack(two), prune);
    await apply(cloud.stack(two), prune);
    expect(cloud.names).to.eql(['one', 'two', 'x']);
  });

  it('keeps the object that an ignored task is renamed from', async () => {
    await apply(a(thing('x'), thing('y')));
    const result = await apply(a(thing('x', {}, { renamedFrom: 'y', lifecycle: 'Ignore' })), prune);
    expect(result.undeclared).to.eql([
      { task: 'test.Thing/y', reason: 'test.Thing/x may name the same object' },
    ]);
    expect(cloud.names).to.eql(['x', 'y']);
  });

  describe('an object that somebody makes again during an update is not owned', () => {
    const remake = () => {
      const { id, ...values } = cloud.named('x');
      cloud.objects.delete(id);
      cloud.plant(values);
    };

    it('between two tries', async () => {
      await apply(a(numbered('x', { value: 'v1' })));
      cloud.before = (operation) => {
        if (operation !== 'update') return;
        cloud.before = () => {};
        remake();
        throw cloudError('Throttled');
      };
      await failure(apply(a(numbered('x', { value: 'v2' }))), 'NOT_FOUND', 'disappeared');
      await destroy(a());
      expect(cloud.named('x')).to.include({ value: 'v1' });
    });

    it('while the run waits for it to be ready', async () => {
      await apply(a(slow('x', { value: 'v1' })));
      const onEvent = ({ type }) =>
        void (type === 'waiting' && cloud.named('x').id === 'id-1' && remake());
      const updated = a(slow('x', { value: 'v2' }, { timeout: '300ms' }));
      await failure(apply(updated, { onEvent }), 'TIMEOUT', 'it cannot be found');
      await destroy(a());
      expect(cloud.names).to.eql(['x']);
    });
  });

  it('does not delete as absent what a task that only reads needs', async () => {
    cloud.plant({ label: 'x' });
    const reading = named('y', { label: 'x' }, { lifecycle: 'ExistsAndValidates' });
    await failure(
      plan(a(reading, named('x', {}, { absent: true }))),
      'DUPLICATE_OBJECT',
      'test.Named/x',
    );
  });

  it('says so when renamedFrom matches nothing', async () => {
    await apply(a(thing('old')));
    const renamed = (from) => a(thing('new', {}, { renamedFrom: from }));
    expect(messages(await plan(renamed('olf')))).to.include('renamedFrom names test.Thing/olf');
    await apply(renamed('old'));
    expect(messages(await plan(renamed('old')))).to.equal('');
  });

  for (const [kind, make] of Object.entries({ named, numbered })) {
    it(`masks an earlier secret in a ${kind} object that another task only reads`, async () => {
      await apply(a(make('x', { value: secret('swordfish') })));
      const reading = make(
        'y',
        { label: 'x', value: 'plain' },
        { lifecycle: 'ExistsAndWarnIfChanges' },
      );
      const text = formatPlan(await plan(a(reading)));
      expect(text).to.include('(secret)').and.not.include('swordfish');
    });
  }

  for (const [how, letGo] of Object.entries({
    released: () => apply(a(other), prune),
    forgotten: () => forget(a(), 'x'),
  })) {
    it(`goes on masking a secret in an object that was ${how}`, async () => {
      cloud.plant({ label: 'x' });
      await apply(a(named('x', { value: secret('swordfish') })));
      await letGo();
      const text = formatPlan(await plan(a(named('x', { value: 'plain' }))));
      expect(text).to.include('(secret)').and.not.include('swordfish');
    });
  }
});
