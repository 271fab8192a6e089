import { join } from 'node:path';
import { expect } from 'chai';
import { apply, plan, waitFor } from '../../../src/index.js';
import { Command } from '../../../tasks/host/index.js';
import { runTool } from '../../../tasks/host/system/programs.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';
import { needs, scratchHost } from '../../support/host.js';
import { isRunning, pidsIn } from '../../support/processes.js';
import { project, stackFile } from '../../support/project.js';
import { soon } from '../../support/watching.js';

/** Ignores SIGTERM, and has a child, one in a session of its own, and one that has lost its parent. */
const STUBBORN = `trap '' TERM
  sleep 20 & echo $! >> pids
  setsid sleep 20 & echo $! >> pids
  (sleep 20 & echo $! >> pids)
  echo $$ >> pids; wait`;

describe('a program of the host pack', () => {
  before(function () {
    needs(this, ['setsid']);
  });

  it('is killed with all that it started before the lock is released, if it ignores SIGTERM', async () => {
    const host = scratchHost();
    const stack = host.stack((s) => s.add(Command, 'c', { shell: STUBBORN, creates: '/x' }));
    const store = stack.inventory!;
    const swapLock = store.swapLock.bind(store);
    let atUnlock: boolean[] = [];
    store.swapLock = (name, version, text) => {
      if (text === undefined) atUnlock = pidsIn(host.at('pids')).map(isRunning);
      return swapLock(name, version, text);
    };
    const stop = new AbortController();
    const run = failure(apply(stack, { signal: stop.signal }), 'CANCELLED');
    await soon('the processes', () => pidsIn(host.at('pids')).length === 4);
    stop.abort();
    await run;
    expect(atUnlock).to.eql([false, false, false, false]);
  });

  it('ends with the run if it serves a shared read that every task has given up on', async () => {
    const host = scratchHost();
    const argv = ['sh', '-c', `echo $$ > ${host.at('pids')}; exec sleep 20`];
    const Slow = define(
      {},
      { find: (ctx) => ctx.share('slow', (signal) => runTool(ctx, argv, { signal })) },
    );
    await failure(plan(host.stack((s) => s.add(Slow, 'a', {}, { timeout: 100 }))), 'TIMEOUT');
    expect(pidsIn(host.at('pids')).map(isRunning)).to.eql([false]);
  });

  it('may leave a daemon behind if it ends by itself', async () => {
    const host = scratchHost();
    const shell = 'sleep 20 >/dev/null 2>&1 & echo $! > pids';
    await apply(host.stack((s) => s.add(Command, 'c', { shell, creates: '/pids' })));
    const [daemon] = pidsIn(host.at('pids'));
    expect(isRunning(daemon)).to.equal(true);
    process.kill(daemon);
  });

  for (const [signals, shell] of [
    [['SIGINT', 'SIGINT'], STUBBORN],
    [['SIGTERM', 'SIGKILL'], STUBBORN.replace('setsid ', '')],
  ] as const) {
    it(`does not outlive a run that ends by ${signals.join(' and ')}`, async () => {
      const app = project({
        'root/pids': '',
        'stack.js': `import { Command } from 'trueup/host';
          ${stackFile(`stack.add(Command, 'c', ${JSON.stringify({ shell, creates: '/x' })});`)}`,
      });
      const pids = () => pidsIn(join(app.dir, 'root/pids'));
      const { child, output, done } = app.launch('apply stack.js --yes');
      await soon('the processes', () => pids().length === 4);
      child.kill(signals[0]);
      await soon('the signal to be seen', () => output.stderr.includes('Stopping'));
      child.kill(signals[1]);
      await done;
      await waitFor('them to end', () => !pids().some(isRunning), { timeout: '10s' });
    });
  }
});
