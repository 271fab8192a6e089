import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { expect } from 'chai';
import { apply, formatPlan, plan, Stack } from '../../../src/index.js';
import { assertPlan, MemoryInventory } from '../../../src/testing/index.js';
import { File, Host, User } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { hostWithUsers, key, KEYS, lateValues } from './fixtures.js';

const [ann, bob, eve] = ['ann', 'bob', 'eve'].map(key);
const MARK = 'trueup:test:app';

describe('the authorized keys of a user', () => {
  let host: ReturnType<typeof hostWithUsers>;
  const keys = (authorizedKeys, more = {}) => host.app({ authorizedKeys, ...more });
  const comments = (path?: string) => host.listKeys(path).map((line) => line.split(' ')[1]);
  before(function () {
    needs(this, ['ssh-keygen'], { root: true });
  });
  beforeEach(() => (host = hostWithUsers()));

  it('go into a private file, with options, from a Set, and as read from a .pub file', async () => {
    const limited = `from="10.0.0.0/8",command="echo \\"a, b\\"",no-pty ${bob}`;
    await converge(keys(new Set([`\ufeff${ann}\r\n`, ann, limited])));
    expect(host.read(KEYS)).to.equal(`${ann} ${MARK}\n${limited} ${MARK}\n`);
    expect(comments()).to.deep.equal(['ann', 'bob']);
    expect(['/home/app/.ssh', KEYS].map(host.rights)).to.deep.equal([
      '700 1500:1501',
      '600 1500:1501',
    ]);
  });

  it('work for root', async () => {
    await converge(host.stack((s) => s.add(User, 'root', { authorizedKeys: [ann] })));
    expect(comments('/root/.ssh/authorized_keys')).to.deep.equal(['ann']);
  });

  it("leave others' lines byte for byte, and remove a key that leaves the list", async () => {
    const before = Buffer.from(`# caf\xe9\r\n\n  ${eve}  \r\nnonsense`, 'latin1');
    host.putKeys(before);
    await converge(keys([ann, bob]));
    appendFileSync(host.at(KEYS), key('late'));
    await converge(keys([bob]));
    expect(comments()).to.have.length(3).and.include('bob');
    await converge(keys([]));
    expect(readFileSync(host.at(KEYS))).to.deep.equal(
      Buffer.concat([before, Buffer.from(`\n${key('late')}`)]),
    );
  });

  it('replace a line whose options or comment change, also by hand', async () => {
    await converge(keys([`no-pty ${ann}`]));
    host.putKeys(`${ann} ${MARK}\r\n`);
    await converge(keys([`no-pty ${ann}`]));
    await converge(keys([`restrict ${ann} at work`]));
    expect(host.read(KEYS)).to.equal(`restrict ${ann} at work ${MARK}\n`);
  });

  it('stay if the field is left out or ignored, and an empty list makes no file', async () => {
    await converge(keys([]));
    expect(existsSync(host.at('/home/app/.ssh'))).to.equal(false);
    await converge(keys([ann]));
    host.own(KEYS, 0o666);
    assertPlan(await plan(host.app({})), {});
    assertPlan(await plan(host.app({ authorizedKeys: [bob] }, { ignore: ['authorizedKeys'] })), {});
  });

  it('are not doubled if someone else has put them there, and warn once revoked', async () => {
    host.putKeys(`${ann} on a laptop\n`);
    expect(messages(await converge(keys([ann])))).to.include('already. That line stays');
    const [listed, ...more] = host.listKeys();
    expect(more).to.deep.equal([]);
    await converge(keys([]));
    expect(messages(await plan(keys([])))).to.include(`revoked key ${listed} on a laptop STILL`);
    await converge(keys([], { exclusiveKeys: true }));
    expect(host.read(KEYS)).to.equal('');
  });

  it('warn in every plan of a revoked key that someone has added again', async () => {
    await converge(keys([ann, bob]));
    appendFileSync(host.at(KEYS), `${ann}\n`);
    expect(messages(await plan(keys([ann, bob])))).to.equal('');
    expect(messages(await converge(keys([bob])))).to.match(/revoked key SHA256:\S+ ann STILL/);
    expect(messages(await plan(keys([bob])))).to.include('STILL LETS IN');
    host.putKeys(host.read(KEYS).replace(`${ann}\n`, ''));
    expect(messages(await plan(keys([bob])))).to.equal('');
  });

  it('go before a line that has the same key with other options, with a warning', async () => {
    host.putKeys(`${ann}\n`);
    expect(messages(await converge(keys([`restrict ${ann}`])))).to.include('with other options');
    expect(host.read(KEYS).split('\n').slice(0, 2)).to.deep.equal([`restrict ${ann} ${MARK}`, ann]);
  });

  it("leave another stack's keys, and those copied from another user", async () => {
    const connections = [new Host({ root: host.root })];
    const other = new Stack('other', { connections, inventory: new MemoryInventory() });
    other.add(User, 'app', { authorizedKeys: [ann, bob] });
    host.putKeys(`${eve} trueup:test:root\n`);
    await converge(other);
    await converge(keys([ann]));
    await converge(keys([]));
    expect(comments()).to.deep.equal(['eve', 'ann', 'bob']);
    assertPlan(await plan(other), {});
  });

  it('with exclusiveKeys remove all others, as shown by fingerprint and comment', async () => {
    host.putKeys(`# kept\n${eve}\nno-pty ${ann}\n${bob}\nhalf of a secret\n`);
    const [first, second] = host.listKeys();
    const stack = keys([ann, bob], { exclusiveKeys: true });
    const reviewed = await plan(stack);
    expect(formatPlan(reviewed)).to.include(`- "${first}"`).and.include(`- "${second}"`);
    expect(formatPlan(reviewed)).to.include('not a key').and.not.include('secret');
    appendFileSync(host.at(KEYS), `${key('late')}\n`);
    await failure(apply(reviewed), 'PLAN_STALE');
    await converge(stack);
    expect([comments(), host.read(KEYS).split('\n')[0]]).to.deep.equal([['bob', 'ann'], '# kept']);
  });

  for (const [path, mode, uid] of [
    ['/home/app/.ssh', 0o777, 1500],
    ['/home/app/.ssh', 0o700, 0],
    [KEYS, 0o664, 1500],
    [KEYS, 0o600, 0],
  ] as const) {
    it(`correct mode ${mode.toString(8)} and uid ${uid} on ${path}, as the plan says`, async () => {
      await converge(keys([ann]));
      host.own(path, mode, uid);
      expect(formatPlan(await plan(keys([ann])))).to.include(`uid ${uid} on ${path},`);
      await converge(keys([ann]));
      expect(host.rights(path)).to.equal(`${path === KEYS ? 600 : 700} 1500:1501`);
    });
  }

  it('stay out of reach of the user where root has the home and the file', async () => {
    host.put(KEYS, `${eve}\n`);
    for (const path of ['/home/app', '/home/app/.ssh']) host.own(path, 0o755, 0);
    host.own(KEYS, 0o644, 0);
    await converge(keys([ann]));
    expect([host.rights(KEYS), comments()]).to.deep.equal(['644 0:0', ['eve', 'ann']]);
  });

  it('may be outputs, one by one or as a whole', async () => {
    const late = lateValues();
    host.putKeys(`${key('old')}\n`);
    await converge(keys([ann, eve]));
    for (const list of [(s) => [ann, late(s, 'one', bob)], (s) => late(s, 'all', [bob, eve])]) {
      const props = (s) => ({ authorizedKeys: list(s), exclusiveKeys: true });
      await converge(host.stack((s) => s.add(User, 'app', props(s))));
    }
    expect(comments()).to.deep.equal(['bob', 'eve']);
  });

  it('keep the file from a prune of the File that used to declare it', async () => {
    await converge(host.stack((s) => s.add(File, KEYS, { contents: `${ann}\n` })));
    await apply(keys([ann]), { prune: true });
    expect(comments()).to.deep.equal(['ann']);
  });

  it('need a home, which createHome makes', async () => {
    rmSync(host.at('/home'), { recursive: true });
    await failure(plan(keys([ann])), 'NOT_FOUND', 'app has no home', 'there is no /home/app');
    const system = host.stack((s) => s.add(User, 'db', { system: true, authorizedKeys: [ann] }));
    await failure(plan(system), 'NOT_FOUND', 'db has no home');
    await converge(keys([ann], { createHome: true }));
    expect([host.rights('/home/app'), comments()]).to.deep.equal(['700 1500:1501', ['ann']]);
  });
});
