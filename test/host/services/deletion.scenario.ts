import { existsSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { File, Service } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { fakeSystemd, unit, unitHost, UNITS, VENDOR } from './systemd.js';

const [FILE, SHIPPED] = [`${UNITS}/app.service`, `${VENDOR}/app.service`];

describe('deleting a unit', () => {
  let host: ReturnType<typeof unitHost>, systemd: ReturnType<typeof fakeSystemd>;
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => ([host, systemd] = [unitHost(), fakeSystemd()]));
  afterEach(() => systemd.restore());
  const ON = { enabled: true, running: true };
  const other = () => host.stack((s) => s.add(File, '/f'));

  it('that is a template stops and unlinks its instances, but for one with its own file', async () => {
    await apply(
      host.stack((s) => [s.add(Service, 'app@', { unit: unit() }), s.add(Service, 'app@a', ON)]),
    );
    host.put(`${UNITS}/app@own.service`, unit('own'));
    for (const verb of ['enable', 'start'])
      host.systemctl(verb, 'app@b.service', 'app@own.service');
    const planned = await plan(other(), { prune: true });
    expect(messages(planned))
      .to.include('stops app@a.service, app@b.service.')
      .and.include('wants/app@b.service');
    await apply(planned);
    expect(['a', 'b', 'own'].filter((one) => systemd.runs(`app@${one}.service`))).to.eql(['own']);
    expect(Object.keys(host.links())).to.deep.equal(['multi-user.target.wants/app@own.service']);
    expect(existsSync(host.at('/var/lib/trueup/units/app@a.service.json'))).to.equal(false);
  });

  describe('that overrides a package’s', () => {
    const OWN = unit('own', 'WantedBy=multi-user.target own.target');
    const app = (options = {}, props: object = { unit: OWN, ...ON }) =>
      host.stack((s) => s.add(Service, 'app', props, options));
    beforeEach(() => host.put(SHIPPED, unit()));
    const expectShipped = () =>
      expect([existsSync(host.at(FILE)), systemd.runs('app.service'), host.links()]).to.deep.equal([
        false,
        unit(),
        { 'multi-user.target.wants/app.service': SHIPPED },
      ]);

    it('leaves that one enabled and running, also after a prune that ended before the restart', async () => {
      await converge(app());
      const planned = await plan(other(), { prune: true });
      expect(messages(planned)).to.include(`${SHIPPED} stays, and is restarted`);
      systemd.turnOn('fail-restart');
      await failure(apply(planned), 'TASK_FAILED');
      systemd.turnOff('fail-restart');
      await apply(other(), { prune: true });
      expectShipped();
      assertPlan(await plan(other(), { prune: true }), {});
    });

    it('works in a destroy', async () => {
      await apply(app());
      await destroy(app());
      expectShipped();
    });

    it('takes one that the stack only changed just if it is declared absent with a unit', async () => {
      host.put(FILE, unit('theirs'));
      await apply(app());
      await destroy(app());
      await failure(plan(app({ absent: true }, {})), 'DELETE_REFUSED', 'a package ships');
      expect(host.read(FILE)).to.equal(OWN);
      await converge(app({ absent: true }));
      expectShipped();
    });

    it('is never due for a task that only reads, or that ignores its unit', async () => {
      for (const options of [{ lifecycle: 'ExistsAndWarnIfChanges' }, { ignore: ['unit'] }]) {
        await apply(
          host.stack((s) => {
            const after = s.add(File, '/f', { contents: JSON.stringify(options) });
            s.add(Service, 'app', { unit: OWN }, { ...options, after } as object);
          }),
        );
        expect(existsSync(host.at(FILE))).to.equal(false);
      }
    });
  });
});
