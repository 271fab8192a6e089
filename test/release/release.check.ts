// What a release must pass. It needs the npm registry, and builds a copy, so it can run beside npm test.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { itServesEveryUse } from '../package/uses.js';
import { project, REPO, start } from '../support/project.js';
import { scratch } from '../support/scratch.js';
import { condaPrograms } from '../support/servers.js';
import { apiReport, REPORT } from './api-report.js';

async function run(cwd: string, command: string, ...args: string[]) {
  const { code, stdout, stderr } = await start(cwd, command, args).done;
  expect(code, stdout + stderr).to.equal(0);
  return stdout;
}

/** The files that a commit of the working tree would hold, in a repository of their own. */
async function snapshot() {
  const dir = scratch();
  const listed = execFileSync('git', ['ls-files', '-z', '-co', '--exclude-standard'], {
    cwd: REPO,
  });
  for (const name of String(listed).split('\0'))
    if (name && existsSync(join(REPO, name))) cpSync(join(REPO, name), join(dir, name));
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    [...author, 'commit', '-qnm', 'Snapshot'],
  ])
    await run(dir, 'git', ...args);
  return dir;
}

async function install(...specs: string[]) {
  const app = project({ 'package.json': '{}' }, { link: false });
  await run(app.dir, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...specs);
  return { ...app, bin: join(app.dir, 'node_modules/.bin/trueup') };
}

type App = Awaited<ReturnType<typeof install>>;

async function followReadme({ dir, bin }: App) {
  await run(dir, bin, 'init');
  expect(await run(dir, bin, 'apply', 'stack.ts', '--yes')).to.match(/\d+ created/);
  expect(await run(dir, bin, 'plan', 'stack.ts')).to.include('No changes');
}

describe('a release', () => {
  let source: string, tarball: string, app: App;
  before(async () => {
    source = await snapshot();
    symlinkSync(join(REPO, 'node_modules'), join(source, 'node_modules'));
    const packed = scratch();
    await run(source, 'npm', 'pack', '--silent', '--pack-destination', packed);
    tarball = join(packed, readdirSync(packed)[0]!);
    app = await install(tarball, '@types/node@20');
  });

  describe('has a public surface', () => {
    let report: string;
    before(() => (report = apiReport(source)));

    it('that is the committed one', () => {
      const cure = 'If the change only adds, run npm run api';
      expect(report, cure).to.equal(readFileSync(REPORT, 'utf8'));
    });

    it('in which every export is documented', () => {
      const names = [...report.matchAll(/^ {8}(\w+)(?: as \w+)?,?$/gm)].map(([, name]) => name);
      const bare = [...report.matchAll(/\(undocumented\)\n(?:abstract )?\w+ (\w+)/g)];
      expect(names).to.include.members(['buildChanges', 'Vpc', 'checkTask']);
      expect(bare.map(([, name]) => name).filter((name) => names.includes(name))).to.eql([]);
    });
  });

  const tool = (name: string, ...args: string[]) =>
    run(source, join(REPO, 'node_modules/.bin', name), ...args);

  it('passes publint', async () => {
    expect(await tool('publint', 'run', '--strict', tarball)).to.include('All good');
  });

  it('has types that every resolver finds', async () => {
    // That rule is for versions of Node that cannot require an ES module.
    const found = await tool('attw', tarball, '--ignore-rules=cjs-resolves-to-esm');
    expect(found).to.include('No problems found');
  });

  it('works as the README says, from a tarball', () => followReadme(app));

  it('works as the README says, from a Git URL', async () => {
    await followReadme(await install(`git+${pathToFileURL(source)}`));
  });

  it('installs no client of AWS or Kubernetes, and says which one is missing', async () => {
    const scopes = readdirSync(join(app.dir, 'node_modules'));
    expect(scopes.filter((name) => /aws|kubernetes|smithy/.test(name))).to.eql([]);
    app.write('map.yaml', '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }');
    const context = 'contexts: [{ name: c, context: { cluster: c, user: u } }]';
    const cluster = 'clusters: [{ name: c, cluster: { server: "https://127.0.0.1:1" } }]';
    const user = 'users: [{ name: u, user: { auth-provider: { name: oidc } } }]';
    app.write('oidc', `{ current-context: c, ${context}, ${cluster}, ${user} }`);
    const args = 'plan -f map.yaml --stack s --kubeconfig oidc'.split(' ');
    const { code, stderr } = await start(app.dir, app.bin, args).done;
    expect([code, stderr.match(/npm install \S+/)?.[0]]).to.eql([
      1,
      'npm install @kubernetes/client-node@1.4',
    ]);
  });

  describe('on Node 24', () => {
    let node: string;
    before(async function () {
      node = join(condaPrograms(this, 'nodejs=24'), 'node');
      expect(await run(REPO, node, '--version')).to.match(/^v24\./);
    });
    itServesEveryUse(
      (dir) => {
        for (const name of ['trueup', '@types'])
          symlinkSync(join(app.dir, 'node_modules', name), join(dir, 'node_modules', name));
      },
      () => node,
    );
  });
});
