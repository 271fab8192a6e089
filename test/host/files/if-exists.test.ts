import { chmodSync, existsSync, rmSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, loadPlan, output, plan, status } from '../../../src/index.js';
import { assertPlan, checkTask } from '../../../src/testing/index.js';
import { Command, Directory, File } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

describe('a path with ifExists', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const props = { mode: '0700', ifExists: true };
  const both = (options = {}) =>
    host.stack((s) => [
      s.add(Directory, '/d', props, options),
      s.add(File, '/d/f', props, options),
    ]);

  it('passes checkTask', async () => {
    host.put('/d/f');
    const drift = () => ['/d', '/d/f'].forEach((path) => chmodSync(host.at(path), 0o777));
    const one = {
      props: { mode: 'go-w', ifExists: true },
      changes: { mode: '0700' },
      exists: true,
      drift,
    };
    const uncovered = ['owner', 'group', 'anyKind', 'recursive'] as const;
    await checkTask(
      File,
      { name: '/d/f', ...one },
      { ...host.options, uncovered: [...uncovered, 'contents', 'validate'] },
    );
    await checkTask(
      Directory,
      { name: '/d', ...one },
      { ...host.options, uncovered: [...uncovered] },
    );
  });

  it('is no change and no error while it is missing, even below a file', async () => {
    for (const stack of [both(), both({ lifecycle: 'ExistsAndValidates' })]) {
      expect((await converge(stack)).steps).to.eql([]);
      expect((await status(stack)).objects.map(({ state }) => state)).to.eql(['ok', 'ok']);
    }
    expect(tree(host.root)).to.eql([]);
    host.put('/d');
    assertPlan(await plan(host.stack((s) => s.add(File, '/d/f', props))), {});
  });

  it("is changed once it exists, and does not become the stack's", async () => {
    await apply(both());
    host.put('/d/f');
    await converge(both());
    await destroy(both());
    expect([host.mode('/d'), host.mode('/d/f')]).to.eql(['700', '700']);
  });

  it('is not owned when it comes back after the one that the stack created', async () => {
    await apply(host.stack((s) => s.add(File, '/f', { contents: 'ours' })));
    rmSync(host.at('/f'));
    const optional = host.stack((s) => s.add(File, '/f', { contents: 'ours', ifExists: true }));
    await apply(optional);
    host.put('/f', 'ours');
    await destroy(optional);
    expect(host.read('/f')).to.equal('ours');
  });

  for (const ordered of [true, false]) {
    it(`is applied from a saved plan if an earlier task brings it, ${ordered ? 'with' : 'without'} after`, async () => {
      const stack = host.stack((s) => {
        const installer = Command.of('install', {
          shell: 'mkdir d && echo x > d/f',
          creates: '/d',
        });
        for (const [Type, path] of [
          [Directory, '/d'],
          [File, '/d/f'],
          [File, '/never'],
        ] as const)
          s.add(Type, path, props, ordered ? { after: installer } : {});
        s.add(installer);
      });
      const preview = await plan(stack);
      expect(preview.followUps.map(({ task }) => task)).to.include('host.File//d/f');
      await apply(loadPlan(stack, preview.serialize()));
      expect([host.mode('/d'), host.mode('/d/f'), existsSync(host.at('/never'))]).to.eql([
        '700',
        '700',
        false,
      ]);
      assertPlan(await plan(stack), {});
    });
  }

  it('is not created if it goes at the last moment', async () => {
    host.put('/f', 'old');
    const stack = host.stack((s) => s.add(File, '/f', { contents: 'new', ifExists: true }));
    await failure(
      apply(stack, { onEvent: ({ type }) => type === 'start' && rmSync(host.at('/f')) }),
      'NOT_FOUND',
    );
    expect(tree(host.root)).to.eql([]);
  });

  it('is not created for a path below it, and cannot depend on an output', async () => {
    await failure(
      plan(host.stack((s) => [s.add(Directory, '/d', props), s.add(File, '/d/e/f')])),
      'NOT_FOUND',
      'ifExists',
    );
    const late = host.stack((s) =>
      s.add(File, '/f', { ifExists: output(s.add(File, '/a'), 'mode').map(Boolean) }),
    );
    await failure(plan(late), 'INVALID_VALUE', 'cannot be outputs');
  });
});
