import { expect } from 'chai';
import { apply, destroy, plan, secret } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { DropIn, File, Service } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { fakeSystemd, reloadable, unit, unitHost, UNITS, VENDOR } from './systemd.js';

describe('starting and restarting', () => {
  let host: ReturnType<typeof unitHost>, systemd: ReturnType<typeof fakeSystemd>;
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => ([host, systemd] = [unitHost(), fakeSystemd()]));
  afterEach(() => systemd.restore());
  const app = (text, props: object = { running: true }, name = 'app') =>
    host.stack((s) => s.add(Service, name, { unit: text, ...props }));
  const configured = (contents: string, props: object) =>
    host.stack((s) =>
      s.add(Service, 'app', props, { refreshOn: s.add(File, '/app.conf', { contents }) }),
    );
  const endingAt = async (verb: string, stack) => {
    systemd.turnOn(`fail-${verb}`);
    await failure(apply(stack), 'TASK_FAILED', 'made to fail');
    systemd.turnOff(`fail-${verb}`);
  };

  describe('for a changed unit', () => {
    it('is in the plan, and is done by the next run if one ends after the daemon-reload', async () => {
      await apply(app(unit(), {}));
      host.systemctl('start', 'app.service');
      const changed = app(unit('new'), {});
      expect(messages(await plan(changed))).to.equal('The change of unit restarts it.');
      await endingAt('restart', changed);
      assertPlan(await plan(changed), { 'host.Service/app': ['update', 'restart'] });
      await converge(changed);
      expect(systemd.runs('app.service')).to.equal(unit('new'));
    });

    it('is left out for [Install] alone, also when systemd next wants a reload', async () => {
      await apply(app(unit()));
      systemd.turnOn('app.service.since', 'Sat 2000-01-01 00:00:00 UTC');
      systemd.verbs();
      const text = unit('true', 'WantedBy=a.target \\\n [b].target\n');
      expect(messages(await converge(app(text)))).to.equal('');
      expect(systemd.verbs()).to.deep.equal(['daemon-reload']);
      systemd.turnOn('outdated');
      assertPlan(await plan(app(text)), {});
      await apply(app(`${text}# digest\n`));
      expect(systemd.verbs()).to.include('restart app.service');
    });

    it('is left out, with a notice, for a File that is not in refreshOn, but systemd is reloaded', async () => {
      const stack = (program) =>
        host.stack((s) => [
          s.add(File, `${UNITS}/app.service`, { contents: unit(program) }),
          s.add(Service, 'app', { running: true }),
        ]);
      await apply(stack('one'));
      systemd.verbs();
      expect(messages(await converge(stack('two')))).to.include('does not restart it');
      expect(systemd.verbs()).to.deep.equal(['daemon-reload']);
      await endingAt('daemon-reload', stack('three'));
      assertPlan(await plan(stack('three')), { 'host.Service/app': ['update', 'daemonReload'] });
    });
  });

  describe('of a socket whose service is active', () => {
    const socket = (port: number, more = '') =>
      app(`[Socket]\nListenStream=${port}\n${more}`, {}, 'app.socket');
    const running = () => ['app.socket', 'app.service', 'user.service'].filter(systemd.runs);
    beforeEach(async () => {
      host.put(`${VENDOR}/app.service`, unit());
      host.put(`${VENDOR}/user.service`, `[Unit]\nRequires=app.service\n${unit()}`);
      await apply(socket(1));
      host.systemctl('start', 'app.socket', 'app.service', 'user.service');
    });

    it('restarts that too, and what requires it, unless each connection has its own', async () => {
      expect(messages(await converge(socket(2)))).to.include('restarts app.service too');
      expect(systemd.runs('app.socket')).to.include('=2');
      expect(running()).to.have.length(3);
      systemd.verbs();
      await apply(socket(3, 'Accept=yes\n'));
      expect(systemd.verbs()).to.deep.equal(['daemon-reload', 'restart app.socket']);
    });

    it('is finished by the next run, if one ends while they are stopped', async () => {
      await endingAt('stop', socket(2));
      host.systemctl('stop', 'app.socket', 'app.service');
      await converge(socket(2));
      expect(running()).to.include.members(['app.socket', 'app.service']);
    });

    it('does the same for a pruned drop-in', async () => {
      const stack = (contents?) =>
        host.stack((s) => {
          s.add(Service, 'app.socket');
          if (contents) s.add(DropIn, 'app.socket/a', { contents });
        });
      await apply(stack('#\n'));
      expect(messages(await apply(stack(), { prune: true }))).to.include('app.service too');
      expect(running()).to.have.length(3);
    });

    it('brings back one that is down', async () => {
      host.systemctl('stop', 'app.socket');
      await converge(app(undefined, { running: true }, 'app.socket'));
      expect(running()).to.have.length(3);
    });
  });

  describe('of a service that does not last', () => {
    it('fails with its journal, so that its predecessor is not pruned, and it stays the stack’s', async () => {
      await apply(app(unit(), { running: true }, 'old'));
      systemd.turnOn('app.service.journal', 'its pid file already exists\n');
      const run = apply(app(unit('crash')), { prune: true });
      const error = await failure(run, 'TASK_FAILED', 'did not keep running: it exited with 3');
      expect(error.hint).to.include('its pid file already exists');
      expect(systemd.runs('old.service')).to.equal(unit());
      await destroy(host.stack());
      expect([host.links(), systemd.hasFailed('app.service')]).to.deep.equal([{}, false]);
    });

    it('fails if systemd has restarted it, and the next plan does not take it for well', async () => {
      const stack = app(unit('crash\nRestart=always'));
      await failure(apply(stack), 'TASK_FAILED', 'did not keep running');
      const planned = await plan(stack);
      assertPlan(planned, { 'host.Service/app': ['update', 'restart'] });
      systemd.turnOn('activating');
      await failure(apply(planned), 'TASK_FAILED', 'did not keep running');
    });

    it('fails for a refresh too', async () => {
      host.put(`${VENDOR}/app.service`, unit('dies'));
      systemd.turnOn('app.service');
      await failure(apply(configured('', {})), 'TASK_FAILED', 'did not keep running');
    });

    for (const [text, cause, cure] of [
      [unit('dies'), 'exited with 3', 'Correct its program'],
      [`[Unit]\nConditionPathExists=/nope\n${unit('true\nType=oneshot')}`, 'skipped', 'Meet its'],
      [unit('true\nType=oneshot'), 'one-shot', 'RemainAfterExit=yes'],
    ]) {
      it(`names the cause and the cure: ${cause}`, async () => {
        const error = await failure(apply(app(text)), 'TASK_FAILED', cause);
        expect(error.hint).to.include(cure);
      });
    }

    it('keeps the journal of a secret unit, and known secrets in any, out of the error', async () => {
      systemd.turnOn('app.service.journal', 'Unknown key hunter2hunter2 in section\n');
      const hidden = await failure(apply(app(secret(unit('dies')))), 'TASK_FAILED');
      expect(hidden.message).not.to.include('Unknown key');
      systemd.turnOn('b.service.journal', 'The password hunter2hunter2 is wrong\n');
      const stack = host.stack((s) => {
        const after = s.add(File, '/password', { contents: secret('hunter2hunter2') });
        s.add(Service, 'b', { unit: unit('dies'), running: true }, { after });
      });
      const masked = await failure(apply(stack), 'TASK_FAILED');
      expect(masked.message).to.include('is wrong').and.not.to.include('hunter2');
    });

    it('works once it is mended, although it has hit its start limit', async () => {
      host.put(`${VENDOR}/app.service`, unit());
      systemd.turnOn('app.service.failed');
      await converge(configured('mended', { running: true }));
    });

    it('is a restart for a refresh or a new unit between crashes', async () => {
      await apply(configured('1', { unit: reloadable(), refresh: 'reload' }));
      for (const text of [reloadable(), unit()]) {
        systemd.turnOn('activating');
        await apply(configured('2', { unit: text, refresh: 'reload' }));
        expect(systemd.runs('app.service')).to.equal(text);
      }
    });
  });

  it('by a reload that the unit cannot do gets a notice in the plan, and an error with the cure', async () => {
    const stack = (contents, text = unit()) =>
      configured(contents, { unit: text, running: true, refresh: 'reload' });
    expect(messages(await converge(stack('1')))).to.include('cannot reload');
    expect(messages(await plan(stack('2')))).to.include('cannot reload');
    expect((await failure(apply(stack('2')), 'TASK_FAILED')).hint).to.include('Add ExecReload');
    expect(messages(await apply(stack('2', reloadable())))).not.to.include('cannot reload');
    expect(messages(await plan(stack('3', reloadable())))).to.equal('');
  });

  it('is refused for an empty unit', () => failure(plan(app('')), 'INVALID_VALUE', 'for a mask'));
});
