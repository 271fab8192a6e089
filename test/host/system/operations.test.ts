import { mkdirSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, plan, resource, type Context } from '../../../src/index.js';
import { File, Host } from '../../../tasks/host/index.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';

describe("the operations of a host, in a user's task", () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  type Use = (host: Host, ctx: Context) => Promise<unknown>;

  /** What `use` gives in `find`, or in `apply`. */
  async function inHook(hook: 'find' | 'apply', use: Use): Promise<any> {
    let [result, done]: [unknown, boolean] = [undefined, false];
    const call = async (ctx: Context) =>
      void ((result = await use(ctx.use(Host), ctx)), (done = true));
    const Own = define({}, { find: async () => (done ? {} : undefined), [hook]: call });
    await (hook === 'find' ? plan : apply)(host.stack((s) => s.add(Own, 'a')));
    return result;
  }

  it('read a path under the root, through links that stay inside it', async () => {
    host.put('/etc/real', 'text');
    symlinkSync('/etc/real', host.at('/link'));
    const [link, file, bytes, ...missing] = await inHook('find', (h, ctx) =>
      Promise.all([
        h.stat(ctx, '/link'),
        h.stat(ctx, '/link', { follow: true }),
        h.readFile(ctx, '/link'),
        h.stat(ctx, '/etc/passwd'),
        h.readFile(ctx, '/etc/passwd'),
      ]),
    );
    expect(link).to.include({ type: 'symlink', target: '/etc/real' });
    expect(file).to.include({ type: 'file', size: 4, mode: parseInt(host.mode('/etc/real'), 8) });
    expect([String(bytes), ...missing]).to.eql(['text', undefined, undefined]);
  });

  it('create, replace and remove a file', async () => {
    await inHook('apply', (h, ctx) => h.writeFile(ctx, '/a/f', 'one', { mode: 0o640 }));
    await inHook('apply', (h, ctx) => h.writeFile(ctx, '/a/f', resource.text('two')));
    expect([host.read('/a/f'), host.mode('/a/f')]).to.eql(['two', '640']);
    await inHook('apply', (h, ctx) => h.removeFile(ctx, '/a/f'));
    expect(tree(host.root)).to.eql(['a']);
  });

  it('refuse what is no regular file, a mode in the wrong form, and any write in a plan', async () => {
    const outside = scratch();
    symlinkSync(`${outside}/f`, host.at('/link'));
    mkdirSync(host.at('/d'));
    for (const [hook, code, use] of [
      ['apply', 'OCCUPIED', (h, ctx) => h.writeFile(ctx, '/link', 'x')],
      ['apply', 'OCCUPIED', (h, ctx) => h.removeFile(ctx, '/d')],
      ['find', 'OCCUPIED', (h, ctx) => h.readFile(ctx, '/d')],
      ['apply', 'INVALID_VALUE', (h, ctx) => h.writeFile(ctx, '/f', 'x', { mode: 644 })],
      ['apply', 'INVALID_OPTION', (h, ctx) => h.writeFile(ctx, '/f', 'x', { owner: 'a' } as any)],
      ['apply', 'INVALID_OPTION', (h, ctx) => h.run(ctx, ['true'], { input: 'a' } as any)],
      ['find', 'READ_ONLY', (h, ctx) => h.writeFile(ctx, '/f', 'x')],
      ['find', 'READ_ONLY', (h, ctx) => h.removeFile(ctx, '/link')],
    ] as ['find' | 'apply', string, Use][])
      await failure(inHook(hook, use), code);
    expect([tree(host.root), tree(outside)]).to.eql([['d', 'link'], []]);
  });

  it('locate a path, so that a prune keeps the file that the task has taken over', async () => {
    await apply(host.stack((s) => s.add(File, '/etc/f', { contents: 'a' })));
    symlinkSync('etc', host.at('/alias'));
    const locate = (ctx: Context) => ctx.use(Host).locate(ctx, '/alias/f');
    const Own = define({}, { find: async () => ({}), locate });
    const stack = host.stack((s) => s.add(Own, 'a'));
    await apply(stack, { prune: true });
    expect(host.read('/etc/f')).to.equal('a');
  });

  it('run a program in a directory, with input, whatever its status', async () => {
    mkdirSync(host.at('/d'));
    const argv = ['sh', '-c', 'cat; pwd; echo "$A" >&2; exit 3'];
    const options = { cwd: '/d', env: { A: 'a b' }, stdin: 'in\n' };
    expect(await inHook('find', (h, ctx) => h.run(ctx, argv, options))).to.eql({
      status: 3,
      stdout: `in\n${host.at('/d')}\n`,
      stderr: 'a b\n',
    });
  });
});
