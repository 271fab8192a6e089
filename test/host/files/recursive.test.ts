import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, linkSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, loadPlan, output, plan, secret, type Stack } from '../../../src/index.js';
import { assertPlan, checkTask } from '../../../src/testing/index.js';
import {
  Archive,
  Certificate,
  Directory,
  File,
  Keypair,
  Line,
  Symlink,
  Tree,
} from '../../../tasks/host/index.js';
import { localMachine } from '../../../tasks/host/system/local/local-machine.js';
import { failure } from '../../support/expect.js';
import { asRoot, converge, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';

describe('a recursive directory', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const sh = (script: string, cwd = host.root) =>
    execFileSync('sh', ['-ec', script], { cwd }).toString();
  const stack = (props: object, more = (_: Stack): unknown => undefined, options = {}) =>
    host.stack((s) => [s.add(Directory, '/d', { recursive: true, ...props }, options), more(s)]);
  const rights = (path: string) => `${host.stat(path).uid} ${host.mode(path)}`;
  const shown = async (one: Stack) =>
    (await plan(one)).steps[0].changes.map(
      ({ path, actual, expected }) => `${path}: ${actual} > ${expected}`,
    );

  const FIXTURE = `
    mkdir -p d/shared/deep outside; touch d/plain d/tool d/shared/deep/f outside/f; mkfifo d/pipe
    ln -s ../outside d/to-dir; ln -s ../outside/f d/to-file; ln -s nowhere d/dangling; ln d/tool d/shared/twin
    chmod 666 d/plain outside/f; chmod 6775 d/tool; chmod 2777 d d/shared`;
  const LISTING = "find . -mindepth 1 -printf '%p %U %G %m\\n' | sort";
  const RULES: [props: object, script: string][] = [
    [{ mode: 'go-w' }, 'chmod -R go-w d'],
    [{ mode: '0750' }, 'chmod -R 0750 d'],
    [{ group: 8 }, 'chgrp -R 8 d'],
    [{ owner: 7, group: 8, mode: 'u=rwX,g=rX,o=' }, 'chown -R 7:8 d; chmod -R u=rwX,g=rX,o= d'],
  ];
  for (const [props, script] of RULES) {
    asRoot(`is left as by ${script}`, async () => {
      sh(FIXTURE);
      await converge(stack(props));
      expect(sh(LISTING)).to.equal(sh(`${FIXTURE}; ${script}; ${LISTING}`, scratch()));
    });
  }

  asRoot('passes checkTask', async () => {
    sh(FIXTURE);
    const props = { owner: 1, group: 1, mode: 'go-w', recursive: true };
    const drift = () => chmodSync(host.at('/d/shared/deep/f'), 0o666);
    const one = {
      name: '/d',
      props,
      changes: { owner: 2, group: 2, mode: 'o=' },
      drift,
      exists: true,
    };
    await checkTask(Directory, one, { ...host.options, uncovered: ['ifExists', 'anyKind'] });
  });

  asRoot('lists what differs, and leaves what is ignored', async () => {
    sh('mkdir d; touch d/ok d/su; chown 7 d d/ok; chmod 644 d/ok; chmod 4775 d/su; chmod 755 d');
    const props = { owner: 7, mode: 'go-w' };
    expect(await shown(stack(props))).to.eql(['files.su: owner 0, mode 4775 > owner 7, mode 0755']);
    await converge(stack(props, undefined, { ignore: ['owner'] }));
    expect(rights('/d/su')).to.equal('0 4755');
  });

  it('counts the rest of a large tree, and binds a saved plan to that too', async () => {
    sh('mkdir d; cd d; touch $(seq 100 299); chmod 666 *; chmod 755 . 299');
    const large = stack({ mode: 'go-w' });
    const lines = await shown(large);
    expect(lines).to.have.length(51);
    expect(lines.join()).to.include('149 more');
    const saved = (await plan(large)).serialize();
    sh('chmod 644 d/298; chmod 666 d/299');
    await failure(apply(loadPlan(large, saved)), 'PLAN_STALE');
    await converge(large);
  });

  asRoot('leaves a file that has a hard link elsewhere, and says so', async () => {
    sh('mkdir d; touch shadow; chmod 600 shadow');
    linkSync(host.at('/shadow'), host.at('/d/planted'));
    const wide = stack({ owner: 7, mode: 'a+r' });
    expect((await plan(wide)).notices[0].message).to.include('hard links elsewhere: planted');
    await converge(wide);
    expect(rights('/shadow')).to.equal('0 600');
  });

  asRoot('is not led out by a directory that becomes a link after it was listed', async () => {
    sh('mkdir -p d/sub etc; touch d/sub/shadow etc/shadow; chmod 600 etc/shadow');
    const { setAttributes } = localMachine;
    localMachine.setAttributes = (ctx, path, ...rest) => {
      if (path.endsWith('/shadow') && host.stat('/d/sub').isDirectory()) {
        renameSync(host.at('/d/sub'), host.at('/d/moved'));
        symlinkSync('../etc', host.at('/d/sub'));
      }
      return setAttributes(ctx, path, ...rest);
    };
    await apply(stack({ owner: 7 })).finally(() => (localMachine.setAttributes = setAttributes));
    expect([rights('/etc/shadow'), host.stat('/d/moved/shadow').uid]).to.eql(['0 600', 7]);
  });

  asRoot(
    'leaves the paths of other tasks, by any name, and prepares the directories on their way',
    async () => {
      sh('mkdir -p d/own d/plain; touch d/su d/own/f d/plain/f; ln -s d alias');
      const all = stack({ owner: 7, mode: 'go=' }, (s) => {
        s.add(File, '/alias/su', { owner: 0, mode: '4755' });
        s.add(File, '/d/new/deep/f', { mode: '0644' });
        s.add(File, '/d/never/f', { ifExists: true });
        s.add(Directory, '/d/own', { owner: 8, recursive: true });
        s.add(Directory, '/d/plain', { owner: 9 });
        s.add(File, '/d/conf/f');
      });
      await converge(all);
      expect(['/d/su', '/d/new/deep', '/d/new/deep/f'].map(rights)).to.eql([
        '0 4755',
        '7 700',
        '7 644',
      ]);
      const owners = ['/d/own/f', '/d/plain', '/d/plain/f', '/d/conf'].map(
        (path) => host.stat(path).uid,
      );
      expect(owners).to.eql([8, 9, 7, 7]);
      expect(tree(host.root)).not.to.include('d/never');
    },
  );

  asRoot('leaves another task only what that declares', async () => {
    sh('mkdir -p d/sub; cd d; touch file moded lines; chmod 666 *; chmod 777 sub');
    await converge(
      stack({ owner: 7, mode: 'go-w' }, (s) => [
        s.add(File, '/d/file', { contents: 'x', owner: 8 }),
        s.add(File, '/d/moded', { mode: '0666' }),
        s.add(Directory, '/d/sub'),
        s.add(Line, 'l', { path: '/d/lines', line: 'x' }),
      ]),
    );
    const paths = ['/d/file', '/d/moded', '/d/sub', '/d/lines'];
    expect(paths.map(rights)).to.eql(['8 644', '7 666', '7 755', '7 644']);
  });

  asRoot(
    'reaches what other tasks create, but opens no secret and hands on no set-ID',
    async () => {
      await converge(
        stack({ owner: 7, mode: 'a+rwX' }, (s) => {
          s.add(File, '/d/file');
          s.add(File, '/d/secret', { contents: secret('hunter2') });
          s.add(File, '/d/su', { mode: '4755' });
          s.add(Symlink, '/d/link', { target: 'file' });
          s.add(Certificate, '/d/crt', { key: s.add(Keypair, '/d/key'), commonName: 'c' });
        }),
      );
      const paths = ['/d/file', '/d/secret', '/d/su', '/d/link', '/d/key', '/d/crt'];
      expect(paths.map(rights)).to.eql(['7 666', '7 600', '0 4755', '7 777', '7 600', '7 666']);
    },
  );

  asRoot(
    'leaves the members of an archive in it, and is destroyed with all that the stack made',
    async () => {
      const dir = scratch();
      sh('mkdir bin; touch bin/m; chmod 755 bin bin/m; tar -czf a.tgz bin', dir);
      const archive = {
        source: `${dir}/a.tgz`,
        sha256: createHash('sha256')
          .update(readFileSync(`${dir}/a.tgz`))
          .digest('hex'),
      };
      const all = stack({ owner: 7, mode: 'go=' }, (s) =>
        ['/d', '/d/apps/one'].map((path) => s.add(Archive, path, archive)),
      );
      await converge(all);
      expect(['/d/bin/m', '/d/apps', '/d/apps/one/bin/m'].map(rights)).to.eql([
        '0 755',
        '7 700',
        '0 755',
      ]);
      await destroy(all);
      expect(tree(host.root)).to.eql([]);
    },
  );

  asRoot('reaches the directories that are made inside a new declared one', async () => {
    await apply(stack({ owner: 7 }));
    const nested = stack({ owner: 7 }, (s) => [
      s.add(Directory, '/d/a/conf'),
      s.add(File, '/d/a/conf/b/f'),
    ]);
    await converge(nested);
    expect(['/d/a', '/d/a/conf', '/d/a/conf/b'].map((path) => host.stat(path).uid)).to.eql([
      7, 7, 7,
    ]);
  });

  asRoot('leaves the members and the manifest of a tree in it', async () => {
    const source = scratch();
    sh('mkdir sub; touch sub/f', source);
    host.put('/d/theirs');
    await converge(stack({ owner: 7, mode: 'a+rwX' }, (s) => s.add(Tree, '/d', { source })));
    expect(['/d/theirs', '/d/.trueup-tree.json'].map(rights)).to.eql(['7 666', '0 600']);
    expect(host.stat('/d/sub/f').uid).to.equal(0);
  });

  asRoot('applies from a saved plan with an owner that is yet to be known or made', async () => {
    const OWNERS = [
      (s: Stack) => [{ owner: output(s.add(File, '/first', { owner: 7 }), 'owner') }],
      (s: Stack) => [
        { owner: 'app' },
        { after: s.add(Line, 'app', { path: '/etc/passwd', line: 'app:x:7:7:::' }) },
      ],
    ];
    for (const declare of OWNERS) {
      host = scratchHost();
      host.put('/d/f');
      const late = host.stack((s) => {
        const [props, options] = declare(s);
        s.add(Directory, '/d', { recursive: true, ...props }, options as object);
      });
      await apply(loadPlan(late, (await plan(late)).serialize()));
      expect(host.stat('/d/f').uid).to.equal(7);
      assertPlan(await plan(late), {});
    }
  });
});
