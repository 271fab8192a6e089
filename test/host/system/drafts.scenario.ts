import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project } from '../../support/project.js';

/** Kills the process at a step of the write of the file $AT: `draft`, `link`, `stage` or `rename`. */
const KILL = `import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
const { KILL, AT } = process.env;
const { linkSync, renameSync } = fs;
const killIf = (step, to) => KILL === step && to.endsWith('/' + AT) && process.kill(process.pid, 'SIGKILL');
const isStaged = (to) => /\\.tmp$/.test(fs.realpathSync(to.slice(0, to.lastIndexOf('/'))));
fs.linkSync = (from, to) => { killIf('draft', to); linkSync(from, to); killIf('link', to); };
fs.renameSync = (from, to) => {
  if (!isStaged(to)) killIf('rename', to);
  renameSync(from, to);
  killIf('stage', to);
};
syncBuiltinESMExports();`;

const STACK = `import './kill.js';
import { Stack } from 'trueup';
import { File, Host, Keypair, Line, Symlink, Tree } from 'trueup/host';
export default ({ kind, v }) => {
  const stack = new Stack('web', { connections: [new Host({ root: 'root' })] });
  if (kind === 'file') stack.add(File, '/d/f', { contents: v });
  if (kind === 'hash') stack.add(File, '/d/#f#', { contents: v });
  if (kind === 'line') stack.add(Line, 'x', { path: '/d/f', match: '^x=', line: 'x=/' + v });
  if (kind === 'symlink') stack.add(Symlink, '/d/f', { target: v });
  if (kind === 'key') stack.add(Keypair, '/d/f');
  if (kind === 'tree') stack.add(Tree, '/d', { source: v });
  return stack;
};`;

const apply = (kind: string, v = 'one') => `apply stack.js --yes --var kind=${kind} --var v=${v}`;
const destroy = (kind: string) => apply(kind).replace('apply', 'destroy');

function setUp() {
  const app = project({ 'stack.js': STACK, 'kill.js': KILL, 'one/f': 'one', 'two/f': 'two' });
  mkdirSync(join(app.dir, 'root/d'), { recursive: true });
  return {
    ...app,
    drafts: () => readdirSync(join(app.dir, 'root/d')).filter((name) => name.endsWith('.tmp')),
    async succeed(args: string) {
      const { code, stderr } = await app.trueup(args);
      expect(code, stderr).to.equal(0);
    },
  };
}

describe('the draft that a killed write leaves', () => {
  for (const [kind, AT] of [
    ['file', 'f'],
    ['hash', '#f#'],
    ['line', 'f'],
    ['key', 'f'],
    ['tree', 'f'],
  ]) {
    it(`of a new ${kind} goes, although the file is complete`, async () => {
      const app = setUp();
      await app.trueup(apply(kind), { KILL: 'link', AT });
      expect(app.drafts()).to.have.length(1);
      await app.succeed(apply(kind));
      expect(app.drafts()).to.eql([]);
      expect(app.read(`root/d/${AT}`)).to.not.equal('');
    });
  }

  for (const [kind, KILL] of [
    ['file', 'rename'],
    ['file', 'stage'],
    ['line', 'rename'],
    ['symlink', 'rename'],
    ['tree', 'stage'],
  ]) {
    it(`of a ${kind} at the ${KILL} goes, although the change is reverted`, async () => {
      const app = setUp();
      await app.succeed(apply(kind));
      await app.trueup(apply(kind, 'two'), { KILL, AT: 'f' });
      expect(app.drafts()).to.have.length(1);
      await app.succeed(apply(kind));
      expect(app.drafts()).to.eql([]);
    });
  }

  for (const [how, args] of [
    ['is no longer declared', apply('none')],
    ['is destroyed', destroy('file')],
  ]) {
    it(`goes if a file that never came to be ${how}, but not in a plan`, async () => {
      const app = setUp();
      await app.trueup(apply('file'), { KILL: 'draft', AT: 'f' });
      await app.succeed('plan stack.js --var kind=none');
      expect(app.drafts()).to.have.length(1);
      await app.succeed(args);
      expect(readdirSync(join(app.dir, 'root/d'))).to.eql([]);
    });
  }
});
