import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, output, plan, secret } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { Command, DropIn, File, Line, Service } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { fakeSystemd, unit, unitHost, UNITS, VENDOR } from './systemd.js';

const FILE = `${UNITS}/app.service`;
const asking = (install: string) => unit('true', install);
const [A, B] = ['WantedBy=a.target', 'WantedBy=b.target'];
const SOCKET = '[Socket]\nListenStream=1\n[Install]\nWantedBy=sockets.target\n';

/** The ways in which a stack can give app.service an [Install] section. */
const ways = {
  'its own unit': (s, install, props) => s.add(Service, 'app', { unit: asking(install), ...props }),
  'a secret File': (s, install, props) => {
    s.add(File, FILE, { contents: secret(asking(install)) });
    s.add(Service, 'app', props);
  },
  'a drop-in': (s, install, props) => {
    s.add(File, FILE, { contents: asking('') });
    s.add(DropIn, 'app/install', { contents: `[Install]\n${install}\n` });
    s.add(Service, 'app', props);
  },
};

describe('the links of a unit', () => {
  let host: ReturnType<typeof unitHost>;
  before(function () {
    needs(this, ['systemctl']);
  });
  beforeEach(() => (host = unitHost()));
  const paths = () => Object.keys(host.links());
  const app = (install, props: object = { enabled: true }, way = ways['its own unit']) =>
    host.stack((s) => way(s, install, props));
  const byHand = () => {
    host.put(`${VENDOR}/hand.target`, '[Unit]\n');
    host.systemctl('add-wants', 'hand.target', 'app.service');
  };

  const sections = [
    `${A} b.target\nAlias=one.service`,
    'RequiredBy=c.target\nAlias=%p-two.service\nAlso=app.socket',
    `${A}\r\nWantedBy=\r\n; ${A}\r\nWantedBy = "%N.target" \\\r\n# comment\r\n  d.target\r\n[Unit]\r\n${A}`,
    'Alias=three.service',
    '',
  ];
  for (const [title, way] of Object.entries(ways)) {
    it(`end as systemctl reenable leaves them, when ${title} changes`, async () => {
      const real = unitHost();
      for (const one of [host, real]) one.put(`${VENDOR}/app.socket`, SOCKET);
      for (const install of sections) {
        real.put(FILE, asking(install));
        real.systemctl('reenable', 'app.service');
        await converge(app(install, { enabled: true }, way));
        expect(host.links(), install).to.deep.equal(real.links());
      }
    });

    it(`show in the plan, and keep one made by hand, when ${title} changes`, async () => {
      await apply(app(A, { enabled: true }, way));
      byHand();
      rmSync(host.at('/var/lib/trueup'), { recursive: true });
      const planned = await plan(app(B, {}, way));
      const { changes } = planned.steps.find(({ task }) => task === 'host.Service/app')!;
      expect(changes.map(({ path }) => path)).to.include.members([
        'links[a.target.wants/app.service]',
        'links[b.target.wants/app.service]',
      ]);
      await apply(planned);
      expect(paths()).to.deep.equal([
        'b.target.wants/app.service',
        'hand.target.wants/app.service',
      ]);
      expect(existsSync(host.at(`${UNITS}/a.target.wants`))).to.equal(false);
    });

    it(`follow in the next run, if one ends between two links for ${title}`, async () => {
      const stopAt = async (target, install) => {
        // A file in the place of the folder stops the run at that link.
        host.put(`${UNITS}/${target}.wants`);
        await failure(apply(app(`${install} ${target}`, {}, way)), 'OCCUPIED');
        rmSync(host.at(`${UNITS}/${target}.wants`));
      };
      await apply(app(A, { enabled: true }, way));
      rmSync(host.at('/var/lib/trueup'), { recursive: true });
      await stopAt('y.target', A);
      await converge(app(`${A} y.target`, {}, way));
      expect(paths()).to.have.length(2);
      await stopAt('z.target', B);
      await converge(app('WantedBy=c.target', {}, way));
      expect(paths()).to.deep.equal(['c.target.wants/app.service']);
    });
  }

  it('follow a file that was written by a run that never got to the service', async () => {
    await apply(app(A, { enabled: true }, ways['a secret File']));
    host.put(FILE, asking(''));
    await converge(app('', {}, ways['a secret File']));
    expect(paths()).to.deep.equal([]);
  });

  it('follow the first drop-in of a shipped unit, after a run that never got to the service', async () => {
    host.put(`${VENDOR}/app.service`, asking(A));
    host.systemctl('enable', 'app.service');
    const stack = (program) =>
      host.stack((s) => {
        const refreshOn = s.add(DropIn, 'app/x', { contents: `[Install]\nWantedBy=\n${B}\n` });
        const after = s.add(
          Command,
          'between',
          { argv: [program], refreshOnly: true },
          { refreshOn },
        );
        s.add(Service, 'app', {}, { after });
      });
    await failure(apply(stack('false')), 'TASK_FAILED');
    await converge(stack('true'));
    expect(paths()).to.deep.equal(['b.target.wants/app.service']);
  });

  it('are repaired only for enabled: true, and never made for a unit that is disabled', async () => {
    await apply(app(A, {}));
    await converge(app(`${A} b.target`, {}));
    expect(paths()).to.deep.equal([]);
    await apply(app(`${A} b.target`));
    rmSync(host.at(`${UNITS}/b.target.wants/app.service`));
    assertPlan(await plan(app(`${A} b.target`, {})), {});
    await converge(app(`${A} b.target`));
    expect(paths()).to.have.length(2);
  });

  it('of unknown origin stay, with a notice', async () => {
    host.put(FILE, asking(A));
    host.systemctl('enable', 'app.service');
    host.put(FILE, asking(B));
    expect(messages(await converge(app(B)))).to.include(
      'a.target.wants/app.service may have been linked by hand',
    );
    expect(paths()).to.have.length(2);
    expect(messages(await converge(app(B, { enabled: false })))).to.include('also removes');
    expect(paths()).to.deep.equal([]);
  });

  it('lead to the file that overrides a shipped one, once they change', async () => {
    host.put(`${VENDOR}/app.service`, asking(A));
    host.systemctl('enable', 'app.service');
    await converge(app(`${A} b.target`));
    expect(Object.values(host.links())).to.deep.equal([FILE, FILE]);
  });

  it('follow a shipped file that is written through another path', async () => {
    host.put(`/usr${VENDOR}/app.service`, asking(A));
    symlinkSync('usr/lib', host.at('/lib'));
    host.systemctl('enable', 'app.service');
    await converge(
      host.stack((s) => [
        s.add(File, `/usr${VENDOR}/app.service`, { contents: asking(B) }),
        s.add(Service, 'app'),
      ]),
    );
    expect(paths()).to.deep.equal(['b.target.wants/app.service']);
  });

  it('follow from a reviewed plan that cannot know the new section', async () => {
    await apply(app(A));
    await converge(
      host.stack((s) => [
        s.add(Line, 'l', { path: FILE, match: '^WantedBy=', line: B }),
        s.add(Service, 'app', { enabled: true }),
      ]),
    );
    expect(paths()).to.deep.equal(['b.target.wants/app.service']);
    await converge(
      host.stack((s) => {
        const text = output(s.add(File, '/f', { contents: '' }), 'mode').map(() => asking(A));
        s.add(Service, 'app', { unit: text, enabled: true });
      }),
    );
    expect(paths()).to.deep.equal(['a.target.wants/app.service']);
  });

  it('of instances are not lost with a change to their template', async () => {
    const template = (install, enabled) =>
      host.stack((s) => {
        s.add(Service, 'app@', {
          unit: asking(`${install}\nDefaultInstance=main\nAlias=too@.service`),
          enabled,
        });
        s.add(Service, 'app@ours', { enabled: true });
      });
    await converge(template(A, true));
    host.systemctl('enable', 'app@theirs.service');
    await converge(template(B, true));
    const instances = [
      'a.target.wants/app@theirs.service',
      'b.target.wants/app@ours.service',
      'too@ours.service',
      'too@theirs.service',
    ];
    expect(paths()).to.have.members([
      ...instances,
      'b.target.wants/app@main.service',
      'too@.service',
    ]);
    await converge(template(B, false));
    expect(paths()).to.have.members(instances);
  });

  it('enable and disable an indirect unit through Also', async () => {
    host.put(`${VENDOR}/app.socket`, SOCKET);
    host.put(`${VENDOR}/app.service`, asking('Also=app.socket'));
    for (const enabled of [true, false]) {
      const stack = host.stack((s) => s.add(Service, 'app', { enabled }));
      assertPlan(await plan(stack), { 'host.Service/app': ['update', 'enabled'] });
      await converge(stack);
      expect(paths()).to.deep.equal(enabled ? ['sockets.target.wants/app.socket'] : []);
    }
  });

  it('of a unit in Also are made along with it, and left to a task that says otherwise', async () => {
    const both = (own, socket) =>
      host.stack((s) => {
        const after =
          own === undefined
            ? []
            : [ways['its own unit'](s, `${A}\nAlso=app.socket`, { enabled: own })];
        s.add(Service, 'app.socket', { unit: SOCKET, enabled: socket }, { after });
      });
    for (const [own, socket, expected] of [
      [true, undefined, ['a.target.wants/app.service', 'sockets.target.wants/app.socket']],
      [false, true, ['sockets.target.wants/app.socket']],
      [true, false, ['a.target.wants/app.service']],
    ] as const) {
      await converge(both(own, socket));
      expect(paths()).to.deep.equal(expected);
    }
    await apply(both(true, true));
    await apply(both(undefined, true), { prune: true });
    expect(paths()).to.deep.equal(['sockets.target.wants/app.socket']);
  });

  it('are refused in the plan where systemctl would refuse them', async () => {
    await failure(plan(app('WantedBy=nonsense')), 'INVALID_VALUE', 'not the name of a unit');
    await failure(plan(app('Alias=a.socket')), 'INVALID_VALUE', 'another kind of unit');
    await failure(
      plan(host.stack((s) => s.add(Service, 'app@', { unit: unit(), enabled: true }))),
      'INVALID_VALUE',
      'needs an instance',
    );
    host.put(`${VENDOR}/other.service`, asking('Alias=web.service'));
    host.systemctl('enable', 'other.service');
    await failure(plan(app('Alias=web.service')), 'OCCUPIED', 'web.service');
  });

  it('pass an alias on to a renamed service, and go with a destroy', async () => {
    await apply(app('Alias=web.service'));
    const renamed = host.stack((s) =>
      s.add(Service, 'next', { unit: asking('Alias=web.service'), enabled: true }),
    );
    await failure(plan(renamed), 'OCCUPIED', 'web.service');
    await apply(await plan(renamed, { prune: true }));
    expect(host.links()).to.deep.equal({ 'web.service': `${UNITS}/next.service` });
    await destroy(renamed);
    expect([paths(), existsSync(host.at('/var/lib/trueup/units/next.service.json'))]).to.deep.equal(
      [[], false],
    );
  });

  it('follow a drop-in that is pruned or absent, and systemd is told', async () => {
    const systemd = fakeSystemd();
    try {
      host.put(`${VENDOR}/app.service`, asking(A));
      const stack = (options?) =>
        host.stack((s) => {
          if (options)
            s.add(DropIn, 'app/x', { contents: `[Install]\nWantedBy=\n${B}\n` }, options);
          s.add(Service, 'app', { enabled: true });
        });
      for (const options of [undefined, { absent: true }]) {
        await apply(stack({}));
        expect(paths()).to.deep.equal(['b.target.wants/app.service']);
        systemd.verbs();
        const planned = await plan(stack(options), { prune: true });
        expect(JSON.stringify([planned.steps, planned.notices])).to.include(
          'b.target.wants/app.service',
        );
        await apply(planned);
        expect([paths(), systemd.verbs()]).to.deep.equal([
          ['a.target.wants/app.service'],
          ['daemon-reload'],
        ]);
      }
    } finally {
      systemd.restore();
    }
  });
});
