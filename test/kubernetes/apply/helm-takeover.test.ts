import { expect } from 'chai';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { apply, plan } from '../../../src/index.js';
import { messages } from '../../support/expect.js';
import { scratch } from '../../support/scratch.js';
import { condaPrograms } from '../../support/servers.js';
import { cluster, get, kubectl, sandbox, send, useCluster } from '../cluster.js';
import {
  changes,
  configMap,
  deployment,
  job,
  NO_WAIT,
  object,
  selector,
  template,
} from '../objects.js';
import { converge } from './converge.js';

const ADOPT = { adopt: true };
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

/** What the chart declares, with one key, variable and port for each name. */
const objects = (...names: string[]) => {
  const each = (value: string) => Object.fromEntries(names.map((name) => [name, value]));
  const ports = names.map((name) => ({ name, port: name.charCodeAt(0) }));
  return [
    configMap('c', each('1')),
    object('v1', 'Secret', 's', { stringData: each('hunter2-hunter2') }),
    object('v1', 'Service', 'web', { spec: { type: 'NodePort', ports } }),
    deployment({
      container: { env: names.map((name) => ({ name, value: 'x' })) },
      pod: names.includes('b') ? { serviceAccountName: 'b' } : {},
      spec: { replicas: 2 },
    }),
    job('job:1'),
    object('v1', 'Pod', 'p', { spec: template({ resources: { limits: { cpu: 0.5 } } }).spec }),
    object('v1', 'PersistentVolumeClaim', 'data', { spec: claim }),
    object('apps/v1', 'StatefulSet', 'db', {
      spec: {
        selector,
        template: template(),
        volumeClaimTemplates: [{ metadata: { name: 'd' }, spec: claim }],
      },
    }),
  ];
};

for (const version of ['3.19', '4.2']) {
  describe(`kubernetes: taking over from Helm ${version}`, () => {
    useCluster();
    let bin: string;
    let box: Awaited<ReturnType<typeof sandbox>>;
    before(function () {
      bin = condaPrograms(this, `kubernetes-helm=${version}`);
    });

    beforeEach(async () => {
      box = await sandbox();
      const [chart, home] = [scratch(), scratch()];
      mkdirSync(join(chart, 'templates'));
      writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
      objects('a', 'b', 'c').forEach((one, i) =>
        writeFileSync(join(chart, 'templates', `${i}.yaml`), JSON.stringify(one, null, 1)),
      );
      const env = { HOME: home };
      const args = [
        'install',
        'shop',
        chart,
        '-n',
        box.namespace,
        '--kubeconfig',
        cluster.kubeconfig,
      ];
      execFileSync(join(bin, 'helm'), args, { env, stdio: 'pipe' });
    });

    const web = () => get(box.path('deployments/web', 'apps/v1'));
    async function keys() {
      const [config, hidden, service] = await Promise.all(
        ['configmaps/c', 'secrets/s', 'services/web'].map((path) => get(box.path(path))),
      );
      const names = (items: any[]) => items.map(({ name }) => name);
      const { env } = (await web()).spec.template.spec.containers[0];
      return [
        Object.keys(config.data),
        Object.keys(hidden.data),
        names(service.spec.ports),
        names(env),
      ].map(String);
    }

    it('changes no spec, says once what to do about the record, and removes what leaves later', async () => {
      const specs = async () => [(await web()).spec, (await get(box.path('services/web'))).spec];
      const before = await specs();
      const preview = await converge(() => box.stack(objects('a', 'b', 'c'), ADOPT));
      expect(await specs()).to.eql(before);
      expect(changes(preview).filter((line) => !/^(manager|labels|annotations)/.test(line))).to.eql(
        [],
      );
      const { labels, annotations } = (await get(box.path('configmaps/c'))).metadata;
      expect([labels, Object.keys(annotations)]).to.eql([undefined, ['trueup/created-by']]);

      expect(messages(preview).match(/Helm release/g)).to.have.length(1);
      const [, command] = /helm uninstall.*: kubectl (.*)$/m.exec(messages(preview))!;
      const record = box.path('secrets/sh.helm.release.v1.shop.v1');
      expect((await get(record)).type).to.equal('helm.sh/release.v1');
      kubectl(command!);
      expect(await get(record)).to.equal(undefined);

      await converge(() => box.stack(objects('a')));
      expect(await keys()).to.eql(['a', 'a', 'a', 'a']);
      expect((await web()).spec.template.spec).not.to.have.any.keys(
        'serviceAccount',
        'serviceAccountName',
      );
    });

    it("shows and removes what the manifest drops at once, and leaves others' fields", async () => {
      await send(
        'PATCH',
        box.path('configmaps/c'),
        { data: { z: '1' } },
        { fieldManager: 'other' },
      );
      const preview = await converge(() => box.stack(objects('c'), ADOPT));
      expect(changes(preview)).to.include.members([
        'data.a: "1" → absent',
        'data.b: secret → absent',
        'spec.template.spec.containers[0].env[2]: {"name":"b","value":"x"} → absent',
        'spec.template.spec.serviceAccountName: "b" → absent',
      ]);
      expect(preview.serialize()).not.to.match(/hunter2|aHVudGVy|H4sI|SDRzS/);
      expect(await keys()).to.eql(['c,z', 'c', 'c', 'c']);
    });

    it('takes nothing until the object is adopted, and says so', async () => {
      const part = [configMap('c', { a: '2' })];
      const result = await apply(box.stack(part), NO_WAIT);
      expect(messages(result)).to.match(/Helm release shop .* adopted/);
      const { data, metadata } = await get(box.path('configmaps/c'));
      expect(data).to.eql({ a: '2', b: '1', c: '1' });
      expect(metadata.annotations).to.include({ 'meta.helm.sh/release-name': 'shop' });
      expect((await plan(box.stack(part))).hasChanges).to.equal(false);
      await converge(() => box.stack(part, ADOPT));
      expect((await get(box.path('configmaps/c'))).data).to.eql({ a: '2' });
    });
  });
}
