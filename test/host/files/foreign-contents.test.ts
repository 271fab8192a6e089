import { appendFileSync, existsSync, rmSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan, type Stack } from '../../../src/index.js';
import { Directory, File, Line, Symlink } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';

describe('a file that the stack created', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const stack = (declare = (_: Stack): unknown => undefined) =>
    host.stack((s) => [s.add(Directory, '/other'), declare(s)]);
  const file = (props = {}, options = {}) => stack((s) => s.add(File, '/f', props, options));
  const fill = () => host.put('/f', 'their data');
  const seed = () => file({ contents: 'seed' }, { ignore: ['contents'] });

  /** Each returns the stack as it is last declared. */
  const KEPT: Record<string, () => Promise<Stack>> = {
    'was made empty and has been filled': async () => (
      await apply(file({ mode: '0640' })),
      fill(),
      file({ mode: '0640' })
    ),
    'has been changed since its contents were dropped': async () => {
      for (const one of [file({ contents: 'ours' }), file()]) await apply(one);
      return (fill(), file());
    },
    'was only given its first contents': async () => (await apply(seed()), fill(), seed()),
    'was filled, and then failed to get declared contents': async () => {
      await apply(file());
      fill();
      const refused = file({ contents: 'ours', validate: ['false', '{}'] });
      for (let tries = 0; tries < 2; tries++) await failure(apply(refused), 'VALIDATION_FAILED');
      return refused;
    },
  };
  for (const [title, prepare] of Object.entries(KEPT)) {
    it(`survives a destroy and a prune if it ${title}`, async () => {
      const declared = await prepare();
      for (const [one, options] of [
        [declared, { destroy: true }],
        [stack(), { prune: true }],
      ] as const) {
        const preview = await plan(one, options);
        expect(preview.undeclared).to.eql([
          { task: 'host.File//f', reason: 'it holds contents that this stack does not manage' },
        ]);
        await apply(preview);
        expect(host.read('/f')).to.equal('their data');
      }
    });
  }

  const DELETED: Record<string, () => Promise<unknown>> = {
    'is still empty': async () => (await apply(file()), apply(stack(), { prune: true })),
    'had its contents declared': async () => (
      await apply(file({ contents: 'ours' })),
      apply(stack(), { prune: true })
    ),
    'keeps its declared contents after a failed change': async () => {
      await apply(file({ contents: 'ours' }));
      await failure(
        apply(file({ contents: 'next', validate: ['false', '{}'] })),
        'VALIDATION_FAILED',
      );
      await apply(stack(), { prune: true });
    },
    'still holds the first contents that it is declared with': async () => (
      await apply(seed()),
      destroy(seed())
    ),
    'is filled, and declared absent': async () => (
      await apply(file()),
      fill(),
      apply(file({}, { absent: true }))
    ),
    'was there before, and is adopted': async () => (
      fill(),
      await apply(file({}, { adopt: true })),
      destroy(file())
    ),
  };
  for (const [title, run] of Object.entries(DELETED)) {
    it(`is deleted if it ${title}`, async () => {
      await run();
      expect(existsSync(host.at('/f'))).to.equal(false);
    });
  }

  it('goes with its lines, unless it has a foreign one too', async () => {
    const lines = stack((s) => {
      s.add(File, '/f', { mode: '0640' });
      s.add(Line, 'a', { path: '/f', line: 'a #1' });
      s.add(Line, 'b', { path: '/f', line: 'b=2', match: '^b=' });
      s.add(Line, 'c', { path: '/f', block: 'c\nd\n' });
    });
    await apply(lines);
    await destroy(lines);
    expect(existsSync(host.at('/f'))).to.equal(false);
    await apply(lines);
    appendFileSync(host.at('/f'), 'theirs\n');
    const preview = await plan(lines, { destroy: true });
    expect(actions(preview)).not.to.include('delete host.File//f');
    await apply(preview);
    expect(host.read('/f')).to.equal('theirs\n');
  });

  it('stays if it is filled after the plan, and does not give way to another kind of thing', async () => {
    await apply(file());
    await destroy(file(), { onEvent: ({ type }) => type === 'plan' && fill() });
    await failure(
      apply(
        stack((s) => s.add(Symlink, '/f', { target: 'x' })),
        { prune: true },
      ),
      'OCCUPIED',
      'contents',
    );
    expect(host.read('/f')).to.equal('their data');
    rmSync(host.at('/f'));
    expect((await apply(stack(), { prune: true })).undeclared).to.eql([]);
  });
});
