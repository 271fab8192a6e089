import { expect } from 'chai';
import { apply, resource } from '../../../src/index.js';
import { Directory, File, Symlink } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';

describe('a prune keeps', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const kept = ({ undeclared }) => undeclared.map(({ task, reason }) => `${task}: ${reason}`);

  it("a declared link's target, and each link and directory on the way there", async () => {
    const link = (s) => s.add(Symlink, '/bin/app', { target: '../current/../v1/app' });
    await apply(
      host.stack((s) => [
        s.add(Directory, '/opt/v1'),
        s.add(Directory, '/opt/v2'),
        s.add(File, '/opt/v1/app'),
        s.add(File, '/opt/v1/other'),
        s.add(Symlink, '/current', { target: '/opt/v2' }),
        link(s),
      ]),
    );
    const result = await apply(host.stack(link), { prune: true });
    expect(actions(result)).to.eql(['delete host.File//opt/v1/other']);
    expect(kept(result)).to.have.members(
      ['Directory//opt/v1', 'Directory//opt/v2', 'File//opt/v1/app', 'Symlink//current'].map(
        (name) => `host.${name}: host.Symlink//bin/app needs it`,
      ),
    );
  });

  it('no target that the link has left', async () => {
    const version = (name: string) =>
      host.stack((s) => [s.add(File, name), s.add(Symlink, '/current', { target: name })]);
    await apply(version('/v1'));
    expect(actions(await apply(version('/v2'), { prune: true }))).to.include(
      'delete host.File//v1',
    );
  });

  it('the source of a resource, although it is in the way of the task that reads it', async () => {
    await apply(host.stack((s) => s.add(File, '/a', { contents: 'text' })));
    const moved = host.stack((s) =>
      s.add(File, '/a/b', { contents: resource.file(host.at('/a')) }),
    );
    await failure(apply(moved, { prune: true }), 'OCCUPIED', 'host.File//a/b needs it');
    expect(host.read('/a')).to.equal('text');
  });

  it('the source of a declared resource', async () => {
    const source = (s) => s.add(File, '/source', { contents: 'text' });
    const copy = (s) => s.add(File, '/copy', { contents: resource.file(host.at('/source')) });
    await apply(host.stack(source));
    await apply(host.stack((s) => [source(s), copy(s)]));
    const result = await apply(host.stack(copy), { prune: true });
    expect(kept(result)).to.eql(['host.File//source: host.File//copy needs it']);
    expect(host.read('/source')).to.equal('text');
  });
});
