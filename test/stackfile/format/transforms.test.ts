import { inspect } from 'node:util';
import { expect } from 'chai';
import { Exclude, Expose, instanceToPlain, plainToInstance, Transform } from 'class-transformer';
import { parse } from 'yaml';
import * as trueup from '../../../src/index.js';
import { describeType } from '../../../src/report/type-catalog.js';
import { formatType } from '../../../src/report/type-text.js';
import { mistakes, read, resolved } from '../support.js';

const { defineTask, field, formatStackFile, interpolate, output, resource, secret, t } = trueup;

const toClass = (fn) => Transform(({ value, obj }) => fn(value, obj), { toClassOnly: true });
const toPlain = (fn) => Transform(({ value, obj }) => fn(value, obj), { toPlainOnly: true });
const fail = (value) => {
  throw new Error(`cannot take ${inspect(value)}`);
};
const kilobytes = [
  toClass((text) => (/^\d+k$/.test(text) ? parseInt(text) * 1000 : fail(text))),
  toPlain((bytes) => `${bytes / 1000}k`),
];

/** Decorates the fields of a class, each given as its type and then its decorators. */
function decorate(Class, fields: Record<string, any[]>) {
  for (const [name, [type, ...decorators]] of Object.entries(fields)) {
    (typeof type === 'function' ? type : field(type))(Class.prototype, name);
    for (const decorator of decorators) decorator(Class.prototype, name);
  }
  return Class;
}

class Base extends trueup.Task {
  async find() {
    return undefined;
  }
  async apply() {}
}

/** Defines the type `decorated.Disk` anew. */
const disk = (fields, Parent = Base) =>
  defineTask(decorate(class Disk extends Parent {}, fields), 'decorated.Disk');

/** A stack of one such task, whose fields are on line 4. */
const file = (fields: string, more = '') =>
  `name: s\ntasks:\n- { type: decorated.Disk, name: a,\n  fields: { ${fields} } }\n${more}`;
const first = async (text: string, options = {}) => (await read(text, options)).tasks[0] as any;

function stackOf(Class, props) {
  const stack = new trueup.Stack('s');
  stack.add(Class, 'a', props);
  return stack;
}

/** The fields as they are written, and the task that is read back from them. */
async function roundTrip(stack, options = {}, env = {}) {
  const data = parse(await formatStackFile(stack, options));
  delete data.imports;
  const { tasks } = await read(JSON.stringify(data), { env });
  return { written: data.tasks.at(-1).fields, task: tasks.at(-1) as any };
}

const Partition = decorate(class Partition {}, {
  mountPoint: [field(t.string, { required: true }), Expose({ name: 'mount_point' })],
  size: [t.integer, ...kilobytes],
});
const sized = () =>
  disk({
    maxSize: [field(t.integer, { required: true }), Expose({ name: 'max_size' }), ...kilobytes],
    parts: [
      t.keyed(
        'mountPoint',
        t.object(() => Partition),
      ),
    ],
  });

