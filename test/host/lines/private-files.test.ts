import { chmodSync } from 'node:fs';
import { expect } from 'chai';
import { destroy, formatPlan, plan } from '../../../src/index.js';
import { Directory, Line } from '../../../tasks/host/index.js';
import { converge, scratchHost } from '../../support/host.js';

describe('a file of lines that others may not read', () => {
  const EDITS = {
    line: { match: '^pin=', line: 'pin=new' },
    block: { block: 'pin=new' },
    rewrite: { match: '^(pin=\\d+)$', line: '#$1', backrefs: true },
  };
  for (const [what, props] of Object.entries(EDITS)) {
    it(`does not show the old text of a ${what}`, async () => {
      const host = scratchHost();
      host.put(
        '/f',
        what === 'block' ? '# BEGIN trueup: l\npin=1111\n# END trueup: l\n' : 'pin=1111\n',
      );
      chmodSync(host.at('/f'), 0o600);
      const stack = host.stack((s) =>
        s.add(Line, 'l', { path: '/f', ...props }, { adopt: what === 'block' }),
      );
      const preview = await plan(stack);
      expect(preview.summary.update).to.equal(1);
      expect(formatPlan(preview) + preview.serialize()).not.to.include('pin=1111');
      await converge(stack);
      if (what === 'rewrite') return;
      await destroy(host.stack());
      expect(host.read('/f')).not.to.include('BEGIN');
    });
  }

  it('does not show a line that is declared absent', async () => {
    const host = scratchHost();
    host.put('/f', 'pin=1111\n');
    chmodSync(host.at('/f'), 0o600);
    const stack = host.stack((s) =>
      s.add(Line, 'l', { path: '/f', match: '^pin=' }, { absent: true }),
    );
    expect((await plan(stack)).serialize()).not.to.include('pin=1111');
    await converge(stack);
    expect(host.read('/f')).to.equal('');
  });

  it('is made so by a recursive directory, if a line creates it', async () => {
    const host = scratchHost();
    await converge(
      host.stack((s) => {
        s.add(Directory, '/d', { recursive: true, mode: 'go=' });
        for (const line of ['a', 'b']) s.add(Line, line, { path: '/d/conf/f', line });
      }),
    );
    expect(host.mode('/d/conf/f')).to.equal('600');
  });
});
