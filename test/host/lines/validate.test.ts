import { readdirSync } from 'node:fs';
import { expect } from 'chai';
import { apply, secret, Stack } from '../../../src/index.js';
import { File, Line } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { fileWith, text } from './support.js';

/** It runs in the root, logs each text there, and refuses and quotes a file with the word bad. */
const validate = ['sh', '-c', 'echo $(cat "$0") >> log; ! grep -A9 -B9 bad "$0"', '{}'];
const checked = (line: string) => ({ name: line, line, validate });

describe('lines with validate', () => {
  it('are judged once, with all the edits of the write', async () => {
    const file = fileWith('/etc/f', text('0'));
    await file.converge(checked('1'), { line: '2' }, checked('3'));
    expect(file.host.read('/log')).to.equal('0 1 2 3\n');
  });

  it('leave the file as it was, and name the line that is refused', async () => {
    const file = fileWith('/etc/f', text('0'));
    const tasks = [checked('1'), checked('2'), { name: 'culprit', line: 'bad' }, checked('4')];
    const { result } = await apply(file.stack(...tasks)).catch((error) => error);
    const errors = result.steps.map(({ task, error }) => [task, error.code, error.message]);
    expect(errors).to.have.lengthOf(4);
    for (const [task, code, message] of errors) {
      expect(code).to.equal('VALIDATION_FAILED');
      expect(message).to.match(
        task.endsWith('culprit')
          ? /not valid with this edit[^]*bad/
          : /along with host.Line\/culprit/,
      );
    }
    expect([file.read(), readdirSync(file.host.at('/etc'))]).to.deep.equal(['0\n', ['f']]);
    expect(await file.converge(checked('1'))).to.equal(text('0|1'));
  });

  it('say so if the file is refused without them, and may mend it', async () => {
    const file = fileWith('/etc/f', text('k=bad'));
    await failure(apply(file.stack(checked('1'))), 'VALIDATION_FAILED', 'as it is');
    expect(await file.converge({ ...checked('k=good'), match: '^k=' })).to.equal(text('k=good'));
  });

  it('make no file that is refused', async () => {
    const file = fileWith('/etc/f');
    await failure(apply(file.stack(checked('bad'))), 'VALIDATION_FAILED', 'with this edit');
    expect(readdirSync(file.host.at('/etc'))).to.deep.equal([]);
  });

  it('are judged when they go absent', async () => {
    const file = fileWith('/etc/f', text('needed'));
    const task = { line: 'needed', validate: ['grep', 'needed', '{}'], options: { absent: true } };
    await failure(apply(file.stack(task)), 'VALIDATION_FAILED', 'with this edit');
    expect(file.read()).to.equal(text('needed'));
  });

  it("withhold the output if the file has another task's secret", async () => {
    const file = fileWith('/etc/f');
    const block = { block: secret('PW=hunter2') };
    await file.converge(block);
    await failure(apply(file.stack(block, checked('bad'))), 'VALIDATION_FAILED', 'withheld');
  });

  for (const name of ['test', 'other']) {
    for (const [what, declare] of Object.entries({
      block: (s) => s.add(Line, 'pw', { path: '/f', block: secret('PW=hunter2') }),
      file: (s) => s.add(File, '/f', { contents: secret('PW=hunter2\n'), mode: '0644' }),
    })) {
      it(`withhold the output if the stack ${name} has recorded a secret ${what} there`, async () => {
        const file = fileWith('/f');
        const stack = file.stack(checked('bad'));
        const earlier = new Stack(name, { ...file.host.options, inventory: file.host.inventory });
        declare(earlier);
        await apply(earlier);
        const error = await failure(apply(stack), 'VALIDATION_FAILED', 'withheld');
        expect(error.message).not.to.include('hunter2');
      });
    }
  }

  it('refuse in the plan a command that would not see the file', () =>
    failure(fileWith('/f').plan({ line: 'x', validate: ['true'] }), 'INVALID_VALUE', '{}'));
});