describe('@Expose({ name }) and @Transform', () => {
  it('apply when a file is written and read, also in nested classes', async () => {
    const props = { maxSize: 5000, parts: [{ mountPoint: '/', size: 2000 }] };
    const { written, task } = await roundTrip(stackOf(sized(), props));
    expect(written).to.eql({ max_size: '5k', parts: [{ mount_point: '/', size: '2k' }] });
    expect(task.toJSON()).to.eql({ name: 'a', ...props });
  });

  it("accept the field's own name too, but not both", async () => {
    sized();
    expect((await first(file('maxSize: 5k, parts: [{ mountPoint: / }]'))).toJSON()).to.eql({
      name: 'a',
      maxSize: 5000,
      parts: [{ mountPoint: '/' }],
    });
    expect(await mistakes(read(file('max_size: 5k, maxSize: 6k')))).to.eql([
      '4:27 INVALID_VALUE max_size is given twice, here as maxSize. Keep one.',
    ]);
  });

  const errors = {
    'maxsize: 1k': 'maxsize is not a field of this type. Did you mean max_size?',
    'parts: []': 'max_size is required',
    'max_size: 1k, parts: [{ size: 1k }]': 'parts[0].mount_point is required',
    'max_size: 1k, parts: [{ mount_point: a }, { mount_point: a }]': 'the same mount_point',
    'max_size: { $output: decorated.Disk/a.maxsize }': 'Did you mean max_size?',
    'max_size: lots': "4:23 INVALID_VALUE The @Transform of max_size failed: cannot take 'lots'.",
  };
  for (const [fields, words] of Object.entries(errors))
    it(`name the key in the error for ${fields}`, async () => {
      sized();
      expect((await mistakes(read(file(fields)))).join()).to.include(words);
    });

  it('show in trueup types', () => {
    const text = formatType(describeType(sized()), { color: false });
    expect(text).to.match(/max_size +integer +required, transformed, in code: maxSize/);
    expect(text).to.include('keyed(mount_point, object)').and.include('parts[*].mount_point');
  });

  it('are inherited, and give what class-transformer itself gives', async () => {
    const append = (letter, options = {}) => Transform(({ value }) => value + letter, options);
    const Parent = decorate(class extends Base {}, {
      one: [t.string, Expose({ name: 'parent' }), append('a'), append('b', { toClassOnly: true })],
      two: [t.string, Expose({ name: 'inherited', toPlainOnly: true })],
    });
    const Disk = disk(
      {
        one: [t.string, Expose({ name: 'child' }), append('c'), append('d', { groups: ['api'] })],
        three: [t.string, Transform(({ key, type }) => `${key} ${type}`)],
      },
      Parent,
    );
    const given = { child: 'x', inherited: 'y', three: 'z' };
    const stack = await read(file(JSON.stringify(given).slice(1, -1)));
    const { one, two, three } = plainToInstance(Disk, given) as any;
    expect(stack.tasks[0]).to.include({ one, two, three }).and.include({ one: 'xbac' });
    const { name, ...wanted } = instanceToPlain(stack.tasks[0]);
    expect(name).to.equal('a');
    expect((await roundTrip(stack)).written).to.eql(wanted);
  });

  it('do not use a name that another field has', async () => {
    disk({ a: [t.string, Expose({ name: 'b' })], b: [t.string] });
    expect(await first(file('a: x, b: y'))).to.include({ a: 'x', b: 'y' });
  });

  it('leave out a field with @Exclude', async () => {
    const Disk = disk({ note: [t.string, Exclude({ toPlainOnly: true })], size: [t.integer] });
    expect((await roundTrip(stackOf(Disk, { note: 'x', size: 1 }))).written).to.eql({ size: 1 });
  });
});

describe('a @Transform', () => {
  it('may take another shape than its field, and its result is validated', async () => {
    const Disk = disk({
      on: [t.enum(['up', 'down']), toClass((v) => (v ? 'up' : 'down')), toPlain((v) => v === 'up')],
      pair: [
        t.object({ low: t.integer }),
        toClass(({ from }) => ({ low: from })),
        toPlain(({ low }) => ({ from: low })),
      ],
      body: [t.resource, toClass((text) => text.slice(1)), toPlain((text) => `>${text}`)],
    });
    const props = { on: 'down', pair: { low: 1 }, body: resource.text('a') };
    const { written, task } = await roundTrip(stackOf(Disk, props));
    expect(written).to.eql({ on: false, pair: { from: 1 }, body: '>a' });
    expect(task).to.deep.include({ ...props, body: 'a' });
    expect(await mistakes(read(file('pair: { from: x }')))).to.eql([
      '4:19 INVALID_VALUE pair.low must be a whole number below 2^53. ',
    ]);
  });

  it('sees variables and other fields, and is not called for a field left out or null', async () => {
    disk({
      unit: [t.string],
      size: [t.string, toClass((value, obj) => value + obj.unit)],
      a: [t.string, toClass(fail)],
      b: [t.string, toClass(fail)],
    });
    const text = file('size: { $var: n }, unit: k, a: null', 'variables: { n: { default: 1.10 } }');
    expect(await first(text)).to.include({ size: '1.10k', a: null });
  });

  it('is skipped for an output or a secret, which must be what the field takes', async () => {
    const Disk = sized();
    const stack = stackOf(Disk, { maxSize: 1000 });
    const maxSize = output(stack.tasks[0] as any, 'maxSize');
    stack.add(Disk, 'b', { maxSize, parts: [{ mountPoint: '/', size: secret(7) }] } as any);
    const { written, task } = await roundTrip(stack, { envName: () => 'N' }, { N: '7' });
    expect(written).to.eql({
      max_size: { $output: 'decorated.Disk/a.max_size' },
      parts: [{ mount_point: '/', size: { $env: 'N' } }],
    });
    expect(inspect(task.maxSize)).to.include('output maxSize of decorated.Disk/a');
    const refused = await mistakes(read(file('max_size: { $env: N }'), { env: { N: '7k' } }));
    expect(refused.join()).to.include('max_size must be a whole number');
  });

  it('is applied to interpolated constants, which are read back as text', async () => {
    const Disk = disk({ a: [t.string, toClass((v) => v.slice(1)), toPlain((v) => `>${v}`)] });
    expect((await roundTrip(stackOf(Disk, { a: interpolate`x${1}` }))).task.a).to.equal('x1');
  });

  it('that throws while a file is written is named, and cannot change the task', async () => {
    const Disk = disk({ list: [t.list(t.string), toPlain((list) => fail(list.pop()))] });
    const stack = stackOf(Disk, { list: ['a'] });
    expect((await mistakes(formatStackFile(stack))).join()).to.include(
      "The @Transform of list failed: cannot take 'a'.",
    );
    expect((stack.tasks[0] as any).list).to.eql(['a']);
  });
});

