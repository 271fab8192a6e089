import { chmodSync } from 'node:fs';
import { expect } from 'chai';
import { apply, explain, formatPlan, loadPlan, output, plan } from '../../../src/index.js';
import { Directory, File } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';

describe('a file that others may not read', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const file = (contents: string) => host.stack((s) => s.add(File, '/d/f', { contents }));

  it('shows no text that it held, whatever its size', async () => {
    for (const [path, mode] of Object.entries({ '/d/f': 0o640, '/d': 0o750 })) {
      for (const size of [1, 1000, 100_000]) {
        host = scratchHost();
        host.put('/d/f', 'pin=1111\n'.repeat(size));
        chmodSync(host.at(path), mode);
        const preview = await plan(file('new'));
        const explained = JSON.stringify(await explain(file('new'), '/d/f'));
        expect(preview.steps[0].changes[0].expected).to.equal('new');
        expect(formatPlan(preview) + preview.serialize() + explained).not.to.include('pin=');
        await converge(file('new'));
      }
    }
  });

  it('shows a diff of the declared lines, to which a saved plan is bound', async () => {
    host.put('/d/f', 'a\r\npin=1111\r\n\r\nb');
    chmodSync(host.at('/d/f'), 0o440);
    const preview = await plan(file('a\r\nnew\r\nb'));
    expect(preview.steps[0].changes[0]).to.include({
      actual: 'a\r\n(private line)\r\n\r\nb',
      kind: 'content',
    });
    await failure(apply(loadPlan(file('a\r\nother\r\nb'), preview.serialize())), 'PLAN_STALE');
  });

  it('takes a plan that showed it all, as those of 0.1 did', async () => {
    host.put('/d/f', 'a\npin=1111\n');
    const saved = (await plan(file('a\nnew\n'))).serialize();
    expect(saved).to.include('pin=1111');
    host.put('/d/f', 'pin=1111\n');
    chmodSync(host.at('/d/f'), 0o600);
    await failure(apply(loadPlan(file('a\nnew\n'), saved)), 'PLAN_STALE');
    host.put('/d/f', 'a\npin=1111\n');
    await apply(loadPlan(file('a\nnew\n'), saved));
    expect(host.read('/d/f')).to.equal('a\nnew\n');
  });

  it('is no secret to other tasks while it holds what is declared', async () => {
    for (const contents of ['plain', 'plain'.repeat(1000)]) {
      const stack = host.stack((s) => s.add(File, '/f', { contents, mode: '0600' }));
      await converge(stack);
      const copy = host.stack((s) => {
        const first = s.add(File, '/f', { contents, mode: '0600' });
        s.add(File, '/copy', { contents: output(first, 'contents') });
      });
      expect((await plan(copy)).steps[0].changes[0].expected).not.to.eql({ $: 'secret' });
    }
  });

  it('is planned alike if the run opens or closes its directory first', async () => {
    for (const mode of ['0700', '0755', '0700'])
      await converge(
        host.stack((s) => [
          s.add(Directory, '/d', { mode }),
          s.add(File, '/d/f', { contents: mode }),
        ]),
      );
  });
});
