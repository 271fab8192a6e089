import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { apply, destroy, formatPlan, loadPlan, plan, type Stack } from '../../../src/index.js';
import { Directory, File, Line, Symlink } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

describe('an absent path with anyKind', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const sh = (script: string) => execFileSync('sh', ['-ec', script], { cwd: host.root });
  const ALL = { anyKind: true, recursive: true };
  const absent = (
    props: object,
    {
      Type = Directory as typeof File | typeof Directory,
      path = '/x',
      more = (_: Stack): unknown => undefined,
    } = {},
  ) => host.stack((s) => [s.add(Type as typeof Directory, path, props, { absent: true }), more(s)]);
  const hintOf = (run: Promise<unknown>) =>
    run.then(
      () => '',
      ({ code, hint }) => `${code} ${hint}`,
    );

  for (const Type of [File, Directory]) {
    it(`removes any kind of thing as a ${Type.name}, and never what a link leads to`, async () => {
      sh('mkdir kept empty tree tree/sub; touch kept/f file tree/sub/f; mkfifo pipe');
      sh('ln -s kept link; ln -s no dangling; ln -s ../kept tree/out');
      await converge(
        host.stack((s) => {
          for (const path of [
            '/empty',
            '/file',
            '/pipe',
            '/link',
            '/dangling',
            '/missing',
            '/kept/f/below',
          ])
            s.add(Type as typeof File, path, { anyKind: true }, { absent: true });
          s.add(Type as typeof File, '/tree', ALL, { absent: true });
        }),
      );
      expect(tree(host.root)).to.eql(['kept', 'kept/f']);
    });
  }

  it('takes each setting to go further, and a refusal names the one that is missing', async () => {
    host.put('/x/f');
    expect(await hintOf(plan(absent({}, { Type: File })))).to.match(/^OCCUPIED .*anyKind: true/);
    for (const props of [{}, { recursive: true }])
      expect(await hintOf(plan(absent(props)))).to.match(
        /^DELETE_REFUSED .*anyKind: true and recursive: true/,
      );
    expect(await hintOf(plan(absent({ anyKind: true })))).to.match(
      /^DELETE_REFUSED .*add recursive: true/,
    );
  });

  it('means nothing without absent, so a destroy leaves foreign files', async () => {
    const present = host.stack((s) => s.add(Directory, '/x', ALL));
    await apply(present);
    host.put('/x/theirs');
    await destroy(present);
    expect(tree(host.root)).to.eql(['x', 'x/theirs']);
    await failure(plan(host.stack((s) => s.add(File, '/x', ALL))), 'OCCUPIED');
  });

  for (const count of [2, 80]) {
    it(`shows what a directory of ${count} files holds, and a saved plan removes no more than that`, async () => {
      sh(`mkdir -p x/sub; cd x/sub; touch $(seq ${count})`);
      const preview = await plan(absent(ALL));
      expect(formatPlan(preview)).to.match(/files\["sub\/1"\] +"regular file"/);
      expect(formatPlan(preview).includes('31 more')).to.equal(count === 80);
      host.put('/x/sub/new');
      await failure(apply(loadPlan(absent(ALL), preview.serialize())), 'PLAN_STALE');
      sh('rm x/sub/new');
      await apply(loadPlan(absent(ALL), preview.serialize()));
      expect(tree(host.root)).to.eql([]);
    });
  }

  const NEEDS: Record<string, (s: Stack) => unknown> = {
    'a file under another name': (s) => s.add(File, '/alias/f'),
    'a file that is yet to be made': (s) => s.add(File, '/alias/new'),
    'the target of a link': (s) => s.add(Symlink, '/l', { target: 'alias/f' }),
    'the file of a line': (s) => s.add(Line, 'l', { path: '/alias/f', line: 'a' }),
  };
  for (const [title, more] of Object.entries(NEEDS)) {
    it(`is refused if the stack declares ${title} in it`, async () => {
      sh('mkdir x; touch x/f; ln -s x alias');
      await failure(plan(absent(ALL, { more })), 'DELETE_REFUSED');
    });
  }

  it('is refused for a path of a task that the run leaves out', async () => {
    sh('mkdir x; touch x/f; ln -s x alias');
    const stack = absent(ALL, { more: (s) => s.add(File, '/alias/f') });
    await failure(
      plan(stack, { target: ['host.Directory//x'] }),
      'DELETE_REFUSED',
      '/alias/f is declared',
    );
  });

  it("takes the stack's former files only by a prune, and never a protected one", async () => {
    const file = (protect: boolean) =>
      host.stack((s) => s.add(File, '/x/f', { contents: 'a' }, { protect }));
    await apply(file(true));
    sh('cd x; touch $(seq 80)');
    await failure(plan(absent(ALL)), 'PROTECTED');
    await apply(file(false));
    await failure(plan(absent(ALL)), 'DELETE_REFUSED', 'prune');
    await apply(await plan(absent(ALL), { prune: true }));
    expect(tree(host.root)).to.eql([]);
  });

  it('never removes the root or a system directory, by any name', async () => {
    sh('mkdir -p etc usr/bin; touch etc/f usr/bin/sh; ln -s usr/bin bin; ln -s / top');
    for (const path of ['/', '/etc', '/etc/', '/bin', '/usr/bin', '/top/etc'])
      await failure(plan(absent(ALL, { path })), 'DELETE_REFUSED', 'system directory');
  });
});
