import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, formatResult, plan, secret } from '../../../src/index.js';
import { assertPlan, checkTask } from '../../../src/testing/index.js';
import { DropIn, File, Service } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { fakeSystemd, reloadable, unit, unitHost, UNITS, VENDOR } from './systemd.js';

const FOLDER = `${UNITS}/app.service.d`;
const nice = (level: number) => `[Service]\nNice=${level}\n`;
const RESTART = ['daemon-reload', 'restart app.service'];

describe('drop-ins', () => {
  let host: ReturnType<typeof unitHost>, systemd: ReturnType<typeof fakeSystemd>;
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => ([host, systemd] = [unitHost(), fakeSystemd()]));
  afterEach(() => systemd.restore());

  /** A shipped service that reloads for its configuration. `false` declares a drop-in absent. */
  const app = (dropIns: Record<string, number | false>, config = '') =>
    host.stack((s) => {
      s.add(
        Service,
        'app',
        { refresh: 'reload' },
        { refreshOn: s.add(File, '/app.conf', { contents: config }) },
      );
      for (const [name, level] of Object.entries(dropIns))
        s.add(DropIn, `app/${name}`, { contents: nice(level || 0) }, { absent: level === false });
    });
  const startWith = async (dropIns) => {
    host.put(`${VENDOR}/app.service`, reloadable());
    await apply(app(dropIns));
    host.systemctl('start', 'app.service');
    systemd.verbs();
  };

  it('pass checkTask', () =>
    checkTask(
      DropIn,
      {
        name: 'app/a',
        props: { contents: nice(1) },
        changes: { contents: nice(2) },
        drift: () => host.put(`${FOLDER}/a.conf`),
      },
      host.options,
    ));

  it('reload systemd once and restart their unit once, where another refresh only reloads it', async () => {
    host.put(`${FOLDER}/theirs.conf`, nice(9));
    await startWith({ a: 1 });
    assertPlan(await plan(app({ a: 2, b: 3 })), {
      'host.DropIn/app/a': 'update',
      'host.DropIn/app/b': 'create',
      'host.Service/app': 'refresh',
    });
    await converge(app({ a: 2, b: 3 }, 'new'));
    expect(systemd.verbs()).to.deep.equal(RESTART);
    await converge(app({ a: 2, b: 3 }, 'newer'));
    expect(systemd.verbs()).to.deep.equal(['reload app.service']);
    await converge(app({ a: false, b: 3 }, 'newer'));
    expect([systemd.verbs(), systemd.runs('app.service')]).to.deep.equal([
      RESTART,
      reloadable() + nice(3) + nice(9),
    ]);
  });

  for (const verb of ['daemon-reload', 'restart']) {
    it(`still restart it after a run or a prune that ended at the ${verb}`, async () => {
      await startWith({ a: 1 });
      for (const [dropIns, settings] of [
        [{ a: 2 }, nice(2)],
        [{}, ''],
      ] as const) {
        systemd.turnOn(`fail-${verb}`);
        await failure(apply(app(dropIns), { prune: true }), 'TASK_FAILED', 'made to fail');
        systemd.turnOff(`fail-${verb}`);
        await apply(await plan(app(dropIns), { prune: true }));
        expect(systemd.runs('app.service')).to.equal(reloadable() + settings);
      }
      expect(readdirSync(host.at(FOLDER))).to.deep.equal([]);
    });
  }

  it('do not turn a pending reload into a restart', async () => {
    await startWith({ a: 1 });
    systemd.turnOn('fail-reload');
    await failure(apply(app({ a: 1 }, 'new')), 'TASK_FAILED');
    systemd.turnOff('fail-reload');
    systemd.verbs();
    await apply(app({ a: 1 }, 'new'));
    expect(systemd.verbs()).to.deep.equal(['reload app.service']);
  });

  it('are not taken for the cause of a pending reload whose file is no longer declared', async () => {
    await startWith({});
    systemd.turnOn('fail-reload');
    const bad = host.stack((s) => {
      const refreshOn = s.add(File, '/bad.conf', { contents: '' });
      s.add(Service, 'app', { refresh: 'reload' }, { refreshOn });
    });
    await failure(apply(bad), 'TASK_FAILED');
    const { result } = await failure(apply(app({}), { prune: true }), 'TASK_FAILED');
    expect(formatResult(result)).to.include('If what it would delete is the cause');
    systemd.turnOff('fail-reload');
    systemd.verbs();
    await apply(app({}));
    expect(systemd.verbs()).to.deep.equal(['reload app.service']);
  });

  it('are listed when no longer declared, and a prune takes only those that the stack made', async () => {
    host.put(`${FOLDER}/theirs.conf`, nice(9));
    await startWith({ a: 1, b: 2, theirs: 8 });
    expect((await plan(app({}))).undeclared.map(({ task }) => task)).to.include(
      'host.DropIn/app/a',
    );
    const planned = await plan(app({}), { prune: true });
    expect(messages(planned)).to.include('Deleting it restarts app.service.');
    await apply(planned);
    expect(systemd.verbs().filter((verb) => verb.startsWith('restart'))).to.have.length(1);
    expect(systemd.runs('app.service')).to.equal(reloadable() + nice(8));
  });

  it('are in place before a new unit first starts, and only the stack’s go with it', async () => {
    host.put(`${FOLDER}/theirs.conf`, nice(9));
    const stack = host.stack((s) => [
      s.add(Service, 'app', { unit: unit(), running: true }),
      s.add(DropIn, 'app.service/a.conf', { contents: nice(1) }),
    ]);
    await converge(stack);
    expect(systemd.verbs()).to.deep.equal(['daemon-reload', 'start app.service']);
    expect(systemd.runs('app.service')).to.include(nice(1));
    await destroy(stack);
    expect([readdirSync(host.at(FOLDER)), systemd.runs('app.service')]).to.deep.equal([
      ['theirs.conf'],
      undefined,
    ]);
  });

  it('apply from a reviewed plan where the unit’s own file is newer than its start', async () => {
    const own = (s) => s.add(Service, 'app', { unit: unit(), running: true });
    await apply(host.stack(own));
    systemd.turnOn('app.service.since', 'Sat 2000-01-01 00:00:00 UTC');
    await converge(host.stack((s) => [own(s), s.add(DropIn, 'app/a', { contents: nice(1) })]));
    expect(systemd.runs('app.service')).to.equal(unit() + nice(1));
  });

  it('of a template restart the instances that the stack declares and may write', async () => {
    host.put(`${VENDOR}/app@.service`, unit());
    host.systemctl('start', 'app@ours.service', 'app@theirs.service', 'app@read.service');
    const stack = (contents?) =>
      host.stack((s) => {
        s.add(Service, 'app@ours');
        s.add(Service, 'app@stopped');
        s.add(Service, 'app@read', {}, { lifecycle: 'ExistsAndValidates' });
        if (contents) s.add(DropIn, 'app@/a', { contents });
      });
    for (const contents of [nice(1), undefined]) {
      systemd.verbs();
      await apply(stack(contents), { prune: true });
      expect(systemd.verbs().filter((verb) => verb !== 'daemon-reload')).to.deep.equal([
        'restart app@ours.service',
      ]);
      expect(systemd.runs('app@ours.service')).to.equal(unit() + (contents ?? ''));
    }
  });

  it('without a Service only reload systemd, also after a run that ended before that', async () => {
    await startWith({});
    const stack = host.stack((s) => s.add(DropIn, 'app/a', { contents: nice(1) }));
    expect(messages(await plan(stack))).to.include('it is not restarted');
    systemd.turnOn('fail-daemon-reload');
    await failure(apply(stack), 'TASK_FAILED');
    systemd.turnOff('fail-daemon-reload');
    systemd.verbs();
    await converge(stack);
    expect(systemd.verbs()).to.deep.equal(['daemon-reload']);
  });

  it('are refused where the Service knows their unit by another name, unless it refreshes on them', async () => {
    host.put(`${VENDOR}/ssh.service`, unit('true', 'Alias=sshd.service'));
    host.systemctl('enable', 'ssh.service');
    const stack = (service, name, refreshes = false) =>
      host.stack((s) => {
        const dropIn = s.add(DropIn, `${name}/a`, { contents: nice(1) });
        s.add(Service, service, {}, { refreshOn: refreshes ? dropIn : [] });
      });
    for (const [service, name] of [
      ['sshd', 'ssh'],
      ['ssh', 'sshd'],
    ]) {
      const error = await failure(plan(stack(service, name)), 'INVALID_VALUE', 'another name');
      expect(error.hint).to.include('the name ssh.service');
    }
    expect(messages(await plan(stack('sshd', 'ssh', true)))).to.equal('');
  });

  it('are private if they are secret, also one that was not before', async () => {
    const stack = (contents) => host.stack((s) => s.add(DropIn, 'app/a', { contents }));
    await apply(stack(secret(nice(1))));
    expect(host.mode(`${FOLDER}/a.conf`)).to.equal('600');
    chmodSync(host.at(`${FOLDER}/a.conf`), 0o644);
    await converge(stack(secret(nice(1))));
    expect(host.mode(`${FOLDER}/a.conf`)).to.equal('600');
  });

  it('are refused beside a File of the same path, but take its place without a deletion', async () => {
    const file = (s) => s.add(File, `${FOLDER}/a.conf`, { contents: nice(1) });
    const dropIn = (s) => s.add(DropIn, 'app/a', { contents: nice(1) });
    await failure(plan(host.stack((s) => [file(s), dropIn(s)])), 'INVALID_VALUE', 'the same file');
    await apply(host.stack(file));
    await apply(host.stack(dropIn), { prune: true });
    expect(existsSync(host.at(`${FOLDER}/a.conf`))).to.equal(true);
    for (const name of ['app', 'app/../a', 'app/.a', '../a'])
      await failure(
        plan(host.stack((s) => s.add(DropIn, name, { contents: '' }))),
        'INVALID_VALUE',
        'is not the name of',
      );
  });
});
