import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { inspect } from 'node:util';
import { expect } from 'chai';
import { interpolate, output, resource, secret } from '../../../src/index.js';
import { siteOfTask } from '../../../src/model/declare.js';
import { chart, ConfigMap } from '../../../tasks/kubernetes/index.js';
import { folder, resolved } from '../../stackfile/support.js';
import { failure } from '../../support/expect.js';
import { scratch } from '../../support/scratch.js';
import { freePort, startServer } from '../../support/servers.js';
import { definition } from '../objects.js';
import { chartFiles, chartOf, dataOf, setEnv, useHelm, yaml } from './programs.js';

const WHERE = { release: 'r', namespace: 'n' };
const PASSWORD = 'Tr0ub4dor-horse';

const render = (files: Record<string, string>, options = {}): any[] =>
  chart(chartOf(files), { ...WHERE, ...options });
const names = (tasks: any[]) => tasks.map(({ name }) => name);
const dataIn = ([task]: any[]) => resolved(task).values.data;

/** Runs `work` with a script in the place of helm. */
async function withScript(script: string, work: () => unknown) {
  const dir = folder({ helm: `#!/bin/sh\n${script}\n` });
  chmodSync(join(dir, 'helm'), 0o755);
  const restore = setEnv({ PATH: dir + delimiter + process.env.PATH });
  await Promise.resolve().then(work).finally(restore);
}

const SERVE = `const [, dir, port] = process.argv;
require('http').createServer((request, response) =>
  require('fs').readFile(dir + request.url, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes)),
).listen(port, '127.0.0.1');`;

