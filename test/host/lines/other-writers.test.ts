import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { soon } from '../../support/watching.js';
import { fileWith, text } from './support.js';

describe('lines in a file that another process writes too', () => {
  it('lose none of what it appends all the while', async () => {
    const file = fileWith('/f', 'k=0\n');
    const script = `i=0; until [ -e stop ]; do i=$((i+1)); echo "theirs $i" >> f; sleep 0.002; done; echo $i > count`;
    const appender = spawn('sh', ['-c', script], { cwd: file.host.root, stdio: 'ignore' });
    const ended = once(appender, 'exit');
    try {
      await soon('its first line', () => file.read().includes('theirs'));
      for (let n = 1; n <= 6; n++) {
        const validate = ['sh', '-c', 'sleep 0.02', '{}'];
        const task = n % 2 ? { line: `k=${n}`, match: '^k=' } : { line: `new ${n}` };
        await apply(file.stack({ ...task, validate }));
      }
    } finally {
      file.host.put('/stop');
      await ended;
    }
    const theirs = Array.from({ length: +file.host.read('/count') }, (_, i) => `theirs ${i + 1}`);
    expect(file.read().split('\n')).to.have.members([
      'k=5',
      'new 2',
      'new 4',
      'new 6',
      ...theirs,
      '',
    ]);
  });

  for (const before of ['old', undefined]) {
    it(`are made again in what it ${before ? 'rewrites' : 'creates'} during the write`, async () => {
      const file = fileWith('/f', before && text(before));
      const validate = ['sh', '-c', 'mkdir once && echo theirs > f; true', '{}'];
      expect(await file.converge({ line: 'a', validate }, { line: 'b' })).to.equal(
        text('theirs|a|b'),
      );
    });
  }
});
