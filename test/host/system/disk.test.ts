import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { localMachine } from '../../../tasks/host/system/local/local-machine.js';
import { failure } from '../../support/expect.js';
import { scratch, tree } from '../../support/scratch.js';

describe('replacing a file', () => {
  let dir: string, mayWrite: boolean;
  beforeEach(() => {
    [dir, mayWrite] = [scratch(), true];
    writeFileSync(join(dir, 'f'), 'old');
  });
  const ctx = {
    signal: new AbortController().signal,
    assertWritable() {
      if (!mayWrite) throw new TrueupError('CANCELLED', 'The run was cancelled.');
    },
  } as unknown as Context;
  /** `meanwhile` runs between the write of the temporary file and its rename. */
  const replace = (meanwhile: (tempPath: string) => unknown) =>
    localMachine.writeFile(ctx, join(dir, 'f'), [Buffer.from('new')], {
      replace: true,
      validate: async (path) => void meanwhile(path),
    });
  const read = () => readFileSync(join(dir, 'f'), 'utf8');

  it('leaves the old file if the run may no longer write when the new one is ready', async () => {
    await failure(
      replace(() => (mayWrite = false)),
      'CANCELLED',
    );
    expect([read(), tree(dir)]).to.deep.equal(['old', ['f']]);
  });

  it('never renames the temporary file of another process into place', async () => {
    const error = await replace((path) => (rmSync(path), writeFileSync(path, 'half'))).catch(
      (thrown) => thrown,
    );
    expect(error).to.be.instanceOf(TryAgainLater);
    expect(read()).to.equal('old');
  });
});