for (const version of ['3.19', '4.2']) {
  describe(`chart, with helm ${version}`, () => {
    useHelm(version);

    it("puts what names no namespace into the release's, and each object at its template", () => {
      const dir = chartOf({
        'a.yaml': yaml('ConfigMap', '{{ .Release.Name }}'),
        'b.yaml': yaml('Service', 's', '  namespace: other'),
        'c.yaml': yaml('ClusterRole', 'role', '  namespace: x', 'rbac.authorization.k8s.io/v1'),
        'd.yaml': yaml('Widget', 'w', '', 'a.example/v1'),
        'e.yaml': yaml('Pod', 't-{{ randAlpha 5 }}', '  annotations: { helm.sh/hook: test }'),
        'crds/w.yaml': JSON.stringify(definition('a.example', 'Cluster')),
      });
      const tasks = chart(dir, WHERE);
      expect(tasks.map((task) => [task.name, siteOfTask(task)!.file])).to.have.deep.members([
        ['n/r', `${dir}/templates/a.yaml`],
        ['Service/other/s', `${dir}/templates/b.yaml`],
        ['ClusterRole/role', `${dir}/templates/c.yaml`],
        ['Widget.a.example/w', `${dir}/templates/d.yaml`],
        ['CustomResourceDefinition/widgets.a.example', `${dir}/crds/w.yaml`],
      ]);
    });

    it('passes on values, files of values and capabilities unchanged', () => {
      const odd = 'a,b=c\\ "\n---\n\u0085\u2028\u007f 😀';
      const files = folder({ 'a,"b".yaml': 'text: file\nfiled: 1\n' });
      const expressions = {
        text: '.Values.text | b64enc',
        rest: 'list .Values.filed .Values.body (hasKey .Values "gone") | toJson',
        cluster: 'list .Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has "a/v1/B")',
        upgrade: '.Release.IsUpgrade',
      };
      const tasks = render(
        { 'a.yaml': dataOf(expressions), './values.yaml': 'gone: 1' },
        {
          values: { text: odd, body: resource.text('b'), gone: null },
          valuesFiles: [join(files, 'a,"b".yaml')],
          kubeVersion: '1.29.3',
          apiVersions: ['a/v1/B'],
          isUpgrade: true,
        },
      );
      expect(dataIn(tasks)).to.eql({
        text: Buffer.from(odd).toString('base64'),
        rest: '[1,"b",false]',
        cluster: '[29 true]',
        upgrade: 'true',
      });
    });

    it('takes a version from a repository, and names one that it lacks', async () => {
      const [dir, port] = [scratch(), await freePort()];
      const url = `http://127.0.0.1:${port}`;
      const helm = (...args: string[]) => execFileSync('helm', args, { stdio: 'pipe' });
      for (const one of ['1.0.0', '2.0.0'])
        helm(
          'package',
          folder(chartFiles({ 'a.yaml': dataOf({ v: '.Chart.Version' }) }, '', one)),
          '-d',
          dir,
        );
      helm('repo', 'index', dir);
      const isUp = () =>
        fetch(`${url}/index.yaml`).then(
          ({ ok }) => ok,
          () => false,
        );
      const stop = await startServer(process.execPath, ['-e', SERVE, dir, String(port)], isUp);
      try {
        helm('repo', 'add', 'own', url);
        const versionOf = (ref: string, options = {}) =>
          dataIn(chart(ref, { ...WHERE, ...options })).v;
        expect([
          versionOf('own/demo', { version: '1.0.0' }),
          versionOf('demo', { repo: url }),
          versionOf(`${url}/demo-1.0.0.tgz`),
        ]).to.eql(['1.0.0', '2.0.0', '1.0.0']);
        await failure(
          () => versionOf('own/demo', { version: '3.0.0' }),
          'LOAD_FAILED',
          'own/demo, version 3.0.0',
          'helm repo update',
        );
        await failure(
          () => versionOf(join(dir, 'demo-1.0.0.tgz'), { version: '2.0.0' }),
          'LOAD_FAILED',
          'is 1.0.0, not 2.0.0',
        );
        const login = url.replace('//', `//me:${PASSWORD}@`);
        const { message } = await failure(
          () => versionOf(`${login}/no.tgz?t=${PASSWORD}`),
          'LOAD_FAILED',
          '404',
        );
        expect(message).not.to.include(PASSWORD);
      } finally {
        await stop();
      }
    });

    it("masks a secret in helm's own error, however the template changed it", async () => {
      const template =
        '{{ fail (print "bad " .Values.a " " (upper .Values.a) " " (b64enc .Values.a)) }}';
      const values = { a: secret(PASSWORD) };
      const error = await failure(
        () => render({ 'a.yaml': template }, { values }),
        'LOAD_FAILED',
        'demo/templates/a.yaml',
      );
      expect(error.detail).to.match(/bad \(secret\) \(secret\) \(secret\)$/);
    });

    it('takes a chart or a release that starts with a dash for a name', async () => {
      await failure(
        () => render({ 'a.yaml': yaml('ConfigMap', 'c') }, { release: '--help' }),
        'LOAD_FAILED',
        'invalid release name',
      );
      await failure(() => chart('--help/x', WHERE), 'LOAD_FAILED', 'repo --help not found');
    });
  });
}

