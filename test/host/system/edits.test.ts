import {
  appendFileSync,
  closeSync,
  linkSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { TryAgainLater, type Context } from '../../../src/index.js';
import { localMachine } from '../../../tasks/host/system/local/local-machine.js';
import { scratch } from '../../support/scratch.js';
import { soon } from '../../support/watching.js';

describe('an edit of a file that others write too', () => {
  let path: string, notices: string[];
  beforeEach(() => {
    [path, notices] = [join(scratch(), 'f'), []];
    writeFileSync(path, 'a\n');
  });
  const ctx = {
    signal: new AbortController().signal,
    assertWritable() {},
    notice: (text: string) => notices.push(text),
  } as unknown as Context;
  const read = () => readFileSync(path, 'utf8');
  /** `meanwhile` runs after the file was read, and before it is written. */
  const edit = (text: string, meanwhile = () => {}) =>
    localMachine.writeFile(ctx, path, [Buffer.from(text)], {
      replace: true,
      basedOn: Buffer.from('a\n'),
      validate: async () => meanwhile(),
    });

  for (const [text, expected] of [
    ['b\n', 'b\ntheirs\n'],
    ['a\nb\n', 'a\ntheirs\nb\n'],
  ]) {
    it(`to ${JSON.stringify(text)} keeps a line that is appended meanwhile`, async () => {
      await edit(text, () => appendFileSync(path, 'theirs\n'));
      expect(read()).to.equal(expected);
    });

    it(`to ${JSON.stringify(text)} is tried again after any other change`, async () => {
      for (const theirs of ['changed\n', '', 'a\nhalf a li']) {
        const error = await edit(text, () => writeFileSync(path, theirs)).catch((thrown) => thrown);
        expect([error instanceof TryAgainLater, read()]).to.eql([true, theirs]);
      }
      writeFileSync(path, 'a\n');
      expect(await edit(text, () => rmSync(path)).catch((e) => e)).to.be.instanceOf(TryAgainLater);
    });
  }

  it('that only adds keeps the file that a writer holds open', async () => {
    const fd = openSync(path, 'a');
    await edit('a\nb\n');
    writeSync(fd, 'later\n');
    closeSync(fd);
    expect(read()).to.equal('a\nb\nlater\n');
  });

  it('leaves another name of the file as it was', async () => {
    linkSync(path, `${path}.backup`);
    await edit('a\nb\n');
    expect([read(), readFileSync(`${path}.backup`, 'utf8')]).to.eql(['a\nb\n', 'a\n']);
  });

  it('moves over what goes to the replaced file, and warns of a writer that keeps it open', async () => {
    const fd = openSync(path, 'a');
    const editing = edit('b\n');
    await soon('the rename', () => read() === 'b\n');
    writeSync(fd, 'late\n');
    await editing;
    closeSync(fd);
    expect(read()).to.equal('b\nlate\n');
    expect(notices.join()).to.include(`process ${process.pid} still writes`);
  });
});
