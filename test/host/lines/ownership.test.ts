import { expect } from 'chai';
import { apply, destroy } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { fileWith, SSHD, text } from './support.js';

const plain = { line: 'Port 22' };
const matched = (line = 'Port 22', match = '^#?Port ') => ({ line, match });

describe('the lines that a prune removes', () => {
  for (const edited of [matched('Port 23'), matched('Port 22', '^Port')]) {
    it(`include, in a destroy, one whose task is now ${JSON.stringify(edited)} but was not applied`, async () => {
      const file = fileWith('/f', text('x'));
      await file.converge(matched());
      await destroy(file.stack(edited));
      expect(file.read()).to.equal(text('x'));
    });
  }

  const changes: [string, object, object][] = [
    ['gains a match', plain, matched()],
    ['gains a match and another text', plain, matched('Port 23')],
    [
      'gains a match and a name',
      plain,
      { ...matched(), name: 'n', options: { renamedFrom: 'l0' } },
    ],
    ['changes its match', matched(), matched('Port 23', '^Port')],
    ['loses its match', matched(), plain],
    ['gains a section', plain, { ...plain, section: '[a]' }],
    ['moves', { ...plain, after: '^x' }, { ...plain, before: '^\\[' }],
    ['gains a validator', plain, { ...plain, validate: ['test', '-f', '{}'] }],
  ];
  for (const [title, before, after] of changes) {
    it(`include a line that ${title}, but only once it is dropped`, async () => {
      const file = fileWith('/f', text('[a]|x'));
      await file.converge(before);
      expect(await file.converge(after)).to.include(after['line']);
      expect((await file.plan(after)).undeclared).to.deep.equal([]);
      expect(await file.converge()).to.equal(text('[a]|x'));
    });
  }

  it('never include a protected line that has gained a match', async () => {
    const file = fileWith('/f', '');
    await file.converge({ ...plain, options: { protect: true } });
    await file.converge(matched('Port 23'));
    await failure(file.plan(), 'PROTECTED');
  });

  // prettier-ignore
  const foreign: [string, string, object[][], string][] = [
    ['was there before', 'Port 22', [[plain], [matched()]], 'Port 22'],
    ['the stack replaced', '#Port 1', [[matched()]], 'Port 22'],
    ['a new match finds', 'Other 1', [[plain], [matched('Other 2', '^Other')]], 'Other 2'],
    ['a new section has',
      '[a]|[b]|Port 22', [[{ ...plain, section: '[a]' }], [{ ...plain, section: '[b]' }]], '[a]|[b]|Port 22'],
  ];
  for (const [title, before, steps, after] of foreign) {
    it(`never include a line that ${title}`, async () => {
      const file = fileWith('/f', text(before));
      for (const step of steps) await file.converge(...step);
      expect(await file.converge()).to.equal(text(after));
    });
  }

  it('include a replaced line that was adopted', async () => {
    const file = fileWith('/f', text('#Port 1|x'));
    await file.converge({ ...matched(), options: { adopt: true } });
    expect(await file.converge()).to.equal(text('x'));
  });

  for (const [task, theirs] of [
    [plain, 'Port 22'],
    [matched(), 'Port 22'],
    [matched(), 'Port 9'],
  ] as const) {
    it(`never include ${theirs} that was added beside ${Object.values(task).join(' by ')}`, async () => {
      const file = fileWith('/f', '');
      await file.converge(task);
      file.put(text(`${theirs}|Port 22`));
      const { undeclared } = await apply(file.stack(), { prune: true });
      expect(undeclared[0].reason).to.include('line 1, 2 of /f, and nothing tells');
      await destroy(file.stack(task));
      expect(file.read()).to.equal(text(`${theirs}|Port 22`));
    });
  }

  it('never include a copy that is added during the run', async () => {
    const file = fileWith('/f', '');
    await file.converge(plain);
    const onEvent = ({ type }) => void (type === 'start' && file.put(text('Port 22|Port 22')));
    await apply(file.stack(), { prune: true, onEvent });
    expect(file.read()).to.equal(text('Port 22|Port 22'));
  });

  it('never include a line that turned up just before it was to be written', async () => {
    const file = fileWith('/f', '');
    const machine = file.host.options.connections[0]['machine'];
    const { readFile } = machine;
    // The plan reads, then the engine once more, and then the write.
    let reads = 0;
    machine.readFile = (path) => {
      if (path.endsWith('/f') && ++reads === 3) file.put(text('Port 9'));
      return readFile.call(machine, path);
    };
    const run = apply(file.stack(matched())).finally(() => (machine.readFile = readFile));
    await failure(run, 'OCCUPIED', 'line 1 of /f');
    expect(await file.converge()).to.equal(text('Port 9'));
  });

  it('include its own line beside a copy in another section', async () => {
    const file = fileWith(SSHD, text('Match User x|Port 22'));
    const inBlock = { ...plain, name: 'y', section: 'Match User y' };
    await file.converge(plain, inBlock);
    expect(await file.converge(inBlock)).to.equal(
      text('Match User x|Port 22||Match User y|Port 22'),
    );
  });

  it('include a header only along with the settings below it', async () => {
    const file = fileWith(SSHD, '');
    await file.converge({ line: 'Match User x' }, { line: '  A 1', match: 'A' }, { block: '  B' });
    const ours = file.read();
    file.put(`${ours}  ForceCommand theirs\n`);
    expect(await file.converge()).to.equal(text('Match User x|  ForceCommand theirs'));
    file.put(text('Match User x'));
    await file.converge({ line: '  A 1', match: 'A', section: 'Match User x' });
    expect(await file.converge()).to.equal('');
  });

  it('are not all that absent removes: that takes every copy', async () => {
    const file = fileWith('/f', text('Port 22|x|Port 22'));
    expect(await file.converge({ ...plain, options: { absent: true } })).to.equal(text('x'));
  });
});