describe('chart', () => {
  useHelm();

  it('leaves the namespace to the connection, unless the chart writes it somewhere', async () => {
    const own = yaml('ConfigMap', '{{ .Release.Name }}', '  namespace: {{ .Release.Namespace }}');
    const tasks = chart(
      chartOf({ 'a.yaml': own, 'b.yaml': yaml('ConfigMap', 'b', '  namespace: default') }),
    );
    expect(tasks.map(({ name, namespace }) => [name, namespace])).to.eql([
      ['demo', undefined],
      ['default/b', 'default'],
    ]);
    const hashed = chartOf({ 'a.yaml': dataOf({ at: '.Release.Namespace | sha1sum' }) });
    await failure(() => chart(hashed), 'INVALID_OPTION', 'data.at', 'Set the option namespace');
  });

  it('marks all that is made of a secret, and nothing else', () => {
    const expressions = {
      url: 'print "db://u:" .Values.a "@host"',
      twice: '.Values.a | b64enc | b64enc',
      hash: '.Values.a | sha256sum',
      piece: '.Values.a | upper | trunc 4',
      built: '.Values.built',
      pin: '.Values.group.pin',
      short: '.Values.short',
      plain: '"a plain text"',
    };
    const a = secret(PASSWORD);
    const values = {
      a,
      built: interpolate`<${a}>`,
      group: secret({ pin: 12 }),
      short: secret('a'),
    };
    const { secretPaths, values: found } = resolved(
      render({ 'a.yaml': dataOf(expressions) }, { values })[0],
    );
    expect(secretPaths).to.eql(
      Object.keys(expressions)
        .slice(0, -1)
        .map((key) => `data.${key}`),
    );
    expect(found.data).to.include({
      url: `db://u:${PASSWORD}@host`,
      built: `<${PASSWORD}>`,
      pin: '12',
    });
  });

  const checks = {
    'how it starts': ['hasPrefix "Tr0" .Values.a', ['data.hash', 'data.piece']],
    'all of it': [`eq .Values.a "${PASSWORD}"`, ['data.piece']],
  };
  for (const [what, [test, paths]] of Object.entries(checks)) {
    it(`finds a secret in a chart that checks ${what}`, () => {
      const check = `{{ if not (${String(test)}) }}{{ fail "no" }}{{ end }}`;
      const data = dataOf({
        hash: 'sha1sum .Values.a',
        piece: 'trunc 12 .Values.a',
        plain: '"text"',
      });
      const [task] = render({ 'a.yaml': check + data }, { values: { a: secret(PASSWORD) } });
      expect(resolved(task).secretPaths).to.eql(paths);
    });
  }

  const withSecret = {
    'is a name': [yaml('ConfigMap', 'x-{{ .Values.a | sha1sum }}'), 'without secret()'],
    'is all that fails': [
      '{{ if hasPrefix "Tr0" .Values.a }}{{ fail (upper .Values.a) }}{{ end }}',
      'withheld',
    ],
    'breaks the YAML': ['a: *{{ trunc 5 .Values.a }}', 'unknown anchor (secret)'],
    'is a repeated key': [
      yaml('ConfigMap', 'c', 'data: { {{ .Values.a }}: a, {{ .Values.a }}: !x b }'),
      'a.yaml',
    ],
    'is a top-level key': [yaml('ConfigMap', 'c', '{{ .Values.a }}: b'), 'a.yaml'],
  };
  for (const [what, [template, words]] of Object.entries(withSecret)) {
    it(`shows no secret that ${what}`, () => {
      const work = () => render({ 'a.yaml': template! }, { values: { a: secret(PASSWORD) } });
      expect(work)
        .to.throw(words!)
        .and.satisfy((error) => !/tr0ub/i.test(inspect(error)));
    });
  }

  it('gives helm the values on its input alone, and no way to a cluster', async () => {
    const log = join(scratch(), 'log');
    const real = execFileSync('sh', ['-c', 'command -v helm'], { encoding: 'utf8' }).trim();
    const restore = setEnv({ HELM_KUBECONTEXT: 'production', KUBECONFIG: '/production' });
    await withScript(`(echo "$@"; env) >> ${log}; exec ${real} "$@"`, () => {
      const values = { a: secret(PASSWORD) };
      expect(dataIn(render({ 'a.yaml': dataOf({ a: '.Values.a' }) }, { values })).a).to.equal(
        PASSWORD,
      );
    }).finally(restore);
    expect(readFileSync(log, 'utf8'))
      .to.include('KUBECONFIG=/dev/null')
      .and.not.include(PASSWORD)
      .and.not.include('production');
  });

  it('has generated values written once, and masks them', () => {
    const [login, hook] = render({
      'a.yaml': dataOf({ password: 'randAlphaNum 16 | b64enc', user: '"me" | b64enc' }, 'Secret'),
      'b.yaml': yaml(
        'Hook',
        'h',
        '  annotations: { a/roll: {{ uuidv4 }}, trueup/ignore: spec }\nspec: {}\nhooks: [{ ca: {{ randBytes 30 | quote }} }]',
        'a.example/v1',
      ),
    });
    expect(login.annotations).to.eql({ 'trueup/ignore': 'data.password' });
    expect(hook.annotations['trueup/ignore']).to.equal(
      'spec,metadata.annotations["a/roll"],hooks[0].ca',
    );
    expect(resolved(hook).secretPaths).to.eql(['annotations["a/roll"]', 'body.hooks']);
  });

  it('refuses a value that is only partly generated, until a patch says to ignore it', async () => {
    const files = { 'a.yaml': dataOf({ url: 'print "db://u:" (randAlpha 16) "@host"' }) };
    await failure(
      () => render(files),
      'INVALID_VALUE',
      'templates/a.yaml',
      'trueup/ignore: data.url',
    );
    const merge = { metadata: { annotations: { 'trueup/ignore': 'data.*' } } };
    expect(names(render(files, { patches: [{ target: {}, merge }] }))).to.eql(['n/c']);
  });

  it('refuses a generated name, until a patch gives one', async () => {
    const files = { 'a.yaml': yaml('ConfigMap', 'c-{{ randAlpha 9 | lower }}') };
    await failure(() => render(files), 'INVALID_VALUE', 'another name each time');
    const patches = [{ target: { name: 'c-*' }, merge: { metadata: { name: 'c' } } }];
    expect(names(render(files, { patches }))).to.eql(['n/c']);
  });

  it('merges and removes by patches, and refuses one that matches nothing', async () => {
    const files = { 'a.yaml': dataOf({ a: '1', b: '2' }), 'b.yaml': yaml('Service', 'c') };
    const patches = [
      { target: { kind: 'ConfigMap', name: 'c' }, merge: { data: { a: null, s: secret('s') } } },
      { target: { kind: 'Service' }, remove: true },
    ];
    const tasks = render(files, { patches });
    expect([names(tasks), dataIn(tasks)]).to.eql([['n/c'], { b: '2', s: 's' }]);
    await failure(
      () => render(files, { patches: [...patches, patches[1]] }),
      'INVALID_OPTION',
      'patches[2] matches nothing',
    );
  });

  const other = ConfigMap.of('other', {});
  const refusals: Record<string, [() => unknown, string, ...string[]]> = {
    'an output in values': [
      () => render({}, { values: { a: [interpolate`${output(other, 'uid')}`] } }),
      'INVALID_VALUE',
      'values.a[0] comes from a task',
    ],
    'a date in values': [
      () => render({}, { values: { a: new Date() } }),
      'INVALID_VALUE',
      'values.a is not JSON',
    ],
    'a misspelt option': [() => render({}, { value: {} }), 'INVALID_OPTION', 'Did you mean values'],
    'a version from an unset variable': [
      () => render({}, { version: undefined }),
      'INVALID_OPTION',
      'version',
    ],
    'a patch that does nothing': [
      () => render({}, { patches: [{ target: {} }] }),
      'INVALID_OPTION',
      'patches[0] needs either',
    ],
    'a missing folder': [() => chart('./no-chart'), 'LOAD_FAILED', 'no chart at'],
    'a folder that is no chart': [() => chart(scratch()), 'LOAD_FAILED', 'Chart.yaml'],
    'empty output': [() => render({ 'a.yaml': '# none' }), 'LOAD_FAILED', 'no objects'],
    'a template error': [
      () => render({ 'a.yaml': '\n{{ required "set a" .Values.a }}' }),
      'LOAD_FAILED',
      'a.yaml:2',
      'set a',
    ],
    'an object without a name': [
      () => render({ 'a.yaml': yaml('Pod', '') }),
      'INVALID_VALUE',
      'templates/a.yaml',
      'metadata.name',
    ],
  };
  for (const [what, [work, code, ...words]] of Object.entries(refusals))
    it(`refuses ${what}`, () => failure(work, code, ...words));

  it('says that helm is missing, or prints too much', async () => {
    const restore = setEnv({ PATH: scratch() });
    await failure(() => render({}), 'LOAD_FAILED', 'no helm on PATH', 'Install').finally(restore);
    await withScript('exec yes', () => failure(() => render({}), 'LOAD_FAILED', 'over 64 MiB'));
  });
});
