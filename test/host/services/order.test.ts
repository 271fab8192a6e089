import { existsSync } from 'node:fs';
import { expect } from 'chai';
import { destroy, explain, plan } from '../../../src/index.js';
import { Directory, File, Package, Service, User } from '../../../tasks/host/index.js';
import { messages } from '../../support/expect.js';
import { converge, needs, scratchHost } from '../../support/host.js';

describe('a declared order on a host', () => {
  before(function () {
    needs(this, ['systemctl', 'dpkg']);
  });

  it('puts a package and a user after a service, which still waits for the others', async () => {
    const app = Service.of('app', { unit: '[Service]\nExecStart=/bin/true\n' });
    const [tool, user] = [Package.of('tool', { update: true }), User.of('late')];
    const stack = scratchHost().stack((s) => {
      s.addAll([app, User.of('early')]);
      s.add(tool, { after: app });
      s.add(user, { after: s.add(File, '/f', { contents: '' }, { after: app }) });
    });
    const waits = async (task) => (await explain(stack, task)).waitsFor.map((one) => one.task);
    expect(await Promise.all([app, tool, user].map(waits))).to.eql([
      ['host.User/early'],
      ['host.Service/app'],
      ['host.File//f'],
    ]);
  });

  it('puts a directory after a file in it, with a notice, from a reviewed plan', async () => {
    const host = scratchHost();
    const stack = host.stack((s) =>
      s.add(Directory, '/d', { mode: 0o750 }, { after: s.add(File, '/d/f', { contents: 'x' }) }),
    );
    expect(messages(await plan(stack))).to.include('Does not wait for host.Directory//d');
    await converge(stack);
    expect(host.mode('/d')).to.equal('750');
    await destroy(stack);
    expect(existsSync(host.at('/d/f'))).to.equal(false);
  });
});
