import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { File, Keypair, Line, Tree } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';

describe('lines', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const path = '/etc/hosts';
  const line = (props) => host.stack((s) => s.add(Line, 'l', { path, ...props }));

  it('pass checkTask', async () => {
    host.put(path, 'theirs\n');
    await checkTask(
      Line,
      [
        { name: 'plain', props: { path, line: 'a.*' } },
        {
          name: 'matched',
          props: { path, line: 'Port 22', match: '^Port ' },
          changes: { line: 'Port 23' },
          drift: () => host.put(path, 'theirs\nPort 1\n'),
        },
        {
          name: 'block',
          props: { path, block: 'a\nb', comment: ';' },
          changes: [{ block: 'c\n' }, { block: '' }],
        },
        {
          name: 'placed',
          props: { path, line: 'x', after: '^theirs', validate: ['test', '-f', '{}'] },
          changes: [{ after: null, before: '^theirs' }],
          drift: () => host.put(path, 'x\ntheirs\n'),
        },
        {
          name: 'in a section',
          props: { path: '/a.ini', line: 'k=1', match: '^k=', section: '[a]', before: '^z' },
          changes: { line: 'k=2' },
        },
        {
          name: 'rewritten',
          props: { path: '/b', line: '$1=1', match: '^(k)=', backrefs: true },
          drift: () => host.put('/b', 'k=0\n'),
          changes: { line: '$1=2' },
          exists: true,
        },
      ],
      host.options,
    );
    expect(host.read(path)).to.equal('theirs\n');
  });

  it('of one file, edited at once and by two paths, all take effect', async () => {
    host.put(path, 'theirs');
    symlinkSync('hosts', host.at('/etc/alias'));
    const names = Array.from({ length: 30 }, (_, i) => `10.0.0.${i} h`);
    await converge(
      host.stack((s) =>
        names.map((text, i) =>
          s.add(Line, text, { path: i % 2 ? path : '/etc/alias', line: text }),
        ),
      ),
    );
    expect(host.read(path).split('\n')).to.have.members(['theirs', ...names, '']);
  });

  it('keep every other byte, the line ending and the mode', async () => {
    const file = (middle: string) => Buffer.from(`\xef\xbb\xbf${middle}\r\ncaf\xe9\r\n`, 'latin1');
    host.put(path, file('#Port 22'));
    chmodSync(host.at(path), 0o640);
    const stack = line({ line: 'Port $& 23', match: '^#?Port ' });
    await converge(stack);
    await destroy(stack);
    expect([readFileSync(host.at(path)), host.mode(path)]).to.deep.equal([
      file('Port $& 23'),
      '640',
    ]);
  });

  it('keep a block in its place', async () => {
    await converge(line({ block: 'one' }));
    host.put(path, `before\n${host.read(path)}after\n`);
    await converge(line({ block: 'two\nthree\n' }));
    expect(host.read(path)).to.equal(
      'before\n# BEGIN trueup: l\ntwo\nthree\n# END trueup: l\nafter\n',
    );
  });

  it('without match are pruned when their text changes', async () => {
    await converge(line({ line: 'old' }));
    await apply(line({ line: 'new' }), { prune: true });
    expect(host.read(path)).to.equal('new\n');
  });

  it('may have values that only the run knows', async () => {
    host.put(path, 'theirs\n');
    await converge(
      host.stack((s) => {
        const key = s.add(Keypair, '/key');
        const late = (text: string) => key.publicKey.map(() => text);
        s.add(Line, 'l', { path, line: late('k=1'), match: '^k=', section: late('[a]') });
        s.add(Line, 'b', { path, block: late('b'), before: late('^theirs') });
      }),
    );
    expect(host.read(path)).to.equal('# BEGIN trueup: b\nb\n# END trueup: b\ntheirs\n\n[a]\nk=1\n');
  });

  it('are refused in a file that a tree would change back', async () => {
    host.put('/source/hosts', 'x\n');
    host.put(path, 'x\n');
    for (const absent of [false, true]) {
      const stack = host.stack((s) => {
        s.add(Tree, '/etc', { source: host.at('/source') });
        s.add(Line, 'l', { path, line: 'x' }, { absent });
      });
      await failure(plan(stack), 'INVALID_VALUE', 'exclude');
    }
  });

  it('refuse to guess', async () => {
    host.put(path, 'Port 1\nPort 2\n# BEGIN trueup: l\ntheirs\n');
    await failure(plan(line({ line: 'Port 3', match: '^Port' })), 'AMBIGUOUS', 'at line 1, 2');
    await failure(plan(line({ block: 'x' })), 'AMBIGUOUS', 'do not pair up, at line 3');
    await failure(plan(line({ line: 'x', match: '^y' })), 'INVALID_VALUE', 'does not match line');
    await failure(plan(line({ line: 'x', match: '(' })), 'INVALID_VALUE', 'match is not valid');
    await failure(plan(line({ line: 'a\nb' })), 'INVALID_VALUE', 'use block');
    await failure(plan(line({})), 'INVALID_VALUE', 'either line or block');
    await failure(
      plan(
        host.stack((s) => [
          s.add(File, path, { contents: '' }),
          s.add(Line, 'l', { path, line: 'x' }),
        ]),
      ),
      'INVALID_VALUE',
      'would undo',
    );
    host.put(path, Buffer.from('\ufefftext', 'utf16le'));
    await failure(plan(line({ line: 'x' })), 'INVALID_VALUE', 'UTF-16');
  });
});
