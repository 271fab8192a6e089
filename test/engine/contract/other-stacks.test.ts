import { expect } from 'chai';
import { apply, destroy, plan, secret } from '../../../src/index.js';
import { Cloud, named } from '../../support/cloud.js';
import { database, marked, schema, stackOn } from '../../support/contract.js';
import { failure, messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';

const prune = { prune: true };
const adopt = { adopt: true };
const protect = { protect: true };
const other = named('other');

describe("another stack's objects are not destroyed", () => {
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
});
