import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { loadStack } from '../../../src/cli/load-stack.js';
import { kindOf } from '../../../src/core/brands.js';
import { tableOf } from '../../../src/core/field-table.js';
import * as trueup from '../../../src/index.js';
import { findType, typeNames } from '../../../src/model/task-type.js';
import { Aws, S3Inventory } from '../../../tasks/aws/index.js';
import { Host } from '../../../tasks/host/index.js';
import { Kubernetes } from '../../../tasks/kubernetes/index.js';
import { buildDeb, needs, onPath, SYSTEMCTL } from '../../support/host.js';
import { REPO } from '../../support/project.js';
import { scratch } from '../../support/scratch.js';
import { folder, mistakes, read, resolved, sample, Sample } from '../support.js';

const {
  ABSENT,
  fingerprint,
  formatStackFile,
  interpolate,
  output,
  readStackFile,
  resource,
  secret,
  Stack,
} = trueup;
const directory = scratch();

async function back(stack, options: any = {}, env = {}) {
  const file = join(directory, `stack.${options.syntax ?? 'yaml'}`);
  writeFileSync(file, await formatStackFile(stack, { directory, ...options }));
  return readStackFile(file, { env });
}

function stackOf(props) {
  const stack = new Stack('s');
  stack.add(Sample, 'a', props);
  return stack;
}

/** Values with each task as its name and each resource as its bytes, for comparing. */
function plain(value) {
  if (kindOf(value) === 'task') return `<${value.name}>`;
  if (typeof value?.measure === 'function') return value.measure().bytes.toString('hex');
  if (kindOf(value)) return [kindOf(value)];
  if (typeof value !== 'object' || value === null) return value;
  return Array.isArray(value)
    ? value.map(plain)
    : new Map(Object.entries(value).map(([key, part]) => [key, plain(part)]));
}
const contentOf = (stack) => stack.tasks.map((task) => [task.name, plain(resolved(task).values)]);

