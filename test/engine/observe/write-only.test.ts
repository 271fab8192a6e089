import { expect } from 'chai';
import {
  apply,
  field,
  interpolate,
  loadPlan,
  output,
  plan,
  randomPassword,
  secret,
  Stack,
  status,
  t,
  TryAgainLater,
} from '../../../src/index.js';
import { Command } from '../../../tasks/host/index.js';
import { define } from '../../support/define.js';
import { actions, failure, messages } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { MemoryStore } from '../../support/memory-store.js';

describe('a value that cannot be read back', () => {
  const [KEY, OTHER_KEY] = ['the-first-key-of-this-test', 'the-second-key-of-this-test'];
  const useKey = (key?: string) =>
    key === undefined ? delete process.env.TRUEUP_KEY : (process.env.TRUEUP_KEY = key);
  let inventory: MemoryStore;
  let onWrite: (name: string) => void;
  const given = new Map<string, any>();
  const hooks = {
    async apply(_ctx, { merged, values }) {
      onWrite(this.name);
      given.set(this.name, { ...given.get(this.name), ...values });
      const users = merged.users?.map(({ name }) => ({ name }));
      Role.world.set(this.name, { note: merged.note, tags: merged.tags, users });
      onWrite(`${this.name} done`);
    },
    async onRefresh() {},
    async delete() {
      Role.world.delete(this.name);
    },
  };
  const hidden = field(t.string, { writeOnly: true, secret: true });
  const Role = define(
    {
      note: t.string,
      tags: t.map(t.string),
      password: hidden,
      seed: field(t.string, { writeOnly: true, immutable: true }),
      users: t.keyed('name', t.object({ name: t.string, password: hidden })),
    },
    hooks,
  );
  beforeEach(() => {
    [inventory, onWrite] = [new MemoryStore(), () => {}];
    for (const map of [Role.world, given]) map.clear();
  });
  afterEach(() => useKey());

  function stack(declare) {
    const s = new Stack('test', { inventory });
    declare(s);
    return s;
  }
  const role = (props, options = {}) => stack((s) => s.add(Role, 'role', props, options));
  const reasons = async (s) =>
    (await plan(s)).steps.flatMap(({ changes }) =>
      changes.flatMap(({ kind, path, reason }) =>
        kind === 'writeOnly' ? `${path} ${reason}` : [],
      ),
    );
  const password = () => given.get('role').password;

  /** Applies, and leaves the inventory as a run that was killed at this point would. */
  async function dieAt(point: string, s: Stack) {
    let durable;
    onWrite = (name) => {
      if (name !== point) return;
      durable = inventory.text;
      throw new Error('killed');
    };
    await failure(apply(s), 'TASK_FAILED', 'killed');
    [inventory.text, onWrite] = [durable, () => {}];
  }

  for (const key of [undefined, KEY]) {
    describe(`that comes from a task, ${key ? 'with' : 'without'} a key`, () => {
      const pair = (note, trigger = 'a') =>
        stack((s) => {
          const refreshOn = s.add(Role, 'trigger', { note: trigger });
          const source: any = s.add(Role, 'source', { note }, { refreshOn });
          s.add(Role, 'role', { password: interpolate`pw-${output(source, 'note') as any}` });
        });
      beforeEach(async () => (useKey(key), converge(pair('1'))));

      it('is sent when that is written, as the plan shows', async () => {
        expect((await reasons(pair('2'))).join()).to.match(
          /^password sent because \S+source is written$/,
        );
        await converge(pair('2'));
        expect(password()).to.equal('pw-2');
      });

      it('is sent when that is refreshed', async () => {
        given.clear();
        await converge(pair('1', 'b'));
        expect(password()).to.equal('pw-1');
      });

      for (const point of ['source done', 'role', 'role done']) {
        it(`is sent after a crash at ${point}`, async () => {
          await dieAt(point, pair('2'));
          expect(await reasons(pair('2'))).to.have.length(1);
          await converge(pair('2'));
          expect(password()).to.equal('pw-2');
        });
      }

      it('is sent by the next run if it was left out', async () => {
        await apply(pair('2'), { target: ['source'] });
        expect(JSON.stringify(await status(pair('2')))).to.include('"drifted"');
        await converge(pair('2'));
        expect(password()).to.equal('pw-2');
      });
    });
  }

  it('is not seen to change without a key, which the plan says once', async () => {
    const both = (password) =>
      stack((s) => s.add(Role, 'a', { password }, { after: s.add(Role, 'b', { password }) }));
    await apply(both('1'));
    expect(inventory.text).not.to.include('"sent"');
    const { steps, notices } = await plan(both('2'));
    expect([steps.length, notices.length]).to.eql([0, 1]);
    expect(notices[0].message).to.match(
      /password of \S+a, password of \S+b .* TRUEUP_KEY is not set/,
    );
  });

  it('is sent again by the retry of a write that may not have got to it', async () => {
    let tries = 0;
    onWrite = (name) => {
      if (name === 'role done' && ++tries === 1) throw (given.clear(), new TryAgainLater('busy'));
    };
    await converge(role({ password: '1' }));
    expect(password()).to.equal('1');
  });

  describe('with a key', () => {
    beforeEach(() => useKey(KEY));

    it('is sent exactly when it changes, at any depth', async () => {
      const props = (password, b) => ({
        password,
        users: [
          { name: 'a', password: '1' },
          { name: 'b', password: b },
        ],
      });
      await converge(role(props('1', '1')));
      expect(messages(await plan(role(props('1', '1'))))).to.equal('');
      expect(await reasons(role(props('1', '2')))).to.eql([
        'users[b].password sent because its value changes',
      ]);
      await converge(role(props('2', '2')));
      expect(password()).to.equal('2');
    });

    it('has a digest that shows neither it, nor the key, nor what is equal to it', async () => {
      const users = secret([{ name: 'hidden-name', password: 'hunter2' }]);
      await converge(
        stack((s) => ['a', 'b'].map((name) => s.add(Role, name, { password: 'hunter2', users }))),
      );
      expect(new Set(inventory.text!.match(/\.[\da-f]{32}"/g)).size).to.equal(4);
      expect(inventory.text).not.to.match(/hunter2|hidden-name|first-key/);
    });

    it('is sent once when the key is first set', async () => {
      useKey();
      await apply(role({ password: '1' }));
      useKey(KEY);
      expect(await reasons(role({ password: '1' }))).to.eql([
        'password sent because no digest of it is recorded yet',
      ]);
      await converge(role({ password: '1' }));
    });

    it('is sent, with a notice, under another key', async () => {
      await apply(role({ password: '1' }));
      useKey(OTHER_KEY);
      expect(messages(await plan(role({ password: '2' })))).to.include('TRUEUP_KEY is not the key');
      await converge(role({ password: '2' }));
      expect(password()).to.equal('2');
    });

    it('keeps its digest through a run without the key, unless that sends it', async () => {
      await apply(role({ password: '1' }));
      useKey();
      await converge(role({ password: '1', note: 'x' }));
      useKey(KEY);
      expect(await reasons(role({ password: '1' }))).to.eql([]);
      useKey();
      Role.world.clear();
      await apply(role({ password: '2' }));
      useKey(KEY);
      await converge(role({ password: '1' }));
      expect(password()).to.equal('1');
    });

    it('is sent back after a crash between the write and its record', async () => {
      await apply(role({ password: '1' }));
      await dieAt('role done', role({ password: '2' }));
      await converge(role({ password: '1' }));
      expect(password()).to.equal('1');
    });

    it('costs an object only for a change that is proven', async () => {
      const seeded = (seed) => role({ seed }, { replace: 'deleteFirst' });
      await apply(seeded('1'));
      useKey(OTHER_KEY);
      const doubtful = await plan(seeded('1'));
      expect(actions(doubtful)).to.eql([]);
      expect(messages(doubtful)).to.include('counts as unchanged');
      await apply(doubtful);
      expect((await plan(seeded('2'))).summary.replace).to.equal(1);
    });

    it('is left alone where it is ignored, or only validated', async () => {
      await apply(role({ password: '1' }));
      for (const options of [{ ignore: ['password'] }, { lifecycle: 'ExistsAndValidates' }])
        expect(actions(await plan(role({ password: '2' }, options)))).to.eql([]);
    });

    it('binds the secrets of a saved plan', async () => {
      const tagged = (pin) => role({ tags: { pin: secret(pin), made: randomPassword() } });
      const saved = (await plan(tagged('hunter2'))).serialize();
      expect(saved).not.to.match(/hunter2|first-key/);
      const applyTo = (pin) => apply(loadPlan(tagged(pin), saved));
      await failure(applyTo('hunter3'), 'PLAN_STALE', 'the secret in tags.pin has changed');
      useKey(OTHER_KEY);
      await failure(applyTo('hunter2'), 'PLAN_STALE', 'another TRUEUP_KEY');
      useKey();
      await failure(applyTo('hunter2'), 'PLAN_STALE', 'TRUEUP_KEY, which is not set');
      useKey(KEY);
      expect(actions(await applyTo('hunter2'))).to.have.length(1);
    });

    it('applies a plan that was saved without one', async () => {
      useKey();
      const saved = (await plan(role({ password: '1' }))).serialize();
      useKey(KEY);
      await apply(loadPlan(role({ password: '1' }), saved));
      expect(password()).to.equal('1');
    });

    it('refuses a short key, and does not quote it', async () => {
      useKey('tiny-key');
      const { message } = await failure(apply(role({})), 'INVALID_OPTION', 'TRUEUP_KEY');
      expect([message.includes('tiny-key'), Role.world.size]).to.eql([false, 0]);
    });

    it('masks the key, and keeps it from programs', async () => {
      onWrite = () => expect.fail(`it has ${KEY}`);
      await failure(apply(role({})), 'TASK_FAILED', 'it has (secret)');
      const host = scratchHost();
      const argv = ['sh', '-c', `echo "[$TRUEUP_KEY]" > ${host.at('seen')}`];
      await apply(host.stack((s) => s.add(Command, 'c', { argv, creates: '/seen' })));
      expect(host.read('seen')).to.equal('[]\n');
    });
  });
});
