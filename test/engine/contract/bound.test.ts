import { expect } from 'chai';
import {
  apply,
  formatPlan,
  formatPlanMarkdown,
  interpolate,
  loadPlan,
  output,
  plan,
  secret,
} from '../../../src/index.js';
import { Cloud, named, thing } from '../../support/cloud.js';
import { installer, marked, script } from '../../support/contract.js';
import { actions, failure } from '../../support/expect.js';

describe('a reviewed plan binds what is done', () => {
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));
  const save = async (...declared) => (await plan(cloud.stack(...declared))).serialize();
  const applySaved = (text, ...declared) => apply(loadPlan(cloud.stack(...declared), text));
  const stale = async (text, declared, ...words) => {
    cloud.takeLog();
    await failure(applySaved(text, declared), 'PLAN_STALE', ...words);
    expect(cloud.log).to.eql([]);
  };

  it('shows which object a deletion is of, and deletes no other', async () => {
    for (const label of ['one', 'two']) cloud.plant({ label });
    const old = (label) => named('old', { label }, { absent: true });
    const reviewed = await plan(cloud.stack(old('one')));
    for (const format of [formatPlan, formatPlanMarkdown])
      expect(format(reviewed)).to.match(/label +one/);
    await stale(reviewed.serialize(), old('two'), 'it is now the object');
  });

  describe('beside a secret', () => {
    const running = (argv) =>
      script('run', { argv }, { refreshOn: named('config', { value: '2' }) });
    beforeEach(() => apply(cloud.stack(script('run'), named('config'))));
    const forms = {
      'a word of a list': (word, pw) => [word, secret(pw)],
      'the text around it': (word, pw) => [interpolate`--user=${word} --pw=${secret(pw)}`],
      'a word beside one that is not marked there': (word, pw) => (stack) => {
        named('holder', { password: pw })(stack);
        return [`${word} ${pw}`];
      },
    };
    for (const [what, argv] of Object.entries(forms)) {
      it(`binds ${what}, and says nothing of the secret`, async () => {
        const text = await save(running(argv('backup', 'swordfish')));
        expect(await save(running(argv('backup', 'pikefish')))).to.equal(text);
        await stale(text, running(argv('wipe', 'swordfish')), 'argv');
        await applySaved(text, running(argv('backup', 'pikefish')));
        expect(cloud.log).to.include('refresh run');
      });
    }

    it('shows what a refresh runs', async () => {
      const reviewed = await plan(cloud.stack(running(['backup', '--all'])));
      expect(reviewed.steps[1].settings).to.eql({ argv: ['backup', '--all'] });
      expect(formatPlan(reviewed)).to.match(/argv +.*backup.*--all/);
    });
  });

  it('binds how a value that is not known yet is worked out', async () => {
    const from = (source, field) =>
      named('user', { value: (stack) => output(thing(source)(stack), field) });
    const text = await save(from('a', 'id'));
    await stale(text, from('a', 'arn'), 'the declaration of value');
  });

  it('binds a plain value that takes the place of a secret', async () => {
    await apply(cloud.stack(named('a', { value: secret('swordfish') })));
    await stale(await save(named('a', { value: '1' })), named('a', { value: '2' }), 'value');
  });

  it('binds the options of a task that it writes', async () => {
    await stale(await save(named('a')), named('a', {}, { adopt: true }), 'the option adopt');
  });

  const changes = {
    adopt: [() => cloud.plant({ label: 'a' }), { adopt: true }, 'be adopted'],
    unprotect: [
      () => apply(cloud.stack(marked('a', {}, { protect: true }))),
      { protect: false },
      'lose its protection',
    ],
    release: [
      () => apply(cloud.stack(marked('a'))),
      { lifecycle: 'ExistsAndValidates' },
      'be given up',
    ],
  } as const;
  for (const [kind, [prepare, options, words]] of Object.entries(changes)) {
    it(`shows and binds the change of ownership "${kind}"`, async () => {
      await prepare();
      const changed = marked('a', {}, options);
      await stale(await save(marked('a')), changed, words);
      const reviewed = await plan(cloud.stack(changed));
      expect([reviewed.hasChanges, reviewed.ownership]).to.eql([
        true,
        [{ task: 'test.Marked/a', kind }],
      ]);
      expect(formatPlan(reviewed)).to.include(`1 to ${kind}`);
      expect((await applySaved(reviewed.serialize(), changed)).ownership).to.eql(
        reviewed.ownership,
      );
      expect((await plan(cloud.stack(changed))).hasChanges).to.equal(false);
    });
  }

  describe('after a task with side effects', () => {
    const declared = (value = 'ours') => {
      const after = installer('pkg', { ships: ['config', 'daemon', 'sample'] });
      const config = named('config', { value }, { after });
      return (stack) =>
        [
          named('daemon', {}, { refreshOn: config }),
          named('sample', {}, { absent: true, after }),
        ].map((one) => one(stack));
    };

    it('says what may follow, and applies', async () => {
      const reviewed = await plan(cloud.stack(declared()));
      expect(
        reviewed.followUps.map(({ action, task, after }) => `${action} ${task} ${after}`),
      ).to.eql([
        'update test.Named/config test.Installer/pkg',
        'update test.Named/daemon test.Installer/pkg',
        'delete test.Named/sample test.Installer/pkg',
      ]);
      for (const format of [formatPlan, formatPlanMarkdown])
        expect(format(reviewed))
          .to.include('sample')
          .and.include('if it is there after test.Installer pkg');
      expect(actions(await applySaved(reviewed.serialize(), declared()))).to.eql([
        'create test.Installer/pkg',
        'update test.Named/config',
        'refresh test.Named/daemon',
        'delete test.Named/sample',
      ]);
      expect((await plan(cloud.stack(declared()))).followUps).to.eql([]);
    });

    it('can be applied again after a failure', async () => {
      const text = await save(declared());
      cloud.failOn('update config', 'Broken', 1);
      await failure(applySaved(text, declared()), 'TASK_FAILED');
      await applySaved(text, declared());
      expect(cloud.named('config').value).to.equal('ours');
    });

    it('allows no deletion that it did not show, and binds a task that needed no step', async () => {
      cloud.plant({ label: 'config', value: 'ours' });
      const config = (props) => named('config', props, { after: installer('pkg') });
      const text = await save(config({ value: 'ours' }));
      await stale(text, config({}), 'the declaration of value');
      const both = (stack) =>
        named('x', {}, { absent: true, after: config({ value: 'ours' }) })(stack);
      await stale(text, both, 'it may now be deleted');
    });
  });

  it('keeps the members that it does not know', async () => {
    const later = JSON.parse(await save(named('a')));
    for (const part of [later, later.steps[0], later.steps[0].changes[0], later.scope])
      part.later = 1;
    const loaded = loadPlan(cloud.stack(named('a')), JSON.stringify(later));
    expect(JSON.parse(loaded.serialize())).to.eql(later);
    expect(actions(await apply(loaded))).to.eql(['create test.Named/a']);
  });

  it('goes by no wording', async () => {
    await apply(cloud.stack(thing('a', { zone: 'z1' })));
    const changed = thing('a', { zone: 'z2' }, { replace: 'createFirst' });
    const text = (await save(changed)).replace(/"reason": ".*"/g, '"reason": "reworded"');
    expect((await applySaved(text, changed)).summary.replace).to.equal(1);
  });
});