describe('a stack written to a file', () => {
  it('comes back the same, whatever its data', async () => {
    const traps = [
      'no',
      '1.10',
      '~',
      '',
      '0644',
      '<<',
      '$ref',
      '$$',
      '${{ var a }}',
      '__proto__',
      'constructor',
      'toString',
      ' a\n',
      'a\n\n',
      'a\nb',
      'a\n b\n',
      'a\n---\n#',
      '\ufeff',
      'a\n\ufeff',
      'a\r\n',
      'a: b',
      '.5',
      'null',
    ];
    const text = fc.oneof(
      fc.constantFrom(...traps),
      fc.string(),
      fc.string({ unit: 'binary' }),
      fc.string({ unit: fc.constantFrom(...'a \n\t#:-"\\') }),
    );
    const ratio = fc.double({ noNaN: true, min: -1e15, max: 1e15 }).map((n) => n + 0);
    const { data } = fc.letrec((tie) => ({
      data: fc.oneof(
        { maxDepth: 3 },
        text,
        ratio,
        fc.boolean(),
        fc.constant(null),
        fc.array(tie('data'), { maxLength: 3 }),
        fc.dictionary(text, tie('data'), { maxKeys: 3 }),
      ),
    }));
    const props = fc.record(
      {
        text,
        ratio,
        level: fc.option(fc.maxSafeInteger()),
        flag: fc.boolean(),
        size: fc.constantFrom(1, 'big', '2'),
        body: fc.oneof(text, fc.uint8Array()),
        list: fc.array(text),
        tags: fc.dictionary(text, fc.oneof(text, fc.constantFrom(null, ABSENT))),
        ports: fc.uniqueArray(fc.record({ name: text, port: fc.integer() }), {
          selector: ({ name }) => name,
        }),
        odd: fc.record({ constructor: text, toString: text, then: text }),
        spec: fc.dictionary(text, data),
        any: data,
      },
      { requiredKeys: [] },
    );
    const property = fc.asyncProperty(
      props,
      text.filter(Boolean),
      fc.constantFrom('yaml', 'json'),
      async (given, name, syntax) => {
        const stack = new Stack('s');
        const peer = stack.add(Sample, `${name}`, given as any);
        stack.add(Sample, `${name}!`, { peer } as any, { after: peer });
        expect(contentOf(await back(stack, { syntax }))).to.eql(contentOf(stack));
      },
    );
    await fc.assert(property, { seed: 9, numRuns: 200 });
  });

  it('keeps every field of every built-in type', async () => {
    const stack = new Stack('all');
    const texts = [
      '10.0.0.0/16',
      'tcp',
      'v1',
      '10.0.0.1',
      'YWJj',
      'a'.repeat(64),
      'ssh-ed25519 AAAA',
      '0644',
      '90s',
      '1Gi',
      'example.com',
    ];
    const candidates = [...texts, 7, true, { Statement: [{ Effect: 'Allow' }] }];
    const made = new Map();
    const valueFor = ({ type }, outer) => {
      if (type.kind === 'ref') {
        const name = types.find(
          (one) =>
            findType(one).Class.prototype instanceof type.target() ||
            findType(one).Class === type.target(),
        );
        return outer.includes(name) ? undefined : make(name, outer);
      }
      if (type.kind === 'object') return propsFor(type.table(), outer);
      if (type.kind === 'map') return { key: valueFor(type.of, outer) };
      if (type.of) return [valueFor(type.of, outer)].filter(Boolean);
      if (type.kind !== 'scalar') return /json/i.test(type.kind) ? { a: [1, 'no'] } : 'text';
      return (
        type.choices?.[0] ??
        candidates.find((one) => {
          try {
            return type.canonical(one) !== undefined;
          } catch {
            return false;
          }
        }) ??
        expect.fail(`no sample for t.${type.name}`)
      );
    };
    const propsFor = ({ fields }, outer) =>
      Object.fromEntries(
        fields
          .filter((field) => !field.output)
          .map((field) => [field.name, valueFor(field, outer)]),
      );
    const make = (name, outer = []) => {
      const Class: any = findType(name).Class;
      if (!made.has(name))
        made.set(name, stack.add(Class, name, propsFor(tableOf(Class), [...outer, name]) as any));
      return made.get(name);
    };
    const types = typeNames().filter((name) => /^(host|kubernetes|aws)\./.test(name));
    types.forEach((name) => make(name));
    expect(stack.tasks.length).to.be.at.least(37);

    const envName = (_task, path) => path.split('.')[0];
    const again = await back(
      stack,
      { envName },
      { data: 'YWJj', stringData: texts[0], passwordHash: texts[0] },
    );
    expect(contentOf(again)).to.eql(contentOf(stack));
    expect(again.tasks.map((task) => task.constructor)).to.eql(
      stack.tasks.map((task) => task.constructor),
    );
  });

  it('keeps connections, the inventory, options, outputs and resources', async () => {
    const stack = new Stack('s', {
      connections: [
        new Host({ name: 'b', root: '/mnt' }),
        new Kubernetes({ context: 'no' }),
        new Aws({ account: '012345678901', consistencyWindow: 0 }),
      ],
      inventory: new trueup.LocalInventory(join(directory, 'state')),
    });
    const a: any = stack.add(
      Sample,
      'a.b',
      { mode: 0o640, body: resource.file(join(directory, 'a.txt')) } as any,
      { connection: 'b', protect: false, timeout: 1500 },
    );
    const props = {
      text: interpolate`id ${a.id} ${1}`,
      any: trueup.fingerprintOf(a),
      body: resource.text(output(a, 'text') as any),
    };
    stack.add(Sample, 'c', props as any, { after: [a], ignore: ['tags.*'], lifecycle: 'Ignore' });
    stack.add(Sample, 'd', {
      body: resource.url('https://example.com/a', { sha256: 'a'.repeat(64) }),
    } as any);
    stack.output('ids', { a: a.id });
    // The type is defined by a test, so its import is left out of the comparison.
    const text = await formatStackFile(stack, { directory });
    expect(text.replace(/imports:\n.*support\.ts\n/, '')).to.equal(`format: 1
name: s
connections:
  - type: host
    name: b
    options:
      root: /mnt
  - type: kubernetes
    options:
      context: "no"
  - type: aws
    options:
      account: "012345678901"
      consistencyWindow: "0ms"
inventory:
  type: local
  options:
    dir: ./state
tasks:
  - type: file.Sample
    name: a.b
    fields:
      mode: "0640"
      body: { $file: ./a.txt }
    options:
      protect: false
      timeout: "1500ms"
      connection: b
  - type: file.Sample
    name: c
    fields:
      text:
        $join:
          - "id "
          - { $output: file.Sample/a.b@b.id }
          - " "
          - "1"
      body: { $output: file.Sample/a.b@b.text }
      any: { $fingerprint: file.Sample/a.b@b }
    options:
      lifecycle: Ignore
      after:
        - file.Sample/a.b@b
      ignore:
        - "tags.*"
  - type: file.Sample
    name: d
    fields:
      body: { $url: "https://example.com/a", sha256: ${'a'.repeat(64)} }
outputs:
  ids:
    a: { $output: file.Sample/a.b@b.id }
`);
    const again = await back(stack);
    expect(await formatStackFile(again, { directory })).to.equal(
      text.replace('- " "\n          - "1"', '- " 1"'),
    );
  });

  it('names the environment variable of a secret, and never holds its value', async () => {
    const env = { PW: 'hunter2' };
    const stack = await read(
      sample('password: { $env: PW }', 'text: { $text: "a${{ env PW }}" }'),
      { env },
    );
    expect(await formatStackFile(stack))
      .to.include('password: { $env: PW }')
      .and.not.include('hunter2');
    expect(fingerprint((await back(stack, {}, env)).tasks[0])).to.equal(
      fingerprint(stack.tasks[0]),
    );
  });

  const unspeakable = {
    'password is a secret': { password: 'hunter2' },
    'tags.a is a secret': { tags: { a: secret('hunter2') } },
    'text is a secret': { text: interpolate`a${secret('hunter2')}` },
    'spec is a secret': { spec: secret({ hunter2: null }) },
    'body is a secret': { body: secret(resource.text('hunter2')) },
    'any is a secret': { any: secret(interpolate`hunter2`) },
    'body is a URL with a login or query': {
      body: resource.url('https://example.com/?key=hunter2'),
    },
    'text is computed by a function, as with .map(fn)': {
      text: secret('hunter2').map((one) => one),
    },
    'body is a resource.lazy(fn)': { body: resource.lazy(() => 'hunter2') },
    'any.at is a Date': { any: { at: new Date(0) } },
    'peer refers to file.Sample/b outside the stack': { peer: Sample.of('b') },
  };
  for (const [words, props] of Object.entries(unspeakable)) {
    it(`is refused where ${words}`, async () => {
      const found = await mistakes(formatStackFile(stackOf(props)));
      expect(found).to.have.length(1);
      expect(found[0]).to.include(words).and.not.include('hunter2');
    });
  }

  it('is refused rather than lose a connection or an inventory', async () => {
    const stack = new Stack('s', {
      connections: [new (class extends Host {})()],
      inventory: new S3Inventory({ bucket: 'b' }),
    });
    expect((await mistakes(formatStackFile(stack))).join())
      .to.include('connection host')
      .and.include('S3Inventory');
  });
});

describe('the web host example', () => {
  it('gives the same plan in TypeScript and in YAML', async function () {
    needs(this, ['apt-get', 'dpkg-deb']);
    const example = (name) => readFileSync(join(REPO, 'docs/examples', name), 'utf8');
    const dir = folder({
      'package.json': '{}',
      'stack.yaml': example('web-host.yaml'),
      'stack.mts': example('web-host.ts')
        .replace("'trueup'", JSON.stringify(join(REPO, 'src/index.js')))
        .replace("'trueup/host'", JSON.stringify(join(REPO, 'tasks/host/index.js'))),
    });
    const flags = {
      var: [`root=${join(dir, 'root')}`, `deb=${buildDeb(dir, 'nginx', '1.0', '', {})}`],
    };
    const systemd = onPath({ systemctl: SYSTEMCTL });
    try {
      const planOf = async (name) =>
        (await trueup.plan(await loadStack(join(dir, name), flags))).toJSON();
      const fromCode = await planOf('stack.mts');
      expect(fromCode.steps).to.have.length(12);
      expect(await planOf('stack.yaml')).to.eql(fromCode);
    } finally {
      systemd.restore();
    }
  });
});
