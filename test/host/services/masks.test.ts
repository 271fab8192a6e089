import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { File, Service } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { fakeSystemd, unit, unitHost, UNITS, VENDOR } from './systemd.js';

const FILE = `${UNITS}/app.service`;
const MASK = { 'app.service': '/dev/null' };

describe('a masked service', () => {
  let host: ReturnType<typeof unitHost>, systemd: ReturnType<typeof fakeSystemd>;
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => ([host, systemd] = [unitHost(), fakeSystemd()]));
  afterEach(() => systemd.restore());
  const app = (props: object, name = 'app') => host.stack((s) => s.add(Service, name, props));
  const ship = () => host.put(`${VENDOR}/app.service`, unit());

  it('is disabled and stopped before it is masked, and unmasked before it is started', async () => {
    ship();
    const on = app({ masked: false, enabled: true, running: true });
    await apply(on);
    systemd.verbs();
    await converge(app({ masked: true, enabled: false, running: false }));
    expect(systemd.verbs().slice(0, 3)).to.deep.equal([
      'disable app.service',
      'stop app.service',
      'mask app.service',
    ]);
    expect(host.links()).to.deep.equal(MASK);
    await converge(on);
    expect([systemd.runs('app.service'), Object.keys(host.links())]).to.deep.equal([
      unit(),
      ['multi-user.target.wants/app.service'],
    ]);
  });

  it('goes on running without running: false, and is not refreshed', async () => {
    ship();
    systemd.turnOn('app.service');
    const result = await apply(
      host.stack((s) => s.add(Service, 'app', { masked: true }, { refreshOn: s.add(File, '/f') })),
    );
    expect([messages(result), systemd.verbs()]).to.deep.equal([
      'It is masked, so it is not refreshed.',
      ['mask app.service'],
    ]);
  });

  it('need not exist, and stays masked through a destroy', async () => {
    await converge(app({ masked: true, running: false }));
    await destroy(app({ masked: true }));
    expect(host.links()).to.deep.equal(MASK);
    await failure(plan(app({ masked: false, enabled: true })), 'NOT_FOUND', 'no unit app.service');
    await converge(app({ masked: false, unit: unit() }));
    expect(host.read(FILE)).to.equal(unit());
  });

  it('is not unmasked by a prune, where the stack once had its own unit', async () => {
    await apply(app({ unit: unit() }));
    host.put(FILE, '');
    const { undeclared } = await plan(
      host.stack((s) => s.add(File, '/f')),
      { prune: true },
    );
    expect(undeclared[0].reason).to.include('never unmasks');
  });

  it('shows the links that are behind the mask, and loses a mask in /run too', async () => {
    ship();
    host.systemctl('enable', 'app.service');
    host.systemctl('mask', '--runtime', 'app.service');
    await converge(app({ masked: true }));
    const off = app({ masked: false, enabled: false });
    assertPlan(await plan(off), { 'host.Service/app': ['update', 'enabled', 'masked'] });
    await converge(off);
    expect(host.links()).to.deep.equal({});
  });

  it('is refused with a contradiction, a file in its place, or a mask that is not its own', async () => {
    for (const [name, value] of Object.entries({ unit: unit(), enabled: true, running: true }))
      await failure(
        plan(app({ masked: true, [name]: value })),
        'INVALID_VALUE',
        `contradicts ${name}`,
      );
    const withFile = (props) =>
      host.stack((s) =>
        s.add(Service, 'app', { masked: true }, { after: s.add(File, FILE, props) }),
      );
    await failure(plan(withFile({ contents: unit() })), 'INVALID_VALUE', 'contradicts the task');
    host.put(FILE, unit());
    await failure(plan(app({ masked: true })), 'OCCUPIED', `regular file ${FILE}`);
    await failure(plan(withFile({ mode: '0600' })), 'OCCUPIED', `regular file ${FILE}`);

    rmSync(host.at(UNITS), { recursive: true });
    host.systemctl('mask', 'app.service');
    mkdirSync(host.at(VENDOR), { recursive: true });
    for (const name of ['app.service', 'tty@.service'])
      symlinkSync('/dev/null', host.at(`${VENDOR}/${name}`));
    for (const name of ['app', 'tty@1'])
      await failure(plan(app({ masked: false }, name)), 'OCCUPIED', `masked through ${VENDOR}`);
  });
});
