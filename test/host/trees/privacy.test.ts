import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect } from 'chai';
import { apply, formatPlan, loadPlan, plan, type Stack } from '../../../src/index.js';
import { Directory, Tree } from '../../../tasks/host/index.js';
import { messages } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { sourceOf } from './sources.js';

describe('what is private in a tree', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const sh = (script: string, cwd: string) => execFileSync('sh', ['-ec', script], { cwd });
  const from = (source, props = {}) => host.stack((s) => s.add(Tree, '/www', { source, ...props }));
  const modes = (...paths) => paths.map((path) => host.mode(`/www/${path}`));
  const shown = async (stack: Stack) => JSON.stringify((await plan(stack)).steps);

  const WAYS: Record<string, { inSource?: string; onHost?: string; props?: object }> = {
    'its mode in the source': { inSource: 'chmod 640 d/key', props: { fileMode: '0644' } },
    'a directory of the source': { inSource: 'chmod 700 d' },
    'the source itself': { inSource: 'chmod 700 .' },
    fileMode: { props: { fileMode: '0640' } },
    directoryMode: { props: { directoryMode: '0750' } },
    'the folder on the host': { onHost: 'mkdir -m 700 www' },
  };
  for (const [way, { inSource = '', onHost = '', props }] of Object.entries(WAYS)) {
    it(`by ${way} shows neither its text nor a digest of it`, async () => {
      const source = sourceOf({ 'd/key': '' });
      sh(inSource, source);
      sh(onHost, host.root);
      const stack = from(source, props);
      const holding = (text: string) => (writeFileSync(join(source, 'd/key'), text), shown(stack));
      for (const pin of ['pin=1111\n', 'pin=2222\n']) {
        expect(await holding('pin=another\n')).to.equal(await holding(pin));
        const preview = await plan(stack);
        const saved = preview.serialize();
        const result = await apply(loadPlan(stack, saved));
        expect(formatPlan(preview) + saved + inspect(result, { depth: 9 })).not.to.include('pin=');
        expect(host.read('/www/d/key')).to.equal(pin);
      }
    });
  }

  it('on the host alone is not shown as it is overwritten, unlike the file beside it', async () => {
    const stack = from(sourceOf({ env: 'open', page: 'open' }));
    await converge(stack);
    sh('echo pin=1111 > env; chmod 600 env; echo defaced > page', host.at('/www'));
    expect(await shown(stack))
      .to.include('defaced')
      .and.not.include('pin=');
  });

  it('is planned alike if the run opens or closes the folder first', async () => {
    for (const mode of ['0700', '0755', '0700']) {
      const source = sourceOf({ f: mode });
      await converge(
        host.stack((s) => [s.add(Directory, '/www', { mode }), s.add(Tree, '/www', { source })]),
      );
    }
  });

  it('stays so on the host, with a notice, unless the modes are declared', async () => {
    const source = sourceOf({ 'd/f': '', 'run*': '' });
    sh('chmod -R go= .', source);
    expect(messages(await plan(from(source)))).to.match(/private.*d\/f.*fileMode/);
    await converge(from(source));
    expect(modes('.', 'd', 'd/f', 'run')).to.eql(['700', '700', '600', '700']);
    expect(messages(await plan(from(source)))).to.equal('');
    await converge(from(source, { fileMode: '0644', directoryMode: '0755' }));
    expect(modes('.', 'd', 'd/f', 'run')).to.eql(['755', '755', '644', '755']);
  });

  it('is closed on the host once it is in the source, also in a foreign directory', async () => {
    host.put('/www/theirs/other');
    const source = sourceOf({ page: '', key: '', 'd/f': '', 'theirs/f': '', 'unlisted/f': '' });
    sh('chmod 711 unlisted', source);
    await converge(from(source));
    sh('chmod 600 key; chmod 700 d theirs', source);
    await converge(from(source));
    expect(modes('page', 'key', 'd', 'theirs', 'theirs/f', 'unlisted').join(' ')).to.equal(
      '644 600 700 755 600 711',
    );
    sh('chmod 640 key', host.at('/www'));
    expect((await plan(from(source))).hasChanges).to.equal(false);
  });
});
