import { chmodSync } from 'node:fs';
import { expect } from 'chai';
import { apply, forget, plan, secret } from '../../../src/index.js';
import { Directory, File, Keypair, Line } from '../../../tasks/host/index.js';
import { messages } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';

describe('a file with a secret', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const KINDS = {
    File: (s, path) => s.add(File, path, { contents: secret('pin=1111') }),
    Keypair: (s, path) => s.add(Keypair, path),
  };

  for (const [kind, add] of Object.entries(KINDS)) {
    const at = (path: string) =>
      host.stack((s) => [s.add(Directory, '/d', { mode: 'a+rX', recursive: true }), add(s, path)]);

    it(`is not opened by a recursive mode once its ${kind} is no longer declared`, async () => {
      await converge(at('/d/old'));
      host.put('/d/other');
      chmodSync(host.at('/d/other'), 0o600);
      const { steps } = await plan(at('/d/new'), { prune: true });
      expect(steps[0].changes.map(({ path }) => path)).to.eql(['files.other']);
      await apply(at('/d/new'));
      expect(['/d/old', '/d/new', '/d/other'].map(host.mode)).to.eql(['600', '600', '644']);
      await forget(at('/d/new'), [`host.${kind}//d/old`]);
      await apply(at('/d/new'));
      expect(host.mode('/d/old')).to.equal('600');
    });
  }

  const WRITES = {
    contents: (s, more) => s.add(File, '/f', { contents: secret('pin=1111'), ...more }),
    'a block': (s) => s.add(Line, 'l', { path: '/f', block: secret('pin=1111') }),
  };
  for (const [what, add] of Object.entries(WRITES)) {
    it(`is warned of if it gets that as ${what} while all may read it`, async () => {
      host.put('/f', 'old\n');
      const warnings = async (more = {}) => messages(await plan(host.stack((s) => add(s, more))));
      chmodSync(host.at('/f'), 0o644);
      expect(await warnings()).to.include('every user can read');
      if (what === 'contents') expect(await warnings({ mode: '0644' })).to.equal('');
      chmodSync(host.at('/f'), 0o640);
      expect(await warnings()).to.equal('');
    });
  }
});
