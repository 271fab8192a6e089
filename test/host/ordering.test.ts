import { expect } from 'chai';
import { buildGraph } from '../../src/graph/graph.js';
import { explain } from '../../src/index.js';
import {
  Archive,
  Command,
  Directory,
  File,
  Group,
  Line,
  Package,
  Repository,
  Service,
  Symlink,
  User,
} from '../../tasks/host/index.js';
import { needs, scratchHost } from '../support/host.js';

const UNITS = '/etc/systemd/system';
const unit = '[Service]\nExecStart=/bin/true\n';
/** A plan does not fetch the source. */
const archive = (path: string, props = {}) =>
  Archive.of(path, { source: 'http://127.0.0.1/a.tar.gz', sha256: '0'.repeat(64), ...props });
const line = (path: string) => Line.of('l', { path, line: 'a' });
const tool = () => Package.of('tool', { update: true });
const service = (name = 'app') => Service.of(name, { unit });

/** No task refers to the other, so only their types can order them. */
const pairs = {
  'a file after its directory': [File.of('/d/e/f'), Directory.of('/d')],
  'a file after the archive around it': [File.of('/opt/f'), archive('/opt')],
  'a file after its owner': [File.of('/f', { owner: 'u' }), User.of('u')],
  'a file after its owner by number': [File.of('/f', { owner: 700 }), User.of('u', { uid: 700 })],
  'a file after its group': [File.of('/f', { group: 'g' }), Group.of('g')],
  'a file after the user that brings its group': [File.of('/f', { group: 'u' }), User.of('u')],
  'a file after the user whose home holds it': [File.of('/home/u/f'), User.of('u')],
  'a link after its target': [Symlink.of('/d/l', { target: '../v1' }), Directory.of('/v1')],
  'an archive after its directory': [archive('/opt/a'), Directory.of('/opt')],
  'an archive after its owner': [archive('/opt', { owner: 'u' }), User.of('u')],
  'a line after its file': [line('/f'), File.of('/f')],
  'a line after the archive around its file': [line('/opt/f'), archive('/opt')],
  'a line after a package': [line('/etc/ssh/sshd_config'), tool()],
  'a line after a package, which may add to the settings of apt': [
    line('/etc/apt/apt.conf.d/50unattended-upgrades'),
    tool(),
  ],
  'a file without contents after a package': [File.of('/etc/sudoers', { mode: '0440' }), tool()],
  'a command after its directory': [
    Command.of('c', { argv: ['true'], cwd: '/d', refreshOnly: true }),
    Directory.of('/d'),
  ],
  'a user after its primary group': [User.of('u', { group: 'g' }), Group.of('g')],
  'a user after its other groups': [User.of('u', { groups: ['g'] }), Group.of('g')],
  'a service after a package': [service(), tool()],
  'a service after a user': [service(), User.of('u')],
  'a service after its unit file': [
    Service.of('app'),
    File.of(`${UNITS}/app.service`, { contents: unit }),
  ],
  'a service after its drop-in': [service(), File.of(`${UNITS}/app.service.d/x.conf`)],
  'a service after its template': [Service.of('app@a'), service('app@')],
};

const beforePackages = {
  'a file with contents': File.of('/f', { contents: '' }),
  'a directory': Directory.of('/d'),
  'a line for apt': line('/etc/apt/sources.list'),
  'a line for dnf': line('/etc/dnf//dnf.conf'),
  'a line that may name the mirror': line('/etc/hosts'),
  'the mode of policy-rc.d': File.of('/usr/sbin/policy-rc.d', { mode: '0755' }),
};

describe('host tasks are ordered', () => {
  before(function () {
    needs(this, ['systemctl', 'dpkg']);
  });

  for (const [name, [later, first]] of Object.entries(pairs)) {
    it(name, async () => {
      const stack = scratchHost().stack((s) => s.addAll([later, first]));
      const { waitsFor } = await explain(stack, later);
      expect(waitsFor.map(({ task }) => task)).to.deep.equal([(await explain(stack, first)).task]);
    });
  }

  for (const [name, one] of Object.entries(beforePackages)) {
    it(`${name} not after a package`, async () => {
      const stack = scratchHost().stack((s) => s.addAll([one, tool()]));
      expect((await explain(stack, one)).waitsFor).to.eql([]);
    });
  }

  it('a line after the packages that are not declared after it', async () => {
    const first = line('/f');
    const stack = scratchHost().stack((s) => {
      s.add(Package, 'later', { update: true }, { after: s.add(first) });
      s.add(tool());
    });
    const { waitsFor } = await explain(stack, first);
    expect(waitsFor.map(({ task }) => task)).to.eql(['host.Package/tool']);
  });

  it('a package after a repository that is declared after a line', () => {
    const installed = tool();
    const stack = scratchHost().stack((s) => {
      const props = { url: 'file:/repo', suites: ['./'] };
      s.add(Repository, 'own', props, { after: s.add(line('/f')) });
      s.add(installed);
    });
    const { dependencies } = buildGraph(stack).nodeOf(installed)!;
    expect(dependencies.map(({ key }) => key)).to.eql(['host.Repository/own']);
  });

  it('a service not after a user that is declared absent', async () => {
    const app = service();
    const stack = scratchHost().stack((s) => [s.add(app), s.add(User, 'u', {}, { absent: true })]);
    expect(await explain(stack, app)).to.deep.include({ action: 'create', waitsFor: [] });
  });
});
