import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import {
  ABSENT,
  apply,
  defineTask,
  explain,
  field,
  formatExplanation,
  output,
  plan,
  secret,
  Stack,
  t,
  Task,
  type Explanation,
} from '../../../src/index.js';
import { File, Host } from '../../../tasks/host/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
import { MemoryStore } from '../../support/memory-store.js';
import { scratch } from '../../support/scratch.js';

/** A stack of one task with these fields, whose `find` returns `found`. */
function one(fields, found, props, options = {}, hooks = {}) {
  class Subject extends Task {
    async find() {
      return found;
    }
    async apply() {}
  }
  Object.assign(Subject.prototype, hooks);
  defineTask(Subject, 'test.Subject', fields);
  const stack = new Stack('test', { inventory: new MemoryStore() });
  stack.add(Subject, 'it', props, options);
  return stack;
}

const verdicts = ({ fields }: Explanation) =>
  fields.map(({ path, rule, verdict }) => `${path} ${rule} ${verdict}`);
const everything = (explanation: Explanation) =>
  JSON.stringify(explanation) + formatExplanation(explanation);
const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.fail('It did not fail.'),
    (error) => error,
  );

describe('explain', () => {
  it('gives each field its rule and verdict', async () => {
    const stack = one(
      {
        size: field(t.quantity),
        mode: field(t.fileMode),
        free: field(t.integer),
        how: field(t.boolean, { setting: true }),
        seed: field(t.integer, { createOnly: true }),
        pass: field(t.string, { writeOnly: 'size' }),
        held: field(t.integer),
        arn: field(t.string, { output: true }),
        gone: field(t.integer),
        tags: field(t.map(t.integer, { merge: true, ignore: ['sys'] })),
        ports: field(t.set(t.integer)),
        doc: field(t.json),
      },
      {
        size: '1Gi',
        mode: '0600',
        free: 3,
        seed: 1,
        held: 1,
        arn: 'arn:x',
        gone: 1,
        tags: { a: 1, foreign: 2, sys: 3 },
        ports: [1, 2],
        doc: { a: 1 },
      },
      {
        size: '1024Mi',
        mode: '0644',
        how: true,
        seed: 2,
        pass: 'p',
        held: 2,
        gone: ABSENT,
        tags: { a: 1 },
        ports: [2, 3],
        doc: { a: 2 },
      },
      { ignore: ['held'] },
    );
    const explanation = await explain(stack, 'it');
    expect(verdicts(explanation)).to.deep.equal([
      'size quantity same',
      'mode fileMode differs',
      'free dontCare skipped',
      'how setting skipped',
      'seed createOnly skipped',
      'pass writeOnly skipped',
      'held ignore skipped',
      'arn output skipped',
      'gone ABSENT differs',
      'tags.a integer same',
      'tags.foreign dontCare skipped',
      'tags.sys ignore skipped',
      'ports set same',
      'ports set differs',
      'ports set differs',
      'doc.a json differs',
    ]);
    expect(explanation.fields[0]).to.include({ actual: '1Gi', expected: '1024Mi' });
    expect(explanation.fields[2]).to.include({ actual: 3, expected: null });
    expect(explanation.site?.file).to.match(/explain\.test\.ts$/);
    expect(formatExplanation(explanation)).to.match(/mode +0600 +0644 +fileMode +differs/);
  });

  it('shows what checkChanges adds and drops', async () => {
    const checkChanges = async (_, changes) => {
      changes.drop('a');
      changes.add({ path: 'expiry', reason: 'it runs out', actual: 1, expected: 90 });
    };
    const stack = one({ a: field(t.integer) }, { a: 1 }, { a: 2 }, {}, { checkChanges });
    expect(verdicts(await explain(stack, 'it'))).to.deep.equal([
      'a checkChanges skipped',
      'expiry checkChanges differs',
    ]);
  });

  it('lists exactly the changes of the plan, whatever the values', async () => {
    const small = fc.integer({ min: 0, max: 2 });
    const key = fc.constantFrom('a', 'a.b', 'c');
    const item = fc.record({ k: key, v: small }, { requiredKeys: ['k'] });
    const document = fc.dictionary(
      key,
      fc.oneof(small, fc.array(small), fc.dictionary(key, small)),
    );
    const side = fc.record(
      {
        list: fc.array(small, { maxLength: 3 }),
        set: fc.array(item, { maxLength: 3 }),
        keyed: fc.uniqueArray(item, { selector: ({ k }) => k }),
        hidden: fc.dictionary(key, fc.array(small, { maxLength: 2 })),
        json: document,
        partial: document,
        any: document,
      },
      { requiredKeys: [] },
    );
    const object = t.object({ k: t.string, v: t.integer });
    const fields = {
      list: field(t.list(t.integer)),
      set: field(t.set(object)),
      keyed: field(t.keyed('k', object, { merge: true })),
      hidden: field(t.map(t.list(t.integer)), { secret: true }),
      json: field(t.json),
      partial: field(t.partialJson),
      any: field(),
    };
    const sorted = (changes) =>
      changes
        .map(({ path, actual, expected, reason }) =>
          JSON.stringify([path, actual, expected, reason]),
        )
        .sort();
    const ignore = fc.subarray(['json.a', 'keyed[*].v', 'any.c']);
    const property = fc.asyncProperty(
      fc.option(side, { nil: undefined }),
      side,
      ignore,
      async (found, props, ignore) => {
        const stack = one(fields, structuredClone(found), structuredClone(props), { ignore });
        const [step] = (await plan(stack)).steps;
        const { action, fields: rows } = await explain(stack, 'it');
        const differing = rows.filter(({ verdict }) => verdict === 'differs');
        expect([action, sorted(differing)]).to.deep.equal([
          step?.action ?? 'none',
          sorted(step?.changes ?? []),
        ]);
        expect(new Set(rows.map(({ path }) => /^\w+/.exec(path)![0]))).to.have.keys(
          Object.keys(fields),
        );
        const same = rows.filter(({ verdict, rule }) => verdict === 'same' && rule !== 'set');
        expect(same.filter(({ path }) => differing.some((row) => row.path === path))).to.deep.equal(
          [],
        );
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.SEED ?? 1),
      numRuns: Number(process.env.RUNS ?? 150),
    });
  });

  describe('keeps back', () => {
    const LEAK = 'hunter2hunter2';
    const url = t.custom({ name: 'url', canonical: (text: string) => new URL(text).host });
    const cases: Record<
      string,
      [spec: unknown, found: unknown, declared?: unknown, ignore?: string]
    > = {
      'a declared secret that is the same': [field(t.string), LEAK, secret(LEAK)],
      'the predecessor of a secret': [field(t.string), LEAK, secret('new')],
      'the other keys of a secret map': [
        field(t.map(t.string, { merge: true }), { secret: true }),
        { a: 'x', b: LEAK },
        { a: 'x' },
      ],
      "text that is don't care": [field(t.string), LEAK],
      'text that is ignored': [field(t.string), LEAK, 'placeholder', 'it'],
      'an ignored part of a document': [field(t.json), { a: LEAK }, { a: '' }, 'it.a'],
      'an undeclared part of a document': [
        field(t.partialJson),
        { a: 1, env: [{ value: LEAK }] },
        { a: 1 },
      ],
      'an undeclared part of a member of a set': [
        field(t.set(t.object({ a: t.integer, b: t.string }))),
        [{ a: 1, b: LEAK }],
        [{ a: 1 }],
      ],
      'what a canonical form drops': [field(url), `db://me:${LEAK}@db`, 'db://db'],
      'a URL with a password in an output': [
        field(t.string, { output: true }),
        `db://me:${LEAK}@db`,
      ],
      'a setting': [field(t.string, { setting: true }), undefined, LEAK],
    };
    for (const [title, [spec, found, declared, ignore]] of Object.entries(cases)) {
      it(title, async () => {
        const stack = one(
          { it: spec },
          { it: found },
          { it: declared },
          { ignore: [ignore ?? []].flat() },
        );
        expect(everything(await explain(stack, 'it')))
          .to.match(/\((secret|withheld)\)/)
          .and.not.include(LEAK);
      });
    }

    it('undeclared contents, credentials by name and known secrets, even with reveal', async () => {
      const root = scratch();
      writeFileSync(join(root, 'key'), LEAK);
      const host = new Stack('test', {
        connections: [new Host({ root })],
        inventory: new MemoryStore(),
      });
      host.add(File, '/key', { mode: '0600' });
      expect(everything(await explain(host, '/key', { reveal: true }))).not.to.include(LEAK);

      const fields = { shell: field(t.string), apiToken: field(t.string), copy: field(t.string) };
      const stack = one(fields, { shell: '/bin/sh', apiToken: 'abc', copy: LEAK }, {});
      stack.add(Thing, 'other', { value: secret(LEAK) });
      const { fields: rows } = await explain(stack, 'it', { reveal: true, target: 'it' });
      expect(rows.map(({ actual }) => actual)).to.deep.equal([
        '/bin/sh',
        { $: 'withheld' },
        { $: 'secret' },
      ]);
    });
  });

  describe('among other tasks', () => {
    let cloud: Cloud;
    const declare = ({ zone = 'a', value = '1', replace = 'createFirst' as any } = {}) =>
      cloud.stack((stack) => {
        const base = stack.add(Thing, 'base', { zone }, replace ? { replace } : {});
        const peer = stack.add(Thing, 'peer', { value });
        const tags = { base: output(base, 'arn'), own: value };
        const middle = stack.add(Thing, 'middle', { peer, tags });
        stack.add(Thing, 'top', {}, { refreshOn: middle, after: peer });
      });
    beforeEach(async () => {
      cloud = new Cloud();
      await apply(declare());
      cloud.takeLog();
    });

    it('follows a change back to its cause, past a dependency that changes to no effect', async () => {
      const stack = declare({ zone: 'b', value: '2' });
      const { action, waitsFor, causes } = await explain(stack, 'top');
      expect(action).to.equal('refresh');
      expect(waitsFor).to.deep.equal([
        { task: 'test.Thing/peer', action: 'update', reasons: ['after names it'] },
        { task: 'test.Thing/middle', action: 'update', reasons: ['refreshOn names it'] },
      ]);
      expect(causes).to.deep.equal([
        {
          task: 'test.Thing/middle',
          action: 'update',
          affects: 'test.Thing/top',
          paths: [],
          refreshes: true,
        },
        {
          task: 'test.Thing/base',
          action: 'replace',
          affects: 'test.Thing/middle',
          paths: ['tags.base'],
          refreshes: false,
        },
      ]);
      expect(verdicts(await explain(stack, 'middle'))).to.include('tags.base string unknown');
      expect(cloud.takeLog()).to.deep.equal([]);
    });

    it('explains a task whose change is refused, and fails for one that was never read', async () => {
      const stack = declare({ zone: 'b', replace: false });
      const explanation = await explain(stack, 'base');
      expect([explanation.action, explanation.error?.code]).to.deep.equal([
        'none',
        'IMMUTABLE_FIELD',
      ]);
      expect(verdicts(explanation)).to.include('zone string immutable');
      expect(await failureOf(explain(stack, 'top'))).to.include({ code: 'IMMUTABLE_FIELD' });
    });

    it('says what becomes of an object that is no longer declared', async () => {
      const stack = cloud.stack((made) => made.add(Thing, 'peer', { value: '1' }));
      expect((await explain(stack, 'top')).reason).to.include('prune would delete it');
      expect(await explain(stack, 'top', { prune: true })).to.include({ action: 'delete' });
    });

    it('refuses a pattern that names no task, several, or one that is left out', async () => {
      expect((await failureOf(explain(declare(), 'nope'))).detail).to.include('matches no task');
      expect((await failureOf(explain(declare(), '*p*'))).detail).to.include(
        'test.Thing/peer, test.Thing/top',
      );
      expect((await failureOf(explain(declare(), 'top', { exclude: 'base' }))).detail).to.include(
        'leaves out',
      );
    });
  });
});
