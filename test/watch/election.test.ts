import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, Stack, unlock } from '../../src/index.js';
import { Cloud, Thing } from '../support/cloud.js';
import { failure, gate } from '../support/expect.js';
import { MemoryStore } from '../support/memory-store.js';
import { soon, watching } from '../support/watching.js';

describe('watch: replicas', () => {
  const lease = '1200ms';
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));

  const stackNamed = (name: string, inventory = cloud.store) => {
    const stack = new Stack(name, { connections: [cloud], inventory });
    stack.add(Thing, name, { value: '1' });
    return stack;
  };

  it('spread the stacks, leave them so, and take over those of one that stops', async () => {
    const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
    const start = () =>
      watching(
        names.map((name) => stackNamed(name)),
        { lease },
      );
    const replicas = [start()];
    const loads = () =>
      replicas
        .map((one) => one.leading().length)
        .sort()
        .join();
    await soon('one leader', () => loads() === '7');
    replicas.push(start(), start());
    await soon('an even spread', () => loads() === '2,2,3');
    const spread = replicas.map((one) => one.leading());
    await sleep(800);
    expect(replicas.map((one) => one.leading())).to.eql(spread);
    expect(spread.flat().sort()).to.eql(names);
    await replicas.shift()!.stop();
    await soon('the takeover', () => loads() === '3,4');
    expect(cloud.log.sort()).to.eql(names.map((name) => `create ${name}`));
  });

  it('wait for an apply, and keep one out with the reason', async () => {
    const creating = gate();
    cloud.before = (operation) => operation === 'create' && creating.opened;
    const applying = apply(stackNamed('test'));
    await soon('the lock', () => cloud.store.lock.text);
    const w = watching(stackNamed('test'), { lease });
    expect(await soon('a role', () => w.all('role')[0])).to.include({ role: 'standby' });
    creating.open();
    await applying;
    expect(await w.passes()).to.include({ written: 0 });
    await failure(apply(stackNamed('test')), 'LOCKED', 'watching', 'stop the watch');
  });

  it('write nothing once the lock is lost, until it is theirs again', async () => {
    const w = watching(stackNamed('test'), { lease: '1m', interval: 2 });
    await w.passes();
    const expires = new Date(Date.now() + 400).toISOString();
    const other = JSON.stringify({ id: 'other', user: 'u', host: 'h', pid: 1, expires });
    await cloud.store.swapLock('test', cloud.store.lock.version, other);
    cloud.named('test').value = 'theirs';
    await soon('the repair', () => cloud.named('test').value === '1');
    expect(Date.now()).to.be.at.least(Date.parse(expires));
    expect(w.all('role').map(({ role }) => role)).to.include('standby');
    expect(w.all('failed')).to.eql([]);
  });

  it('take the lock back after an unlock', async () => {
    const w = watching(stackNamed('test'), { lease });
    await w.passes();
    await unlock(stackNamed('test'));
    expect(await w.passes()).to.include({ trigger: 'start', ok: true });
  });

  it('move the lock along when a new version has another inventory', async () => {
    const w = watching(stackNamed('test'), { lease });
    await w.passes();
    const elsewhere = new MemoryStore();
    w.update(stackNamed('test', elsewhere));
    await w.passes();
    expect([cloud.store.lock.text, typeof elsewhere.lock.text]).to.eql([undefined, 'string']);
  });

  it('outlast a store that is out of reach', async () => {
    const { readLock } = cloud.store;
    cloud.store.readLock = () => Promise.reject(new Error('no route'));
    const w = watching(stackNamed('test'), { lease });
    await soon('two tries', () => w.all('failed').length >= 2);
    cloud.store.readLock = readLock;
    await w.passes();
    expect(w.lines.map((line) => line.split(' ')[0])).to.eql(['error', 'info', 'info', 'info']);
  });
});
