import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, loadPlan, output, plan, readStackFile, secret, t } from '../../../src/index.js';
import { stackSchema } from '../../../src/stackfile/schema.js';
import { changedMode, isRelative, modeOrChange } from '../../../tasks/host/files/modes.js';
import { Certificate, Directory, File, Keypair } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { asRoot, converge, needs, scratchHost } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';

let host: ReturnType<typeof scratchHost>;
const stackOf = (Type, props, options = {}) => host.stack((s) => s.add(Type, '/x', props, options));
const modeChange = async (stack) => {
  const change = (await plan(stack)).steps[0]?.changes.find(({ path }) => path === 'mode');
  return change && `${change.actual} ${change.expected}`;
};
function make(Type, mode: number, owner?: number) {
  if (Type === Directory) mkdirSync(host.at('/x'));
  else host.put('/x', 'old');
  if (owner !== undefined) chownSync(host.at('/x'), owner, owner);
  chmodSync(host.at('/x'), mode);
}

describe('a new owner or group', () => {
  beforeEach(() => (host = scratchHost()));

  const CASES: Record<
    string,
    [Type: unknown, before: number, props: object, after: string, options?: object]
  > = {
    'drops set-user-ID': [File, 0o4755, { owner: 'root' }, '0755'],
    'drops it along with new contents': [File, 0o4755, { owner: 0, contents: 'new' }, '0755'],
    'drops both bits, if only the group changes': [File, 0o6755, { group: 0 }, '0755'],
    'leaves set-group-ID without group execute': [File, 0o6745, { owner: 0 }, '2745'],
    'leaves the bits of a directory': [Directory, 0o6755, { owner: 0, group: 0 }, '6755'],
    'leaves the bits that a mode declares': [File, 0o4755, { owner: 0, mode: '4755' }, '4755'],
    'drops the bits that a relative mode does not name': [
      File,
      0o6775,
      { owner: 0, mode: 'go-w,g+s' },
      '2755',
    ],
    'drops the bits of a mode that is ignored': [
      File,
      0o4755,
      { owner: 0, mode: '4755' },
      '0755',
      { ignore: ['mode'] },
    ],
    'is none if it is the present one': [File, 0o4755, { owner: 7, contents: 'new' }, '4755'],
  };
  for (const [title, [Type, before, props, after, options]] of Object.entries(CASES)) {
    asRoot(`${title}, as the plan shows`, async () => {
      make(Type, before, 7);
      const [stack, from] = [stackOf(Type, props, options), t.fileMode.canonical(before)];
      expect(await modeChange(stack)).to.equal(from === after ? undefined : `${from} ${after}`);
      await converge(stack);
      expect(host.mode('/x').padStart(4, '0')).to.equal(after);
    });
  }

  asRoot('drops the bits of a key and a certificate whose mode is left open', async () => {
    const pair = (props) =>
      host.stack((s) =>
        s.add(Certificate, '/x', { key: s.add(Keypair, '/k', props), commonName: 'x', ...props }),
      );
    await apply(pair({ owner: 7, mode: '4700' }));
    const { steps } = await converge(pair({ owner: 0, mode: null }));
    expect(
      steps.map(({ changes }) => changes.find(({ path }) => path === 'mode')?.expected),
    ).to.eql(['0700', '0700']);
    expect([host.mode('/k'), host.mode('/x')]).to.eql(['700', '700']);
  });

  asRoot(
    'may be an output, which a saved plan allows to be the present owner or another',
    async () => {
      for (const [owner, after] of [
        [7, '4755'],
        [8, '755'],
      ]) {
        host = scratchHost();
        make(File, 0o4775, 7);
        const stack = host.stack((s) => {
          const first = s.add(File, '/first', { owner });
          s.add(File, '/x', { owner: output(first, 'owner'), mode: 'go-w' });
        });
        await apply(loadPlan(stack, (await plan(stack)).serialize()));
        expect(host.mode('/x')).to.equal(after);
      }
    },
  );
});

