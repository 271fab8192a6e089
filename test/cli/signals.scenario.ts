import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { waitFor } from '../../src/index.js';
import { project, stackFile } from '../support/project.js';

const until = (what: string, condition: () => unknown) =>
  waitFor(what, condition, { interval: 2, timeout: '50s' });

describe('an apply that is interrupted', () => {
  /** Its first task stays in `apply` until the file `go` exists. */
  async function blocked() {
    const app = project({
      'stack.js': `import { existsSync } from 'node:fs'; import { waitFor } from 'trueup';
        ${stackFile(`const { apply } = Directory.prototype;
          Directory.prototype.apply = async function (ctx) {
            ctx.log.info('blocked');
            await waitFor('go', () => existsSync('go'), { interval: 10 });
            await apply.call(this, ctx);
          };
          stack.add(Directory, '/d');
          stack.add(File, '/d/f');`)}`,
    });
    const run = app.launch('apply stack.js --yes');
    await until('the task to start', () => run.output.stderr.includes('blocked'));
    return { app, ...run };
  }

  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    it(`by ${signal} lets running tasks finish, records, unlocks and reports what is left`, async () => {
      const { app, child, output, done } = await blocked();
      expect((await app.trueup('apply stack.js --yes')).stderr)
        .to.include('LOCKED')
        .and.include(`process ${child.pid}`);
      child.kill(signal);
      await until('the signal to be seen', () => output.stderr.includes('Stopping'));
      app.write('go', '');
      const { code, stdout } = await done;
      expect(code).to.equal(1);
      expect(stdout)
        .to.include('host.File  /d/f  create skipped')
        .and.include('1 created, 1 skipped');
      expect(app.read('.trueup/web.jsonl')).to.include('"created"').and.not.include('creating');
      expect((await app.trueup('unlock stack.js --yes')).stdout).to.include('not locked');
    });
  }

  it('twice stops at once', async () => {
    const { app, child, output, done } = await blocked();
    child.kill('SIGINT');
    await until('the signal to be seen', () => output.stderr.includes('Stopping'));
    child.kill('SIGINT');
    expect((await done).code).to.equal(130);
    expect((await app.trueup('unlock stack.js --yes')).stdout).to.include(`process ${child.pid}`);
  });

  it('by kill -9, again and again, leaves no half-written file, and in the end no temporary one', async () => {
    const app = project({
      'stack.js': stackFile(
        'for (let i = 0; i < 1000; i++) stack.add(File, `/d/${i}`, { contents: `${vars.v} ${i}\\n`.repeat(500) });',
      ),
    });
    const dir = join(app.dir, 'root/d');
    const names = () => (existsSync(dir) ? readdirSync(dir) : []);
    const versionOf = (name: string) =>
      ['one', 'two'].find(
        (v) => readFileSync(join(dir, name), 'utf8') === `${v} ${name}\n`.repeat(500),
      );
    let tempFiles = 0;
    for (const version of ['one', 'two']) {
      for (let kill = 0; kill < 4; kill++) {
        const { child, output, done } = app.launch(`apply stack.js --yes --var v=${version}`);
        await until('some writes', () => output.stderr.split('\n').length > 50 + 37 * kill);
        // The first kill has to come in the middle of a write, or there would be nothing to clean up.
        await until('a temporary file', async () => {
          child.kill('SIGSTOP');
          await setTimeout(5);
          if (tempFiles > 0 || names().some((name) => name.startsWith('.'))) return true;
          child.kill('SIGCONT');
        });
        child.kill('SIGKILL');
        expect((await done).signal).to.equal('SIGKILL');
        tempFiles += names().filter((name) => name.startsWith('.')).length;
        expect(names().filter((name) => !name.startsWith('.') && !versionOf(name))).to.deep.equal(
          [],
        );
      }
      expect(await app.trueup(`apply stack.js --yes --var v=${version}`)).to.include({ code: 0 });
      expect(names().map(versionOf)).to.deep.equal(Array(1000).fill(version));
    }
    expect(tempFiles, 'temporary files that the kills left behind').to.be.above(0);
    await app.trueup('destroy stack.js --yes');
    expect(names()).to.deep.equal([]);
  }).timeout(180_000);

  it('by other applies never has two of them write at once', async () => {
    const app = project({
      'stack.js': `import { appendFileSync } from 'node:fs'; import { setTimeout } from 'node:timers/promises';
        ${stackFile(`Directory.prototype.isReady = async () => {
            appendFileSync('turns', '(');
            await setTimeout(50);
            appendFileSync('turns', ')');
            return true;
          };
          stack.add(Directory, '/d');`)}`,
    });
    const runs = await Promise.all(
      Array.from({ length: 6 }, () => app.trueup('apply stack.js --yes --lock-timeout 50s')),
    );
    expect([runs.map(({ code }) => code), app.read('turns')]).to.deep.equal([
      Array(6).fill(0),
      '()'.repeat(6),
    ]);
  });
});
