import { expect } from 'chai';
import { formatPlan, formatPlanMarkdown, formatResult, type Plan } from '../../src/index.js';

const range = (count: number) => Array.from({ length: count }, (_, i) => i + 1);

const change = (path: string, actual: unknown, expected: unknown) => ({
  path,
  actual,
  expected,
  reason: 'why',
  kind: actual === null ? 'missing' : 'differs',
});
const added = (path: string, value: unknown) => change(path, null, value);
const step = (action: string, task: string, changes: object[] = [], rest = {}) => ({
  action,
  task,
  changes,
  ...rest,
});

function planOf(steps: ReturnType<typeof step>[], rest = {}): Plan {
  const summary = { create: 0, update: 0, replace: 0, delete: 0, refresh: 0, unchanged: 0 };
  for (const { action } of steps) summary[action]++;
  const empty = { notices: [], undeclared: [], targets: [], outputs: {} };
  return { stack: 's', hasChanges: true, summary, steps, ...empty, ...rest } as any;
}

const squeezed = (text: string) => text.split('\n').map((line) => line.trim().replace(/ +/g, ' '));
const body = (plan: Plan, options = {}) => squeezed(formatPlan(plan, options)).slice(2, -2);

describe('a large plan', () => {
  describe('on many connections', () => {
    const targets = range(48).map((i) => ({ connection: `host@web${i}`, id: '', label: 'x' }));
    const config = (i: number, port = 8080) =>
      step('update', `host.File//etc/app.conf@web${i}`, [
        change('contents', 'port = 80\n', `port = ${port}\n`),
      ]);

    it('shows an identical step once, and another on its own', () => {
      const restart = (i) =>
        step('refresh', `host.Service/app@1@web${i}`, [], { refreshedBy: [config(i).task] });
      const steps = [...range(47).map((i) => config(i)), ...range(47).map(restart), config(48, 9)];
      expect(squeezed(formatPlan(planOf(steps, { targets })))).to.eql([
        'Stack s · 48 hosts',
        '',
        '~ host.File /etc/app.conf on 47 hosts: web1, web2, web3, …',
        ...['contents @@ -1,1 +1,1 @@', '-port = 80', '+port = 8080'],
        '↻ host.Service app@1 on the same 47 hosts · because host.File /etc/app.conf changes',
        '~ host.File /etc/app.conf@web48',
        ...['contents @@ -1,1 +1,1 @@', '-port = 80', '+port = 9'],
        '',
        '48 to update, 47 to refresh',
      ]);
    });

    it('names every connection on which an object is deleted or replaced', () => {
      for (const action of ['delete', 'replace']) {
        const steps = range(47).flatMap((i) => [config(i), step(action, `host.Line/old@web${i}`)]);
        for (const format of [formatPlan, formatPlanMarkdown]) {
          const names = format(planOf(steps, { targets }))
            .split('host.Line')[1]
            .match(/web\d+/g);
          expect(names!.slice(0, 47)).to.eql(range(47).map((i) => `web${i}`));
        }
      }
    });
  });

  describe('of many objects', () => {
    const upgrade = planOf(
      range(50).map((i) =>
        step('update', `a.B/o${i}`, [
          change('labels.chart', 'c1', 'c2'),
          ...(i === 31 ? [change('image', 'app:1', 'app:2')] : []),
          change('labels.version', 'v1', 'v2'),
        ]),
      ),
    );

    it('shows the changes that they share once, so that another stands out', () => {
      expect(body(upgrade)).to.eql([
        '~ a.B 50 objects with these changes in common',
        'o1, o2, o3 and 47 more',
        'labels.chart c1 → c2',
        'labels.version v1 → v2',
        '~ a.B o31 also in a group above',
        'image app:1 → app:2',
      ]);
      expect(formatPlanMarkdown(upgrade))
        .to.include('<summary>50 to update')
        .and.not.include('Left');
    });

    it('is a line a task as a summary, and every change in full', () => {
      expect(body(upgrade, { detail: 'summary' })).to.eql(range(50).map((i) => `~ a.B o${i}`));
      expect(body(upgrade, { detail: 'full' })).to.have.length(151);
      expect(formatPlanMarkdown(upgrade, { detail: 'summary' })).not.to.include('labels');
      expect(() => formatPlan(upgrade, { detail: 'all' as any })).to.throw("'summary' or 'full'");
    });

    it('does not merge changes that only look alike', () => {
      const long = (i) => `${'x'.repeat(300)}${i}`;
      const secret = { $: 'secret' };
      for (const action of ['create', 'update'])
        for (const of of [(i) => added('v', long(i)), () => change('v', secret, secret)]) {
          const steps = range(5).map((i) => step(action, `a.B/o${i}`, [of(i)]));
          expect(body(planOf(steps))).to.have.length(10);
        }
    });

    it('formats 20,000 steps, alike or not', () => {
      const steps = range(20_000).map((i) =>
        step(i % 2 ? 'update' : 'create', `a.B/o${i}`, [
          change('all', 1, 2),
          change('some', 0, i % 1000),
          change('own', 0, i),
        ]),
      );
      expect(formatPlan(planOf(steps))).to.match(/own +0 → 19999\n/);
      expect(formatPlanMarkdown(planOf(steps)).length).to.be.within(60_000, 65_000);
    });
  });

  describe('with many new values', () => {
    const container = 'spec.template.spec.containers[app]';
    const vars = range(70).map((i) => added(`${container}.env[V${i}].value`, `value${i}`));

    it('shows a changed or removed value before any of them', () => {
      const changes = [
        ...vars,
        change(`${container}.image`, 'app:1', 'app:2'),
        change('paused', 'yes', { $: 'absent' }),
        added(`${container}.securityContext.privileged`, true),
      ];
      const preview = planOf([step('update', 'kubernetes.Object/web', changes)]);
      for (const format of [formatPlan, formatPlanMarkdown]) {
        expect(format(preview)).to.include('app:1 → app:2').and.include('yes → (absent)');
        expect(format(preview)).to.include('privileged').and.include('51 more new values, folded');
        expect(format(preview, { detail: 'full' }))
          .to.include('value70')
          .and.not.include('fold');
      }
    });

    it('shows a changed line of text after many new lines', () => {
      for (const count of [100, 2000]) {
        const fresh = range(count).map((i) => `new${i} = 1\n`);
        const edit = change('contents', 'a\nport = 80\n', `a\n${fresh.join('')}port = 8080\n`);
        const preview = planOf([step('update', 'host.File/f', [edit])]);
        expect(body(preview)).to.include.members(['-port = 80', '+port = 8080']);
        expect(body(preview)).to.have.length.below(45);
        expect(body(preview, { detail: 'full' })).to.include.members(
          fresh.map((line) => `+${line.trim()}`),
        );
      }
    });

    it('folds a first install of 50 objects into 200 lines, with what is telling', () => {
      const labels = range(6).map((i) => added(`labels.l${i}`, 'label'));
      const rules = range(12).flatMap((i) => [
        added(`body.rules[${i}].resources[0]`, i === 12 ? 'secrets' : `things${i}`),
        added(`body.rules[${i}].verbs[0]`, 'get'),
      ]);
      const schema = range(300).map((i) => added(`spec.openAPIV3Schema.p${i}.replicas`, 'schema'));
      const kinds = [
        (i) => [...vars, added(`${container}.image`, `app:${i}`), added('spec.replicas', 3)],
        (i) => [...rules, added('body.other', i)],
        (i) => [...schema, added('spec.names.kind', `Kind${i}`)],
      ];
      const steps = range(50).map((i) =>
        step('create', `kubernetes.Object/o${i}`, [...labels, ...kinds[i % 3](i)]),
      );
      const text = formatPlan(planOf(steps));
      expect(text.split('\n')).to.have.length.within(150, 200);
      expect(text).not.to.match(/schema|label|env\[/);
      expect(text.match(/\.image +app:\d+\n +spec.replicas +3/g)).to.have.length(16);
      expect(text.match(/\{ resources: \["secrets"\], verbs: \["get"\] \}/g)).to.have.length(17);
      expect(text.match(/folded from \d+ values/g)).to.have.length(50);
      expect(text).to.match(/with \d+ more lines like these/);
    });

    it('shows each hook of a release, however much is folded', () => {
      const hooks = range(12).map((i) => ({
        path: `pre-install[${i}]`,
        actual: null,
        expected: `Job${i}`,
        reason: 'runs',
      }));
      for (const changes of [hooks, [...hooks, ...vars]]) {
        const others = range(50).map((i) => step('create', `a.B/o${i}`, [...vars, added('v', i)]));
        const lines = body(planOf([step('create', 'kubernetes.Hooks/h', changes), ...others]));
        expect(lines.slice(1, 13)).to.eql(range(12).map((i) => `pre-install[${i}] Job${i} (runs)`));
      }
    });

    it('folds the creations of any pack', () => {
      const file = (i) => [added('contents', `${i}\n`.repeat(30)), added('mode', '0600')];
      const lines = body(planOf(range(50).map((i) => step('create', `a.File/f${i}`, file(i)))));
      expect(lines.slice(0, 3)).to.eql([
        '+ a.File f1 folded from 2 values',
        'contents (30 lines)',
        'mode 0600',
      ]);
    });
  });

  it('cuts no value in full', () => {
    const long = 'x'.repeat(900);
    const changes = [change('a', `${long}1`, `${long}2`), change('b', 'a\n', `${long}3\n`)];
    const preview = planOf([step('update', 'a.B/c', changes, { settings: { c: `${long}4` } })]);
    for (const format of [formatPlan, formatPlanMarkdown])
      expect(format(preview, { detail: 'full' }).match(/x{900}\d/g)).to.have.length(4);
  });

  it('gives the room of a comment to changed values before new ones', () => {
    const news = (i) => range(8).map((n) => added(`new${n}`, `${i}`.padEnd(100, 'x')));
    const steps = [
      ...range(300).map((i) => step('create', `a.B/c${i}`, news(i))),
      step(
        'update',
        'a.B/huge',
        range(500).map((i) => change(`v${i}`, 'a', 'b')),
      ),
      ...range(60).map((i) => step('update', `a.B/u${i}`, [...news(i), change('v', 0, i)])),
    ];
    const text = formatPlanMarkdown(planOf(steps), { maxLength: 8_000 });
    expect(text.length).to.be.at.most(8_000);
    expect(text.match(/ 0 → \d+/g)).to.have.length(60);
    expect(text)
      .to.match(/v1 +a → b/)
      .and.include('the details of 61 to update');
  });

  it('shows a list of settings a line an item', () => {
    const hooks = range(12).map((i) => `pre-upgrade: Job/migrate-${i}`);
    const lines = body(planOf([step('refresh', 'a.B/c', [], { settings: { hooks } })]));
    expect(lines.slice(1)).to.eql([`hooks ${hooks[0]}`, ...hooks.slice(1)]);
  });

  describe('with notices', () => {
    const warning = 'Warning: its data is lost.';
    const notices = range(30).flatMap((i) => [
      { task: `a.B/n${i}`, message: 'Adopted.' },
      { task: `a.B/w${i}`, message: warning },
    ]);

    it('shows an identical one once, unless in full', () => {
      const preview = planOf([], { notices });
      for (const text of [formatPlan(preview), formatResult(preview as any)])
        expect(squeezed(text)).to.include.members([
          '! 30 tasks: Adopted.',
          'a.B/n1, a.B/n2, a.B/n3 and 27 more',
        ]);
      expect(formatPlan(preview, { detail: 'full' }).match(/Adopted/g)).to.have.length(30);
    });

    it('shows a warning loudly, with all of its tasks, whatever else has no room', () => {
      const deletions = range(900).map((i) => step('delete', `a.B/d${i}`));
      const preview = planOf(deletions, { notices });
      for (const text of [
        formatPlan(preview, { detail: 'summary' }),
        formatPlanMarkdown(preview, { maxLength: 4_000 }),
      ]) {
        expect(text).to.include(warning);
        expect(text.match(/a\.B\/w\d+/g)).to.have.length(30);
      }
      expect(formatPlan(preview, { color: true })).to.include(
        `\x1b[1m\x1b[31m! 30 tasks: ${warning}`,
      );
    });
  });
});