describe('a @Transform near a secret', () => {
  const password = field(t.string, { secret: true });
  const login = t.object({ user: t.string, password });
  const show = (...values) => inspect(values, { depth: 9, breakLength: Infinity });

  it('converts a field marked secret, which stays a secret', async () => {
    disk({ password: [password, toClass((text) => text.toUpperCase())] });
    const task = await first(file('password: hunter2'));
    expect(resolved(task).values).to.eql({ password: 'HUNTER2' });
    expect(inspect(task)).not.to.match(/hunter2/i);
  });

  const throwing = {
    'a field marked secret': [password, 'hunter2'],
    'a field with a secret member': [login, 'me/hunter2'],
    'a member of a secret variable': [undefined, '{ $var: v }'],
  };
  for (const [what, [type, value]] of Object.entries(throwing))
    it(`has its error withheld in ${what}`, async () => {
      disk({ a: type ? [type, toClass(fail)] : [t.object(() => Partition)] });
      const variables =
        'variables: { v: { secret: true, default: { mount_point: /, size: hunter2 } } }';
      const found = await mistakes(read(file(`a: ${value}`, variables)));
      expect(found.join()).to.include('withheld').and.not.include('hunter2');
    });

  it('cannot read a secret in its value or in obj when a file is read', async () => {
    disk({
      password: [password],
      short: [login, toClass((text) => ({ password: text }))],
      login: [login, toClass((value) => ({ user: show(value) }))],
      list: [t.list(t.string), toClass((value, obj) => [show(value, obj)])],
    });
    const fields =
      'password: hunter2, short: hunter2, login: { password: hunter2 }, list: [{ $env: P }]';
    const task = await first(file(fields), { env: { P: 'hunter2' } });
    for (const seen of [task.login.user, task.list[0]])
      expect(seen).to.include('<secret>').and.not.include('hunter2');
  });

  it('cannot read a secret in its value or in obj when a file is written', async () => {
    const seen: string[] = [];
    const spy = toPlain((value, obj) => (seen.push(show(value, obj)), value));
    const Inner = decorate(class {}, { list: [t.list(t.string), spy], word: [t.string] });
    const Disk = disk({
      login: [login, spy],
      keys: [field(t.list(t.string), { secret: true }), spy],
      inner: [
        field(
          t.object(() => Inner),
          { secret: true },
        ),
      ],
    });
    const inner = { list: ['hunter2'], word: 'hunter2' };
    const stack = stackOf(Disk, { login: { password: 'hunter2' }, keys: ['hunter2'], inner });
    const text = await formatStackFile(stack, { envName: () => 'P' });
    expect(seen).to.have.length(3);
    expect(text + seen.join()).not.to.include('hunter2');
  });
});
