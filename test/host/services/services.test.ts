import { readlinkSync, utimesSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan, secret } from '../../../src/index.js';
import { assertPlan, checkTask } from '../../../src/testing/index.js';
import { Command, File, Package, Service } from '../../../tasks/host/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { fakeSystemd, reloadable, unit, unitHost } from './systemd.js';

describe('services', () => {
  let host: ReturnType<typeof unitHost>, systemd: ReturnType<typeof fakeSystemd>;
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => ([host, systemd] = [unitHost(), fakeSystemd()]));
  afterEach(() => systemd.restore());
  const verbs = () => systemd.verbs();
  const turnOn = (state: string, text = '') => systemd.turnOn(state, text);
  const app = (props: object) => host.stack((s) => s.add(Service, 'app', props));
  const systemctl = (...args: string[]) => host.systemctl(...args);
  const FILE = '/etc/systemd/system/app.service';

  it('pass checkTask', () =>
    checkTask(
      Service,
      [
        { name: 'other', props: { masked: true }, changes: { masked: false }, exists: true },
        {
          name: 'app',
          props: { unit: unit(), enabled: true, running: true, masked: false },
          changes: { unit: unit('false'), enabled: false, running: false },
          drift: () => systemd.turnOff('app.service'),
        },
      ],
      host.options,
    ));

  it('reload systemd once for several new units, and restart each once', async () => {
    const stack = (program) =>
      host.stack((s) => {
        const config = s.add(File, '/app.conf', { contents: program });
        for (const name of ['a', 'b', 'c'])
          s.add(Service, name, { unit: unit(program), running: true }, { refreshOn: config });
      });
    await converge(stack('true'));
    expect(verbs().sort()).to.deep.equal([
      'daemon-reload',
      'start a.service',
      'start b.service',
      'start c.service',
    ]);
    await converge(stack('false'));
    const calls = verbs();
    expect([calls[0], calls.slice(1).sort()]).to.deep.equal([
      'daemon-reload',
      ['restart a.service', 'restart b.service', 'restart c.service'],
    ]);
  });

  it('come after their unit files, and reload on a refresh only while they run', async () => {
    const stack = (program, running) =>
      host.stack((s) => {
        const dropIn = File.of('/etc/systemd/system/app.service.d/x.conf', {
          contents: `# ${program}\n`,
        });
        s.add(Service, 'app', { enabled: true, running, refresh: 'reload' }, { refreshOn: dropIn });
        s.addAll([dropIn, File.of('/etc/systemd/system/app.service', { contents: reloadable() })]);
      });
    await converge(stack('1', true));
    expect(verbs()).to.deep.equal(['enable app.service', 'start app.service']);
    await converge(stack('2', true));
    expect(verbs()).to.deep.equal(['daemon-reload', 'reload app.service']);
    await converge(stack('3', false));
    expect(verbs()).to.deep.equal(['daemon-reload', 'stop app.service']);
  });

  it('still restart, once, after a later task has failed', async () => {
    const stack = (contents, check) =>
      host.stack((s) => {
        const config = s.add(File, '/app.conf', { contents });
        const later = s.add(
          Command,
          'check',
          { argv: [check], refreshOnly: true },
          { refreshOn: config },
        );
        s.add(Service, 'app', { unit: unit(), running: true }, { refreshOn: config, after: later });
      });
    await converge(stack('1', 'true'));
    verbs();
    await failure(apply(stack('2', 'false')), 'TASK_FAILED');
    await converge(stack('2', 'true'));
    expect(verbs()).to.deep.equal(['restart app.service']);
  });

  it('are planned on a fresh host before their package is there, and refused if nothing brings them', async () => {
    const stack = host.stack((s) => [
      s.add(Service, 'nginx', { enabled: true }),
      s.add(Package, 'nginx', { update: true }),
    ]);
    assertPlan(await plan(stack), {
      'host.Package/nginx': 'create',
      'host.Service/nginx': ['create', 'enabled'],
    });
    await failure(
      plan(host.stack((s) => s.add(Service, 'ngnix'))),
      'NOT_FOUND',
      'no unit ngnix.service',
    );
  });

  it('that are static or indirect get a notice, and no change', async () => {
    host.put('/lib/systemd/system/static.service', unit('true', ''));
    host.put('/lib/systemd/system/indirect.service', unit('true', 'Also=static.service'));
    const result = await apply(
      host.stack((s) =>
        ['static', 'indirect'].map((name) => s.add(Service, name, { enabled: true })),
      ),
    );
    expect([result.steps, verbs()]).to.deep.equal([[], []]);
    expect(messages(result)).to.match(/unit is indirect.*\n.*unit is static/);
    await failure(
      plan(host.stack((s) => s.add(Service, 'static', {}, { absent: true }))),
      'DELETE_REFUSED',
      'a package ships',
    );
  });

  it('under a root are enabled by the real systemctl, and never started on this machine', async () => {
    systemd.restore();
    const result = await converge(
      host.stack((s) => s.add(Service, 'app', { unit: unit(), enabled: true, running: true })),
    );
    expect(messages(result)).to.include('neither started nor stopped');
    expect(
      host.stat('/etc/systemd/system/multi-user.target.wants/app.service').isSymbolicLink(),
    ).to.equal(true);
  });

  it('are restarted for a pending daemon-reload only if their file is newer than their start', async () => {
    const stack = app({ unit: unit(), running: true });
    await apply(stack);
    turnOn('outdated');
    assertPlan(await plan(stack), {});
    turnOn('app.service.since', 'Sat 2000-01-01 00:00:00 UTC');
    utimesSync(host.at(FILE), new Date('2000-01-01T00:00:02Z'), new Date('2000-01-01T00:00:02Z'));
    verbs();
    await converge(stack);
    expect(verbs()).to.deep.equal(['daemon-reload', 'restart app.service']);
  });

  it('that keep starting are stopped, restarted for a new unit, and stopped before deletion', async () => {
    await apply(app({ unit: unit() }));
    for (const [run, verb] of [
      [() => apply(app({ unit: unit(), running: false })), 'stop'],
      [() => apply(app({ unit: unit('false'), running: true })), 'restart'],
      [() => destroy(host.stack()), 'stop'],
    ] as const) {
      turnOn('activating');
      await run();
      expect(verbs()).to.include(`${verb} app.service`);
    }
  });

  it('that are masked are refused in the plan, unless they are to be off', async () => {
    host.put('/lib/systemd/system/app.service', unit());
    systemctl('mask', 'app.service');
    for (const props of [{ unit: unit() }, { enabled: true }, { running: true }])
      await failure(plan(app(props)), 'OCCUPIED', 'is masked');
    assertPlan(await plan(app({ enabled: false, running: false })), {});
  });

  it('that are linked from elsewhere keep their link', async () => {
    host.put('/opt/app.service', unit());
    systemctl('enable', '/opt/app.service');
    await failure(plan(app({ unit: unit() })), 'OCCUPIED', 'symbolic link');
    await converge(app({ enabled: false }));
    expect(readlinkSync(host.at(FILE))).to.equal('/opt/app.service');
  });

  it('come after their template, which never runs and is kept for them', async () => {
    const instance = Service.of('app@a.b', { enabled: true, running: true });
    await converge(host.stack((s) => s.addAll([instance, Service.of('app@', { unit: unit() })])));
    const pruned = await plan(
      host.stack((s) => s.add(instance)),
      { prune: true },
    );
    expect([actions(pruned), pruned.undeclared[0].reason]).to.satisfy(
      ([steps, reason]) => steps.length === 0 && reason.includes('app@a.b'),
    );
    await failure(
      plan(host.stack((s) => s.add(Service, 'app@', { running: true }))),
      'INVALID_VALUE',
    );
  });

  it('are not taken for missing when systemd cannot be reached', async () => {
    turnOn('no-bus');
    await failure(plan(app({ unit: unit() })), 'TASK_FAILED', 'connect to bus');
  });

  it('are deleted only if they have their own unit file, and no package ships one', async () => {
    const absent = (name) => host.stack((s) => s.add(Service, name, {}, { absent: true }));
    host.put('/opt/linked.service', unit());
    systemctl('enable', '/opt/linked.service');
    await failure(plan(absent('linked')), 'DELETE_REFUSED');
    host.put(FILE, unit());
    assertPlan(await plan(absent('app')), { 'host.Service/app': 'delete' });
    host.put('/lib/systemd/system/app.service', unit());
    await failure(plan(absent('app')), 'DELETE_REFUSED', 'a package ships');
  });

  it('keep a secret unit file private', async () => {
    await apply(app({ unit: secret(unit()) }));
    expect(host.mode(FILE)).to.equal('600');
  });
});
