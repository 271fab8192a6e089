import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { manifest } from '../../../tasks/kubernetes/index.js';
import { failure, messages } from '../../support/expect.js';
import { get, recorder, refuseWith, sandbox, useCluster } from '../cluster.js';
import { configMap, definition, NO_WAIT, object } from '../objects.js';

describe('what a Kubernetes object needs first', () => {
  useCluster();

  /** A stack in which `item` comes after a ConfigMap that is still to be created. */
  async function afterAChange(item: any) {
    const { stack } = await sandbox();
    const first = manifest(configMap('c'));
    const made = stack([first]);
    made.add(manifest(item), { after: [first] });
    return made;
  }

  it('plans an unknown kind with a notice if a dependency may install it', async () => {
    const preview = await plan(await afterAChange(object('later.test/v1', 'Widget', 'w')));
    expect(messages(preview)).to.include('fails unless a dependency installs it');
  });

  it('refuses an unknown kind in a group that nothing can install', async () => {
    const stack = await afterAChange(object('apps/v1', 'Widget', 'w'));
    await failure(plan(stack), 'NOT_FOUND', 'does not serve Widget');
  });

  it('plans an object in a namespace that the same stack creates', async () => {
    const { stack } = await sandbox();
    const items = [configMap('c', {}, { namespace: 'new' }), object('v1', 'Namespace', 'new')];
    expect((await plan(stack(items))).summary.create).to.equal(2);
  });

  it('plans for a user who may not read the namespace', async () => {
    const { kubeconfig } = await recorder(
      ({ url }, response) =>
        /^\/api\/v1\/namespaces(\/[^/]+|\?.*)$/.test(url) && refuseWith(response, 403),
    );
    const { stack, namespace } = await sandbox(kubeconfig);
    expect((await plan(stack([configMap('c', {}, { namespace })]))).summary.create).to.equal(1);
  });

  it('fails a definition whose names are taken, also in a run that does not wait', async () => {
    const { stack } = await sandbox();
    const second = definition('names.test');
    second.metadata.name = 'gadgets.names.test';
    second.spec.names.plural = 'gadgets';
    await apply((await sandbox()).stack([definition('names.test')]));
    await failure(apply(stack([second]), NO_WAIT), 'INVALID_VALUE', 'NamesAccepted is False');
  });

  it('does not write an object in another version than the declared one', async () => {
    const { stack, path } = await sandbox();
    const widget = object('versioned.test/v2', 'Widget', 'w');
    await failure(
      plan(stack([definition('versioned.test'), widget])),
      'NOT_FOUND',
      'Write it as versioned.test/v1',
    );
    await apply(stack([definition('versioned.test')]));
    const first = manifest(configMap('c'));
    const made = stack([first]);
    made.add(manifest(widget), { after: first, timeout: '2s' });
    await failure(apply(made), 'TIMEOUT', 'does not serve Widget in versioned.test/v2');
    expect(await get(path('widgets/w', 'versioned.test/v1'))).to.equal(undefined);
  });
});
