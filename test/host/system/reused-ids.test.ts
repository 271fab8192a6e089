import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { expect } from 'chai';
import { awaitStoppedPrograms, supervise } from '../../../tasks/processes.js';
import { isRunning } from '../../support/processes.js';

describe('a program that has ended', () => {
  for (const detached of [true, false]) {
    it(`is not taken for a later process with its ID${detached ? ' and session' : ''}`, async () => {
      const later = spawn('sleep', ['20'], { detached: true, stdio: 'ignore' });
      // The ID cannot be made to recur, so the program that had it is played by this object.
      const ended = Object.assign(new EventEmitter(), { pid: later.pid, exitCode: 0 });
      const stop = new AbortController();
      supervise(ended as any, { detached, signal: stop.signal });
      stop.abort();
      await awaitStoppedPrograms();
      const survived = isRunning(later.pid!);
      if (later.kill()) await once(later, 'exit');
      expect(survived).to.equal(true);
    });
  }

  it('still has what it left in its session ended, if that holds its pipes', async () => {
    const child = spawn('sh', ['-c', 'sleep 20 & echo $!'], { detached: true });
    const stop = new AbortController();
    supervise(child, { detached: true, signal: stop.signal });
    const [[printed]] = await Promise.all([once(child.stdout, 'data'), once(child, 'exit')]);
    stop.abort();
    await awaitStoppedPrograms();
    expect(isRunning(Number(printed))).to.equal(false);
  });
});
