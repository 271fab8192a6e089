import { expect } from 'chai';
import { waitFor } from '../../src/index.js';
import { describeOnTerminal, startOnTerminal } from '../support/project.js';
import { appliedProject, type AppliedProject } from './applied-project.js';

describe('a command that asks first', () => {
  let app: AppliedProject;
  beforeEach(async () => (app = await appliedProject()));

  for (const args of ['destroy stack.js', 'forget stack.js /a', 'unlock stack.js']) {
    it(`takes no yes from a pipe: ${args}`, async () => {
      const { child, done } = app.launch(args);
      child.stdin.end('y\n');
      const { code, stderr } = await done;
      expect([code, app.files()]).to.eql([1, ['a', 'b']]);
      expect(stderr).to.include('Pass --yes');
    });
  }

  describeOnTerminal('on a terminal', () => {
    /** Runs a command up to its question. The result types an answer, and waits for the end. */
    async function ask(args: string, question: string) {
      const { child, output, done } = startOnTerminal(app.dir, args);
      const asked = () => output.stdout.includes('[y/N]') || child.exitCode !== null;
      await waitFor('the question', asked, { interval: 10, timeout: '30s' });
      const answer = (reply: string) => (child.stdin.write(reply), done);
      if (!output.stdout.includes(question)) {
        child.kill();
        expect.fail(`It did not ask ${question}:\n${output.stdout}`);
      }
      return answer;
    }

    for (const redirect of ['< answer', '2>&1 | cat']) {
      it(`needs --yes with ${redirect}`, async () => {
        app.write('answer', 'y\n');
        const { child, done } = startOnTerminal(app.dir, `destroy stack.js ${redirect}`);
        child.stdin.write('y\n');
        expect((await done).stdout).to.include('Pass --yes');
        expect(app.files()).to.eql(['a', 'b']);
      });
    }

    it('destroys only on y or yes, and not at the end of input', async () => {
      for (const reply of ['nay\r', 'yikes\r', '\x04']) {
        const answer = await ask('destroy stack.js', 'Destroy?');
        expect([(await answer(reply)).code, app.files()], reply).to.eql([1, ['a', 'b']]);
      }
      const answer = await ask('destroy stack.js', 'Destroy?');
      expect([(await answer('y\r')).code, app.files()]).to.eql([0, []]);
    });

    it('deletes no more than the plan that it showed', async () => {
      const answer = await ask('apply stack.js --prune --var files=a', 'Apply?');
      await app.trueup('apply stack.js --yes --var files=a,b,c');
      expect((await answer('y\r')).stdout).to.include('PLAN_STALE');
      expect(app.files()).to.include('c');
    });

    for (const rest of ['> plan.txt', '--json']) {
      it(`shows the plan beside the question with ${rest}`, async () => {
        const answer = await ask(`destroy stack.js ${rest}`, 'Destroy?');
        expect((await answer('n\r')).stdout).to.match(/2 to delete[^]*Destroy\?/);
      });
    }

    it('asks about a plan that has a notice and no change', async () => {
      const answer = await ask('apply stack.js --prune --target /a', 'Apply?');
      expect((await answer('n\r')).code).to.equal(1);
    });

    it('forgets nothing on a no', async () => {
      const answer = await ask('forget stack.js /a', 'Forget host.File//a?');
      expect((await answer('n\r')).code).to.equal(1);
      expect((await app.trueup('plan stack.js --destroy')).stdout).to.include('2 to delete');
    });

    it('leaves the lock on a no', async () => {
      const { child, output, done } = app.launch('watch stack.js --var files=a,b,c');
      try {
        await waitFor('the watch', () => output.stderr.includes('created'), { timeout: '30s' });
        const answer = await ask('unlock stack.js', 'Remove the lock');
        expect((await answer('n\r')).code).to.equal(1);
        expect((await app.trueup('apply stack.js --yes')).stderr).to.include('LOCKED');
      } finally {
        child.kill();
        await done;
      }
    });
  });
});
