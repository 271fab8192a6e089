import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { CLI, project, stackFile, start } from '../support/project.js';

const FILES = 300;
const NAME = 'f'.repeat(240);

/** Each of the outputs is longer than a pipe holds. */
const app = (body = '', files = FILES) =>
  project({
    'root/.keep': '',
    'stack.js': stackFile(`${body};
      for (let i = 0; i < ${files}; i++) stack.add(File, '/${NAME}' + i, { contents: 'x' });`),
  });

/** The reader starts when the CLI has exited, or else has had time to fill the pipe. */
const slowly = (dir: string, args: string) =>
  start(dir, 'sh', [
    '-c',
    `{ "${process.execPath}" "${CLI}" ${args}; touch exited; } |
     { head -c 1; for i in 1 2 3 4 5; do [ -e exited ] || sleep 0.1; done; cat; }`,
  ]).done;

describe('output into a slow pipe is whole', () => {
  it('as JSON', async () => {
    const { stdout } = await slowly(app().dir, 'plan stack.js --json');
    expect(JSON.parse(stdout).steps).to.have.length(FILES);
  });

  it('as a log on stderr', async () => {
    const { stdout } = await slowly(app().dir, 'plan stack.js --log-format json 2>&1 >/dev/null');
    expect(stdout.match(/"action":"create"/g)).to.have.length(FILES);
  });

  it('up to an error that nothing caught', async () => {
    const { dir } = app("console.error('x'.repeat(200_000)); Promise.reject(new Error('stray'))");
    const { stdout } = await slowly(dir, 'plan stack.js 2>&1 >/dev/null');
    expect(stdout.slice(200_000)).to.include('Nothing caught this error');
  });
});

describe('a closed pipe', () => {
  for (const flag of ['--json', '--verbose']) {
    it(`does not break off an apply with ${flag}`, async () => {
      const { dir, launch } = app('', 20);
      const { child, done } = launch(`apply stack.js --yes ${flag}`);
      child.stdout.destroy();
      child.stderr.once('data', () => child.stderr.destroy());
      expect((await done).code).to.equal(0);
      expect(readdirSync(join(dir, 'root'))).to.have.length(21);
    });
  }
});
