import { expect } from 'chai';
import { plan } from '../../../src/index.js';
import { DropIn, Service } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { needs, onPath } from '../../support/host.js';
import { fakeSystemd, unit, unitHost, UNITS, VENDOR } from './systemd.js';

/** As systemctl 253 and later answer: init scripts first, and `not-found` for a missing unit. */
const WITH_SCRIPTS = `
[ "$2" = is-enabled ] || exec systemctl "$@"
root=$1; shift 2
for name; do
  [ $name = script.service ] || continue
  echo "$name is not a native service, redirecting to systemd-sysv-install." >&2; echo enabled
done
for name; do
  [ $name = script.service ] || { state=$(systemctl $root is-enabled $name 2>/dev/null); echo \${state:-not-found}; }
done
`;

describe('a plan of many services', () => {
  let host: ReturnType<typeof unitHost>, systemd: { restore(): void };
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => (host = unitHost()));
  afterEach(() => systemd.restore());

  it('runs as many processes for sixty as for six, and tells them apart', async () => {
    const fake = (systemd = fakeSystemd());
    host.put(`${VENDOR}/shipped@.service`, unit());
    const processesFor = async (count: number) => {
      const numbers = Array.from({ length: count / 3 }, (_, at) => at);
      for (const at of numbers) {
        host.put(`${UNITS}/same${at}.service`, unit());
        fake.turnOn(`same${at}.service`);
      }
      host.systemctl('enable', ...numbers.map((at) => `same${at}.service`));
      fake.calls(/./);
      const stack = host.stack((s) => {
        for (const at of numbers) {
          s.add(Service, `new${at}`, { unit: unit() });
          s.add(Service, `same${at}`, { unit: unit(), enabled: true, running: true });
          s.add(Service, `shipped@${at}`, { enabled: at === 1, running: false });
          host.put(`${UNITS}/other${at}.service.d/a.conf`, '#');
          s.add(DropIn, `other${at}/a`, { contents: '#' });
        }
      });
      expect(actions(await plan(stack))).to.have.members([
        ...numbers.map((at) => `create host.Service/new${at}`),
        'update host.Service/shipped@1',
      ]);
      return fake.calls(/./).length;
    };
    expect([await processesFor(6), await processesFor(60)]).to.deep.equal([6, 6]);
  });

  it('fails only for the unit that systemctl cannot read', async () => {
    systemd = fakeSystemd();
    for (const name of ['a', 'z']) host.put(`${VENDOR}/${name}.service`, unit());
    host.put(`${VENDOR}/broken.service`, '[Install\n');
    const stack = host.stack((s) => ['a', 'broken', 'z'].map((name) => s.add(Service, name)));
    const error = await failure(plan(stack), 'TASK_FAILED', 'broken.service');
    expect(error.task).to.equal('host.Service/broken');
  });

  it('does not take the answer for an init script for that of another unit', async () => {
    systemd = onPath({ systemctl: WITH_SCRIPTS });
    host.put(`${VENDOR}/off.service`, unit());
    const stack = host.stack((s) => {
      s.add(Service, 'new', { unit: unit() });
      s.add(Service, 'off', { enabled: false });
      s.add(Service, 'script', { enabled: true });
    });
    expect(actions(await plan(stack))).to.deep.equal(['create host.Service/new']);
  });
});