describe('a relative mode', () => {
  let umask: number;
  beforeEach(() => {
    host = scratchHost();
    umask = process.umask(0o027);
  });
  afterEach(() => void process.umask(umask));

  it('gives what the real chmod gives, or is refused if a second chmod would go further', function () {
    needs(this, ['chmod']);
    let seed = 20_240_229;
    const below = (n: number) => (seed = (seed * 48_271) % 2_147_483_647) % n;
    const pick = (letters: string) => letters[below(letters.length)];
    const some = (least: number, most: number, one: () => string, separator = '') =>
      Array.from({ length: least + below(most - least + 1) }, one).join(separator);
    const action = () => pick('+-=') + (below(5) ? some(0, 3, () => pick('rwxXst')) : pick('ugo'));
    const clause = () => some(1, 2, () => pick('ugoa')) + some(1, 2, action);
    const things = Array.from(
      { length: 12 },
      (_, i) => ({ name: `/${i}`, type: i % 2 ? 'file' : 'directory' }) as const,
    );
    for (const { name, type } of things)
      if (type === 'file') writeFileSync(host.at(name), '');
      else mkdirSync(host.at(name));
    const chmod = (change: string) => {
      execFileSync('chmod', ['--', change, ...things.map(({ name }) => host.at(name))]);
      return things.map(({ name }) => host.stat(name).mode & 0o7777);
    };
    const changes = ['go-w', 'a-s', 'u+x,o=', 'a=rX', 'g=u', '755', '2750', '00755'];
    while (changes.length < 80) changes.push(some(1, 3, clause, ','));
    for (const change of changes) {
      const before = things.map(() => below(0o10000));
      things.forEach(({ name }, i) => chmodSync(host.at(name), before[i]));
      const [once, twice] = [chmod(change), chmod(change)];
      things.forEach(({ type }, i) => {
        const run = () => changedMode(change, { type, mode: before[i] }, '/x');
        const title = `${change} on a ${type} of ${before[i].toString(8)}`;
        if (once[i] === twice[i]) expect(run(), title).to.equal(once[i]);
        else expect(run, title).to.throw('on the next run');
      });
      // What t.fileMode takes keeps its form, and all else that chmod takes is relative.
      if (isRelative(change)) expect(() => t.fileMode.canonical(change), change).to.throw();
      else expect(modeOrChange.canonical(change)).to.equal(t.fileMode.canonical(change));
    }
  });

  const EXISTING: [Type: unknown, before: number, mode: string, shown: string | undefined][] = [
    [File, 0o666, 'go-w', '0666 0644'],
    [File, 0o600, 'go-w', undefined],
    [File, 0o640, 'a+rwX', '0640 0666'],
    [Directory, 0o2700, 'go=rX', '2700 2755'],
    [Directory, 0o2700, 'u=rwx,go=rx', '2700 0755'],
  ];
  for (const [Type, before, mode, shown] of EXISTING) {
    it(`shows ${mode} on ${before.toString(8)} as ${shown ?? 'no change'}, whatever the umask`, async () => {
      make(Type, before);
      expect(await modeChange(stackOf(Type, { mode }))).to.equal(shown);
      await converge(stackOf(Type, { mode }));
      expect(host.stat('/x').mode & 0o7777).to.equal(shown ? parseInt(shown.slice(5), 8) : before);
    });
  }

  it('applies to the default mode of a new path', async () => {
    const stack = host.stack((s) => {
      s.add(File, '/script', { mode: 'u+x' });
      s.add(File, '/secret', { mode: 'u-w', contents: secret('s3cret') });
      s.add(Directory, '/d', { mode: 'g+ws' });
      s.add(Directory, '/d/inner', { mode: 'o+x' });
    });
    expect(await modeChange(stack)).to.equal('null 2770');
    await converge(stack);
    expect(['/script', '/secret', '/d', '/d/inner'].map(host.mode)).to.eql([
      '740',
      '400',
      '2770',
      '2751',
    ]);
  });

  it('is left alone where it is ignored, and applies along with new contents where it is not', async () => {
    make(File, 0o666);
    await converge(stackOf(File, { mode: 'go-w', contents: 'a' }, { ignore: ['mode'] }));
    expect(host.mode('/x')).to.equal('666');
    await converge(stackOf(File, { mode: 'go-w', contents: 'b' }));
    expect([host.mode('/x'), host.read('/x')]).to.eql(['644', 'b']);
  });

  it('is read from a stack file, beside unquoted octal, and the JSON Schema takes it', async () => {
    host.put('/d/f');
    chmodSync(host.at('/d/f'), 0o666);
    const file = join(scratch(), 'stack.yaml');
    const lines = [
      'format: 1',
      'name: modes',
      `connections: [{ type: host, options: { root: ${host.root} } }]`,
      'tasks:',
      '  - { type: host.Directory, name: /d, fields: { mode: go-w, recursive: yes, ifExists: true } }',
      '  - { type: host.File, name: /x, fields: { mode: 0604 } }',
    ];
    writeFileSync(file, lines.join('\n'));
    await apply(await readStackFile(file));
    expect([host.mode('/d/f'), host.mode('/x')]).to.eql(['644', '604']);
    expect('u+x,o=').to.match(new RegExp(modeOrChange.pattern!));
    expect(JSON.stringify(await stackSchema())).to.include(JSON.stringify(modeOrChange.pattern));
  });

  it('is refused if it depends on the umask, never settles, or is none', async () => {
    make(File, 0o644);
    await failure(plan(stackOf(File, { mode: 'g=u,u-w' })), 'INVALID_VALUE', 'from 0644 to 0464');
    expect(() => stackOf(File, { mode: '+x' })).to.throw("as in 'a+x'");
    expect(() => stackOf(File, { mode: 'u+z' })).to.throw('must be a file mode');
    expect(() => stackOf(File, { mode: 644 })).to.throw('must be octal');
    expect(() => stackOf(Keypair, { mode: 'go-r' })).to.throw('must be a file mode');
  });
});
