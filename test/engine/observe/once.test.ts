import { expect } from 'chai';
import {
  apply,
  destroy,
  field,
  interpolate,
  output,
  plan,
  secret,
  Stack,
  status,
  t,
} from '../../../src/index.js';
import { define } from '../../support/define.js';
import { actions, failure, messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';

describe('an output that is returned only once', () => {
  let made: number;
  let inventory: MemoryStore;
  let onWrite: (task) => void;
  const token = () => ({ token: `token-number-${made}` });
  const Key = define(
    { token: field(t.string, { once: true }), note: t.string },
    {
      async apply(_ctx, changes) {
        Key.world.set(this.name, { note: changes.merged.note });
        return (made++, onWrite(this), token());
      },
      onRefresh: async () => (made++, token()),
      async delete() {
        Key.world.delete(this.name);
      },
    },
  );
  Key.renewedOnRefresh = ['token'];
  const Taker = define(
    {
      text: t.string,
      map: t.map(t.string, { merge: true }),
      list: t.list(t.string),
      set: t.set(t.string),
      keyed: t.keyed('name', t.object({ name: t.string, value: t.string })),
      other: t.string,
      fixed: field(t.string, { immutable: true }),
      password: field(t.string, { writeOnly: 'other' }),
      steer: field(t.string, { setting: true }),
    },
    {
      async find() {
        const found = Taker.world.get(this.name);
        return found && { ...found, password: undefined };
      },
      async apply(_ctx, { merged }) {
        onWrite(this);
        const password = merged.password ?? Taker.world.get(this.name)?.password;
        Taker.world.set(this.name, { ...merged, password });
      },
      async delete() {
        Taker.world.delete(this.name);
      },
    },
  );
  beforeEach(() => {
    [made, inventory, onWrite] = [0, new MemoryStore(), () => {}];
    for (const { world } of [Key, Taker]) world.clear();
  });

  const text = (value) => ({ text: value });
  function stack(props: any = text, options = {}, { note = 'a', trigger = 'a' } = {}) {
    const s = new Stack('test', { inventory });
    const refreshOn = s.add(Taker, 'trigger', { text: trigger });
    const key: any = s.add(Key, 'key', { note }, { refreshOn });
    if (props) s.add(Taker, 'taker', props(key.token, s), options);
    return s;
  }
  const held = () => Taker.world.get('taker');
  const isClean = async (s) => expect(actions(await plan(s))).to.eql([]);
  const refused = (s, why) =>
    failure(plan(s), 'OUTPUT_MISSING', /token of \S+key, which is returned only once/, why);

  const forms = {
    'a field': text,
    'a secret text': (v) => ({ text: secret(interpolate`a=${v}`) }),
    'a mapped value': (v) => ({ text: v.map((one) => `${one}!`) }),
    'a map entry': (v) => ({ map: { a: v, b: 'plain' } }),
    'a whole map': (v) => ({ map: v.map((a) => ({ a })) }),
    'a list item': (v) => ({ list: ['plain', v] }),
    'a set member': (v) => ({ set: ['plain', v] }),
    'a keyed item': (v) => ({ keyed: [{ name: 'a', value: v }] }),
    'an immutable field': (v) => ({ fixed: v }),
  };
  for (const [what, form] of Object.entries(forms)) {
    it(`is written to ${what}, which later runs leave alone`, async () => {
      await apply(await plan(stack(form)));
      const first = structuredClone(held());
      expect(JSON.stringify(first)).to.include('token-number-1');
      await isClean(stack(form));
      const changed = () => stack((v) => ({ ...form(v), other: 'x' }), {}, { note: 'b' });
      await apply(await plan(changed()));
      expect(held()).to.eql({ ...first, other: 'x' });
      await isClean(changed());
      expect(inventory.text).not.to.include('token-number');
      await destroy(changed());
      expect([Key.world.size, Taker.world.size]).to.eql([0, 0]);
    });
  }

  it('leaves the entries beside it managed', async () => {
    await apply(stack((a) => ({ map: { a, b: '1', c: '1' } })));
    await apply(stack((a) => ({ map: { a, b: '2' } })));
    expect(held().map).to.eql({ a: 'token-number-1', b: '2' });
  });

  for (const name of ['text', 'password']) {
    const form = (v) => ({ [name]: v });
    it(`is written to ${name} again, as the plan shows, when it is made anew`, async () => {
      await apply(stack(form));
      await isClean(stack(form));
      for (const [count, prepare] of [() => {}, () => Key.world.clear()].entries()) {
        prepare();
        const reviewed = await plan(stack(form, {}, { trigger: 'b' }));
        const { changes } = reviewed.steps.find(({ task }) => task.endsWith('/taker'))!;
        expect(changes.map(({ path, expected }) => [path, expected])).to.eql([
          [name, { $: 'unknown' }],
        ]);
        await apply(reviewed);
        expect(held()[name]).to.equal(`token-number-${count + 2}`);
        await isClean(stack(form, {}, { trigger: 'b' }));
      }
    });
  }

  const later: Record<string, [any, () => Stack, string]> = {
    'is new': [null, () => stack(), 'has to be created'],
    'has gone': [text, () => (Taker.world.delete('taker'), stack()), 'has to be created'],
    'had a plain value': [() => text('plain'), () => stack(), 'not known to have been given it'],
    'has lost the value': [text, () => (delete held().text, stack()), 'not known to have'],
    'puts other text around it': [
      (v) => text(interpolate`a=${v}`),
      () => stack((v) => text(interpolate`b=${v}`)),
      'another value or declaration',
    ],
    'puts another member beside it': [
      (v) => ({ set: ['a', v] }),
      () => stack((v) => ({ set: ['b', v] })),
      'another value or declaration',
    ],
    'has to be replaced': [
      (v) => ({ text: v, fixed: 'a' }),
      () => stack((v) => ({ text: v, fixed: 'b' }), { replace: 'deleteFirst' }),
      'has to be replaced',
    ],
    'has to send it again': [
      (v) => ({ password: v }),
      () => stack((v) => ({ password: v, other: 'x' })),
      'writing the object needs it',
    ],
    'is steered by it': [
      (v) => ({ steer: v }),
      () => stack((v) => ({ steer: v, other: 'x' })),
      'writing the object needs it',
    ],
  };
  for (const [what, [first, next, why]] of Object.entries(later)) {
    it(`is refused, with the cure, to a task that ${what}`, async () => {
      await apply(stack(first));
      const { hint } = await refused(next(), why);
      expect(hint).to.match(/Have \S+key return a new one/);
    });
  }

  it('is refused to a task that held it, and was given a plain value since', async () => {
    await apply(stack());
    await apply(stack(() => text('plain')));
    await refused(stack(), 'not known to have been given it');
  });

  it('is refused to a task that failed to take a new one, until it is ignored or made again', async () => {
    await apply(stack());
    Key.world.clear();
    onWrite = ({ name }) => expect(name).to.equal('key');
    await failure(apply(stack()), 'TASK_FAILED');
    onWrite = () => {};
    await refused(stack(), 'another value');
    await isClean(stack(text, { ignore: ['text'] }));
    Key.world.clear();
    await apply(stack());
    expect(held().text).to.equal('token-number-3');
  });

  for (const name of ['key', 'taker']) {
    it(`never counts an old value as current after a crash while the ${name} is written`, async () => {
      await apply(stack());
      Key.world.clear();
      let durable;
      onWrite = (task) => void (task.name === name && (durable = inventory.text));
      await apply(stack());
      inventory.text = durable;
      held().text = 'token-number-1';
      await refused(stack(), 'another value');
    });
  }

  it('counts as taken by a task that was written, and then did not get ready', async () => {
    Taker.prototype.isReady = async function () {
      if (this.name === 'taker') throw new Error('not yet');
      return true;
    };
    await failure(apply(stack()), 'TASK_FAILED').finally(() => delete Taker.prototype.isReady);
    await isClean(stack());
  });

  it('is announced as lost to a task that the run leaves out', async () => {
    const partial = await plan(stack(), { target: ['key'] });
    expect(messages(partial)).to.match(/left out, so it will never get token of/);
  });

  it('is left alone, with a notice, if the inventory is lost', async () => {
    await apply(stack());
    inventory.text = undefined;
    expect(messages(await plan(stack()))).to.include('text is left as it is');
    await apply(stack());
    expect(messages(await plan(stack()))).to.equal('');
    expect(held().text).to.equal('token-number-1');
  });

  it('is left alone if an inventory without marks shows that it was taken', async () => {
    await apply(stack());
    inventory.text = inventory.text!.replace(/,"(generations|taken)":{[^}]*}/g, '');
    expect(messages(await plan(stack()))).to.include('text is left as it is');
  });

  it('is refused to a new task whose object was there before, if the stack never saw it made', async () => {
    Key.world.set('key', { note: 'a' });
    Taker.world.set('trigger', { text: 'a' }).set('taker', { text: 'placeholder' });
    await apply(stack(null));
    await refused(stack(), 'not known to have been given it');
  });

  it('can be passed on from a task that reads it back', async () => {
    await apply(stack());
    const s = stack();
    s.add(Taker, 'second', { text: output(s.declarations[2].task as any, 'text') });
    await apply(s);
    expect(Taker.world.get('second').text).to.equal('token-number-1');
  });

  it('is a named output only in its run, and is in no saved plan or status', async () => {
    const named = (other?) => stack((v, s) => (s.output('token', v), { text: v, other }));
    expect((await apply(named())).output('token')).to.equal('token-number-1');
    expect(JSON.stringify([await plan(named('x')), await status(named())])).not.to.include(
      'token-n',
    );
    const result = await apply(named());
    await failure(() => result.output('token'), 'OUTPUT_MISSING', 'only in the run that makes it');
  });

  it('cannot name an object, which is refused before it is made', async () => {
    const Named = define({ id: field(t.string, { identity: true }) });
    const s = stack((id, one) => (one.add(Named, 'n', { id }), {}));
    await failure(apply(s), 'INVALID_VALUE', 'id names the object');
    expect(made).to.equal(0);
  });
});
