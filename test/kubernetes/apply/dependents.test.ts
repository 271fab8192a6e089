import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { eventually, get, sandbox, send, useCluster } from '../cluster.js';
import { configMap, deployment, NO_WAIT } from '../objects.js';

describe("the cluster's garbage collection", () => {
  useCluster();

  /** The immutable ConfigMap `parent` of one stack, and `child` of another in the same namespace. */
  async function family() {
    const [{ stack, path, namespace }, other] = [await sandbox(), await sandbox()];
    const parent = (a: string) =>
      stack([{ ...configMap('parent', { a }), immutable: true }], { replace: 'deleteFirst' });
    await apply(parent('1'));
    await apply(other.stack([configMap('child', {}, { namespace })]));
    for (const name of ['between', 'second'])
      await send('POST', path('configmaps'), configMap(name));
    const own = async (name: string, ...owners: string[]) => {
      const found = await Promise.all(owners.map((one) => get(path(`configmaps/${one}`))));
      const ownerReferences = found.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
        apiVersion,
        kind,
        name,
        uid,
      }));
      await send('PATCH', path(`configmaps/${name}`), { metadata: { ownerReferences } });
    };
    return { stack, parent, own, otherName: other.namespace };
  }

  it("does not get to another stack's object, at any depth", async () => {
    const { stack, parent, own, otherName } = await family();
    await own('between', 'parent');
    await own('child', 'between');
    const why = `owns the ConfigMap child of the stack ${otherName}`;
    await failure(plan(parent('2')), 'DELETE_REFUSED', why);
    expect((await destroy(stack([]))).undeclared[0].reason).to.include(why);
  });

  it('is no reason to keep an owner if another owner stays', async () => {
    const { stack, own } = await family();
    await own('child', 'parent', 'second');
    expect((await destroy(stack([]))).summary.delete).to.equal(1);
  });

  it('takes what a controller made, although that has a copy of the marker', async () => {
    const { stack, path } = await sandbox();
    await apply(stack([deployment()]), NO_WAIT);
    const read = async () => (await get(path('replicasets', 'apps/v1'))).items[0];
    expect((await eventually('a ReplicaSet', read)).metadata.annotations).to.have.property(
      'trueup/created-by',
    );
    expect((await destroy(stack([]))).summary.delete).to.equal(1);
  });
});
