import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { waitFor } from '../../src/index.js';
import {
  CLI,
  describeOnTerminal,
  project,
  stackFile,
  start,
  startOnTerminal,
} from '../support/project.js';
import { tree } from '../support/scratch.js';

const STACK = stackFile(`console.log('from the stack file');
  for (const name of (vars.files ?? 'a,b').split(',')) stack.add(File, '/' + name, { contents: vars.text ?? 'x' });`);
const TRACE = /\n\s+at /;

describe('the CLI', () => {
  let app: ReturnType<typeof project>;
  beforeEach(() => (app = project({ 'stack.js': STACK })));
  const files = () => (existsSync(join(app.dir, 'root')) ? tree(join(app.dir, 'root')) : []);

  it('plans, applies and plans again, with results on stdout and the log on stderr', async () => {
    expect(await app.trueup('plan stack.js')).to.include({ code: 0, stderr: '' });
    expect(await app.trueup('plan stack.js --detailed-exitcode')).to.include({ code: 2 });
    const applied = await app.trueup('apply stack.js --yes --concurrency 1');
    expect(applied.stdout).to.match(/2 to create\n\n2 created\n$/);
    expect(applied.stderr).to.match(
      /^info {2}host.File\/\/a created \(\S+\)\ninfo {2}host.File\/\/b created \(\S+\)\n$/,
    );
    const again = await app.trueup('plan stack.js --detailed-exitcode');
    expect([again.code, again.stdout.split('\n').at(-2)]).to.deep.equal([
      0,
      'No changes, 2 unchanged',
    ]);
  });

  it('without a terminal needs --yes', async () => {
    const { code, stderr } = await app.trueup('apply stack.js');
    expect([code, files()]).to.deep.equal([1, []]);
    expect(stderr).to.include('Pass --yes');
  });

  it('prints nothing but JSON under --json and --log-format json, also for a failure', async () => {
    const applied = await app.trueup(
      'apply stack.js --yes --json --log-format json --target /a --var text=a=b',
    );
    expect(JSON.parse(applied.stdout).steps).to.have.length(1);
    expect(JSON.parse(applied.stderr.trim().split('\n')[1])).to.include({
      level: 'info',
      task: 'host.File//a',
      action: 'create',
    });
    expect(app.read('root/a')).to.equal('a=b');
    expect(
      JSON.parse((await app.trueup('plan stack.js --json --exclude /a')).stdout).summary,
    ).to.include({ create: 1, update: 0 });
    const failed = await app.trueup('plan stack.js --json --var files=a/b');
    expect([failed.code, JSON.parse(failed.stdout).error.code]).to.deep.equal([1, 'OCCUPIED']);
  });

  it('prunes, forgets and destroys, loading built-in types by itself', async () => {
    await app.trueup('apply stack.js --yes --var files=a,b,c,d');
    expect((await app.trueup('apply stack.js --yes --prune --max-deletes 1')).stderr).to.include(
      'TOO_MANY_DELETES',
    );
    expect((await app.trueup('forget stack.js /d --yes')).stdout).to.include('Forgot host.File//d');
    await app.trueup('apply stack.js --yes --prune');
    expect(files()).to.deep.equal(['a', 'b', 'd']);
    expect((await app.trueup('plan stack.js --destroy')).stdout).to.include('2 to delete');
    expect((await app.trueup('destroy stack.js --yes')).stdout).to.include('2 deleted');
    expect(files()).to.deep.equal(['d']);
  });

  it('applies a saved plan from another checkout, unless it is stale', async () => {
    const root = `--var root=${join(app.dir, 'root')}`;
    const other = project({ 'stack.js': STACK });
    await app.trueup(`plan stack.js ${root} --out p.json`);
    other.write('p.json', Buffer.from(`\ufeff${app.read('p.json')}`, 'utf16le'));
    const stale = await other.trueup(`apply stack.js ${root} --plan p.json --var text=y`);
    expect([stale.code, files()]).to.deep.equal([1, []]);
    expect(stale.stderr).to.include('PLAN_STALE').and.include('contents would now become y');
    expect(await other.trueup(`apply stack.js ${root} --plan p.json`)).to.include({ code: 0 });
    expect(files()).to.deep.equal(['a', 'b']);
  });

  it('refuses another root until the move is accepted', async () => {
    await app.trueup('apply stack.js --yes');
    expect((await app.trueup('apply stack.js --yes --var root=other')).stderr).to.include(
      'WRONG_TARGET',
    );
    expect(
      await app.trueup('apply stack.js --yes --var root=other --accept-target host'),
    ).to.include({ code: 0 });
  });

  it('keeps the inventory beside package.json wherever it is run from, and warns of it in CI', async () => {
    app.write('elsewhere/package.json', '{}');
    const { stdout } = await start(
      join(app.dir, 'elsewhere'),
      process.execPath,
      [CLI, 'apply', '../stack.js', '--yes'],
      { CI: 'true' },
    ).done;
    expect(stdout).to.include('This looks like CI');
    expect(app.read('.trueup/web.jsonl')).to.include('host.File//a');
  });

  const mistakes = [
    ['plan', "missing required argument 'file'"],
    ['paln stack.js', 'Did you mean plan?'],
    ['plan stack.js --concurrency many', 'whole number'],
    ['plan missing.ts', 'There is no file missing.ts'],
    ['plan package.json', 'not a stack file'],
    ['plan stack.js --var txet=1', 'Did you mean text?'],
    ['plan stack.js --var oops', '--var name=value'],
    ['plan stack.js --target /z', 'matches no task'],
    ['plan stack.js --out stack.js', 'the stack file itself'],
    ['apply stack.js --yes --lock-timeout 5', 'with its unit'],
    ['apply stack.js --plan none.json', 'Cannot read the saved plan'],
    ['plan syntax.ts', 'syntax.ts:2'],
    ['plan syntax.js', 'syntax.js:2'],
    ['plan throws.ts', 'LOAD_FAILED  throws.ts:2'],
    ['plan stray.js', 'Nothing caught this error: stray'],
    ['plan nothing.js', 'export default stack'],
    [
      'plan prop.ts',
      'INVALID_VALUE  host.File//a (prop.ts:5)\n  mdoe is not a field. Did you mean mode?',
    ],
  ];
  for (const [args, words] of mistakes) {
    it(`explains \`${args}\` without a stack trace`, async () => {
      for (const name of ['syntax.ts', 'syntax.js']) app.write(name, '\nconst = 1;');
      app.write('throws.ts', 'const x: any = undefined;\nx.y;');
      app.write('stray.js', stackFile("Promise.reject(new Error('stray'));"));
      app.write('nothing.js', 'export const stack = 1;');
      app.write('prop.ts', stackFile("stack.add(File, '/a', { mdoe: '0644' });"));
      const { code, stderr } = await app.trueup(args);
      expect(code).to.equal(1);
      expect(stderr).to.include(words).and.not.match(TRACE);
    });
  }

  it('shows the stack trace and a debug log under -v', async () => {
    app.write('throws.js', 'null.y;');
    expect((await app.trueup('plan throws.js -v')).stderr).to.match(TRACE);
    expect((await app.trueup('plan stack.js -v')).stderr).to.include('debug host.File//a checked');
  });

  it('has --help and --version', async () => {
    expect((await app.trueup('--version')).stdout).to.match(/^\d+\.\d+\.\d+\n$/);
    expect(await app.trueup('apply --help')).to.include({ code: 0 });
  });

  describeOnTerminal('on a terminal', () => {
    async function answer(reply: string, env = {}) {
      const { child, output, done } = startOnTerminal(app.dir, 'apply stack.js', env);
      await waitFor('the question', () => output.stdout.includes('Apply? [y/N]'), {
        timeout: '30s',
      });
      child.stdin.write(reply);
      return done;
    }

    it('asks first, in colour unless NO_COLOR is set', async () => {
      for (const reply of ['\r', '\x03'])
        expect([(await answer(reply)).code, files()]).to.deep.equal([1, []]);
      expect((await answer('n\r')).stdout).to.include('\x1b[32m+ host.File');
      const agreed = await answer('yes\r', { NO_COLOR: '1' });
      expect([agreed.code, files(), agreed.stdout.includes('\x1b[32m')]).to.deep.equal([
        0,
        ['a', 'b'],
        false,
      ]);
    });

    it('shows what it is waiting for', async () => {
      app.write(
        'stack.js',
        stackFile(`let asked = 0;
        Directory.prototype.isReady = async () => ++asked > 5 || 'it is warming up';
        stack.add(Directory, '/d');`),
      );
      expect((await answer('y\r')).stdout).to.match(
        /Applying 0\/1 · host.Directory\/\/d \S+: it is warming up/,
      );
    });
  });
});
