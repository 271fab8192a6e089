import { existsSync, rmSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, formatPlan, interpolate, plan, secret } from '../../../src/index.js';
import { Command, File, Line } from '../../../tasks/host/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

describe("a command's output", () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const taken = (props, file = {}) =>
    host.stack((s) =>
      s.add(File, '/out', { contents: s.add(Command, 'c', props).stdout, ...file }),
    );
  /** Prints something new in each run. */
  const COUNT = 'echo >> runs; echo "value-number-$(grep -c "" runs)"';
  const counting = { shell: COUNT, creates: '/runs' };

  it('is written by the run that makes it, kept through other changes, and never stored', async () => {
    await converge(taken(counting));
    const stack = taken(counting, { mode: 0o640 });
    await converge(stack);
    expect([host.read('/out'), host.mode('/out')]).to.eql(['value-number-1', '640']);
    expect((stack.inventory as any).text).not.to.include('value-number');
    await destroy(stack);
    expect(existsSync(host.at('/out'))).to.equal(false);
  });

  it('cannot restore a file that is lost, until the command runs again', async () => {
    await apply(taken(counting));
    rmSync(host.at('/out'));
    await failure(plan(taken(counting)), 'OUTPUT_MISSING', 'stdout of host.Command/c');
    rmSync(host.at('/runs'));
    await converge(taken(counting));
    expect(host.read('/out')).to.equal('value-number-1');
  });

  it('is written again after a refresh, as the plan shows', async () => {
    const stack = (contents) =>
      host.stack((s) => {
        const refreshOn = s.add(File, '/trigger', { contents });
        const { stdout } = s.add(Command, 'c', { shell: COUNT, refreshOnly: true }, { refreshOn });
        s.add(File, '/out', { contents: interpolate`${stdout}\n` });
      });
    await converge(stack('a'));
    expect(actions(await plan(stack('b')))).to.include('update host.File//out');
    await converge(stack('b'));
    expect(host.read('/out')).to.equal('value-number-2\n');
  });

  it('feeds another command, which is not run without it', async () => {
    const stack = (contents) =>
      host.stack((s) => {
        const { stdout } = s.add(Command, 'c', counting);
        const next = { shell: 'echo "$A $(cat)" > out', unless: ['test', '-e', 'out'] };
        const refreshOn = s.add(File, '/trigger', { contents });
        s.add(Command, 'next', { ...next, stdin: stdout, env: { A: stdout! } }, { refreshOn });
      });
    await converge(stack('a'));
    expect(host.read('/out')).to.equal('value-number-1 value-number-1\n');
    await failure(plan(stack('b')), 'OUTPUT_MISSING', 'stdout of host.Command/c');
  });

  it('cannot feed a command that every plan runs', () =>
    failure(
      plan(
        host.stack((s) => {
          const { stdout: stdin } = s.add(Command, 'c', counting);
          s.add(Command, 'r', { argv: ['cat'], stdin, readOnly: true });
        }),
      ),
      'INVALID_VALUE',
      'stdin is read in every run',
    ));

  for (const [printed, value] of [
    [' a\\n\\nb \\n\\n', ' a\n\nb '],
    ['a\\r\\n', 'a'],
    ['', ''],
  ]) {
    it(`loses only the final newlines of "${printed}"`, async () => {
      await apply(taken({ argv: ['printf', printed], readOnly: true }));
      expect(host.read('/out')).to.equal(value);
    });
  }

  for (const [shell, fault] of [
    ['head -c 1048577 /dev/zero', 'more than 1 MiB'],
    ["printf '\\377'", 'not UTF-8'],
  ]) {
    it(`has no value if it is ${fault}`, async () => {
      const props = { shell: `${shell}; touch done`, creates: '/done' };
      expect(messages(await apply(host.stack((s) => s.add(Command, 'c', props))))).to.include(
        fault,
      );
      rmSync(host.at('/done'));
      await failure(apply(taken(props)), 'OUTPUT_MISSING');
      await failure(plan(taken({ shell, readOnly: true })), 'TASK_FAILED', fault);
      expect(existsSync(host.at('/out'))).to.equal(false);
    });
  }

  const secrecy = {
    secretOutput: { secretOutput: true },
    'a secret stdin': { stdin: secret('unrelated') },
    'a secret in env': { env: { A: secret('unrelated') } },
  };
  for (const [cause, props] of Object.entries(secrecy)) {
    it(`is a secret with ${cause}`, async () => {
      host.put('/source', 'the-hidden-value');
      const events: unknown[] = [];
      const onEvent = (event) => events.push(event);
      const reading = taken({ argv: ['cat', 'source'], readOnly: true, ...props });
      const reviewed = await plan(reading, { onEvent });
      const writing = taken({ shell: 'tee done < source', creates: '/done', ...props });
      const result = await apply(writing, { onEvent });
      expect([host.read('/out'), host.mode('/out')]).to.eql(['the-hidden-value', '600']);
      const failing = taken({ shell: 'cat source; exit 1', readOnly: true, ...props });
      const { message } = await failure(plan(failing), 'TASK_FAILED');
      const shown = [formatPlan(reviewed), reviewed, result, events, message];
      expect(JSON.stringify(shown)).not.to.include('hidden');
    });
  }

  describe('with readOnly', () => {
    const reading = { argv: ['cat', 'source'], readOnly: true };

    it('is known in every plan, and is no change itself', async () => {
      for (const [text, action] of [
        ['first', 'create'],
        ['second', 'update'],
      ]) {
        host.put('/source', text);
        const reviewed = await plan(taken(reading));
        expect(actions(reviewed)).to.eql([`${action} host.File//out`]);
        expect(formatPlan(reviewed)).to.include(text);
        await converge(taken(reading));
        expect(host.read('/out')).to.equal(text);
      }
    });

    it('is unknown until what it comes after is written', async () => {
      const stack = host.stack((s) => {
        const after = s.add(File, '/source', { contents: 'text' });
        const { stdout } = s.add(Command, 'c', reading, { after });
        s.add(File, '/out', { contents: stdout });
      });
      const reviewed = await plan(stack);
      expect(actions(reviewed)).to.eql(['create host.File//out', 'create host.File//source']);
      expect(reviewed.followUps.map(({ task }) => task)).not.to.include('host.Command/c');
      await converge(stack);
      expect(host.read('/out')).to.equal('text');
      await destroy(stack);
      expect(tree(host.root)).to.eql([]);
    });

    it('may name an object, as the output of one that writes may not', async () => {
      const line = (props) =>
        host.stack((s) =>
          s.add(Line, 'l', { path: '/out', line: s.add(Command, 'c', props).stdout }),
        );
      host.put('/out');
      host.put('/source', 'text');
      await failure(plan(line(counting)), 'INVALID_VALUE', 'line names the object');
      await converge(line(reading));
      expect(host.read('/out')).to.equal('text\n');
    });

    it('fails the plan if the command fails, or has a guard', async () => {
      await failure(plan(taken(reading)), 'TASK_FAILED', 'cat exited with 1');
      await failure(plan(taken({ ...reading, creates: '/x' })), 'INVALID_VALUE', 'With readOnly');
    });
  });
});
