import { expect } from 'chai';
import { apply, defineTask, formatError, Stack, Task } from '../../src/index.js';
import { MemoryInventory } from '../../src/testing/index.js';
import { failure } from '../support/expect.js';

class Failing extends Task {
  async find() {
    return undefined;
  }
  async apply() {
    throw new Error(
      this.name === 'z'
        ? 'The disk is full.'
        : `Cannot write "${this.name}": the token has expired.`,
    );
  }
}
defineTask(Failing, 'report.Failing', {});

describe('one cause that fails many tasks', () => {
  const names = Array.from({ length: 30 }, (_, i) => `t${i}`);
  const logged: string[] = [];
  let error;
  before(async () => {
    const stack = new Stack('test', { inventory: new MemoryInventory() });
    for (const name of [...names, 'z']) stack.add(Failing, name, {});
    const logger = { debug() {}, info() {}, warn() {}, error: (line: string) => logged.push(line) };
    error = await failure(apply(stack, { logger }), 'TASK_FAILED');
  });

  it('is shown once with its tasks, and hides no other cause', () => {
    const text = formatError(error);
    expect(text.match(/expired/g)).to.have.length(1);
    expect(text).to.include('TASK_FAILED  30 tasks').and.include('The disk is full.');
    for (const name of names) expect(text).to.include(`report.Failing/${name} (`);
  });

  it('is logged once, and the other tasks refer to that line', () => {
    expect(logged.filter((line) => line.includes('expired'))).to.have.length(1);
    expect(logged.filter((line) => /failed as report.Failing\/t\d+ did/.test(line))).to.have.length(
      29,
    );
    expect(logged).to.include('report.Failing/z failed: The disk is full.');
  });

  it('leaves each failure in the error', () => {
    expect(error.errors).to.have.length(31);
  });
});

describe("an error that is not trueup's", () => {
  it('is shown under its own class and code, as text', () => {
    class DatabaseError extends Error {
      code = '28P01';
    }
    expect(formatError(new DatabaseError('Wrong password.\nTry \x1b[2Jagain.'))).to.match(
      /^DatabaseError 28P01\n {2}Wrong password\.\n {2}Try \S+\[2Jagain\.$/,
    );
    expect(formatError(new DatabaseError('\x1b[2J'))).not.to.include('\x1b');
    expect(formatError('just text')).to.equal('Error\n  just text');
  });
});
