import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { isGone, thisHolder } from '../../src/inventory/holder.js';

describe('the holder of a lock', () => {
  const holder = () => ({ ...thisHolder(), expires: '2999-01-01T00:00:00Z' });

  it("is alive if it is another user's process", () => {
    const { kill } = process;
    process.kill = () => {
      throw Object.assign(new Error('not permitted'), { code: 'EPERM' });
    };
    try {
      expect(isGone(holder())).to.equal(false);
    } finally {
      process.kill = kill;
    }
  });

  it('is gone once it has exited, though its parent has not yet waited for it', function () {
    if (process.platform !== 'linux') this.skip();
    const pid = spawn('true', { stdio: 'ignore' }).pid!;
    // Node waits for a child only from the event loop, so the child stays a zombie in this loop.
    let fields: string[];
    do fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
    while (fields[2] !== 'Z');
    expect(isGone({ ...holder(), pid, started: fields[21] })).to.equal(true);
  });
});
