import { expect } from 'chai';
import type { Command } from 'commander';
import { withoutValues } from '../../src/cli/usage-errors.js';
import { project, start } from '../support/project.js';

const SECRET = 'Zq8hunter2Xw';

/** A stack whose task lets `escape` out of `hook`. It finds a secret too, which nothing declares. */
const stackFile = (hook: string, escape: string) => `
import { defineTask, field, secret, Stack, t, Task } from 'trueup';
const found = process.env.PW.toUpperCase();
class Leak extends Task {
  async find() { this.leak('find'); return { token: found }; }
  async apply() { this.leak('apply'); await new Promise((done) => setTimeout(done, 5000)); }
  leak(hook) { if (hook === '${hook}') { ${escape} } }
}
defineTask(Leak, 'acme.Leak', { pw: t.string, token: field(t.string, { secret: true, output: true }) });
const stack = new Stack('leak');
stack.add(Leak, 'a', { pw: secret(process.env.PW) });
export default stack;`;

function expectMasked({ code, stdout, stderr }, words: string) {
  expect(stderr).to.include(words);
  expect((stdout + stderr).toLowerCase()).not.to.include('hunter2');
  expect(code).to.equal(1);
}

describe('an error that nothing catches', () => {
  const rows = [
    ['plan s.js -v', 'find', 'Promise.reject(new Error(`bad ${this.pw}`))'],
    ['apply s.js --yes', 'apply', 'Promise.reject(`bad ${found}`)'],
    ['watch s.js --dry-run', 'find', 'setTimeout(() => { throw new Error(`bad ${found}`); }, 200)'],
  ];
  for (const [args, hook, escape] of rows) {
    it(`has its secrets masked in ${args}`, async () => {
      const app = project({ 's.js': stackFile(hook, escape) });
      expectMasked(await app.trueup(args, { PW: SECRET }), 'bad (secret)');
    });
  }

  it('has them masked while the stack is loading', async () => {
    const app = project({
      'a.js': `export default (vars) => new Promise(() => Promise.reject(new Error('bad ' + vars.pw)));`,
      'b.js': `import { secret } from 'trueup'; secret(process.env.PW); throw new Error('bad ' + process.env.PW);`,
    });
    expectMasked(await app.trueup(`plan a.js --var pw=${SECRET}`), 'bad (secret)');
    expectMasked(await app.trueup('validate b.js -v', { PW: SECRET }), 'bad (secret)');
  });

  it('has them masked in a driver script, which Node still ends', async () => {
    const escape =
      'Promise.reject(Object.assign(new Error(`bad ${this.pw}`, { cause: new Error(this.pw) }), { request: { pw: this.pw } }))';
    const app = project({
      's.js': stackFile('find', escape),
      'run.js': `import { plan } from 'trueup'; import stack from './s.js'; await plan(stack);`,
    });
    const { done } = start(app.dir, process.execPath, ['run.js'], { PW: SECRET });
    expectMasked(await done, 'Error: bad (secret)');
  });
});

describe('a mistyped command line', () => {
  const rows = [
    [`plan s.js --vars=pw=${SECRET}`, 'Did you mean --var?'],
    [`plan s.js -p${SECRET}`, "unknown option '-p…'"],
    [`pw=${SECRET} plan s.js`, 'unknown command'],
    [`plan pw=${SECRET}`, 'argument 1 is not a file'],
    [`watch s.js --var pw=two ${SECRET}`, 'argument 2 is not a file'],
    [`plan -f s.js --stack s pw=${SECRET}`, 'not both'],
    [`plan s.js --concurrency pw=${SECRET}`, 'whole number'],
    [`plan s.js --var-file pw=${SECRET}`, '--var-file takes a file'],
    [`explain s.js pw=${SECRET} -v`, 'matches no task'],
    [`plan s.js --var ${SECRET}==`, 'does not read'],
  ];
  for (const [args, words] of rows) {
    it(`is not repeated: ${args}`, async () => {
      const app = project({
        's.js': `import { Stack } from 'trueup'; export default new Stack('s');`,
      });
      expectMasked(await app.trueup(args), words);
    });
  }

  it('is not repeated when the value has quotes and line breaks', () => {
    const value = `a' is invalid.\n'${SECRET}`;
    for (const message of [
      `error: unknown option '--pw=${value}'\n`,
      `error: unknown command '${value}'\n`,
      `error: option '--format <format>' argument '${value}' is invalid. Allowed choices are text.\n`,
    ])
      expect(withoutValues(message, { options: [] } as unknown as Command)).not.to.include(SECRET);
  });
});
