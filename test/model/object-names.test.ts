import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, defineTask, field, fingerprint, plan, Stack, t, Task } from '../../src/index.js';
import { readStackFile } from '../../src/index.js';
import { MemoryInventory } from '../../src/testing/index.js';
import { ConfigMap, KubernetesObject } from '../../tasks/kubernetes/index.js';
import { define, stackOf } from '../support/define.js';
import { actions, failure } from '../support/expect.js';
import { scratch } from '../support/scratch.js';

/** One type in two releases: the first has only `uniqueName`, and the second a field for the name. */
function schemas() {
  const world = new Set<string>();
  const release = (fields: object): any => {
    class Schema extends Task {
      static override readonly uniqueName = true;
      get #path() {
        const { database, schemaName } = this as any;
        return `${database}.${'schemaName' in fields ? schemaName : this.name}`;
      }
      async find() {
        return world.has(this.#path) ? {} : undefined;
      }
      async apply() {
        world.add(this.#path);
      }
      override async delete() {
        world.delete(this.#path);
      }
    }
    const database = field(t.string, { identity: true });
    return defineTask(Schema, 'names.Schema', { ...fields, database });
  };
  const inventory = new MemoryInventory();
  const stack = (...tasks: Task[]) => {
    const made = new Stack('test', { inventory });
    made.addAll(tasks);
    return made;
  };
  const Old = release({});
  const Schema = release({ schemaName: field(t.string, { identity: 'name' }) });
  return { world, stack, Old, Schema };
}

describe("a field with identity: 'name'", () => {
  it('lets namesakes be declared in two places, and each be pruned', async () => {
    const { world, stack, Schema } = schemas();
    const blog = Schema.of('app', { database: 'blog' });
    await apply(stack(blog, Schema.of('shop-app', { database: 'shop', schemaName: 'app' })));
    expect([...world]).to.have.members(['blog.app', 'shop.app']);
    await apply(stack(blog), { prune: true });
    expect([...world]).to.eql(['blog.app']);
  });

  it('keeps the object when only its task is renamed, and refuses two tasks for it', async () => {
    const { world, stack, Schema } = schemas();
    const first = Schema.of('app', { database: 'blog' });
    const renamed = Schema.of('blog-app', { database: 'blog', schemaName: 'app' });
    await apply(stack(first));
    await failure(plan(stack(first, renamed)), 'DUPLICATE_OBJECT');
    expect(actions(await apply(stack(renamed), { prune: true }))).to.eql([]);
    await apply(stack(renamed), { destroy: true });
    expect([...world]).to.eql([]);
  });

  it('can be added to a type whose objects are recorded already', async () => {
    const { world, stack, Old, Schema } = schemas();
    const props = { database: 'blog' };
    await apply(stack(Old.of('app', props), Old.of('logs', props)));
    expect(fingerprint(Schema.of('app', props))).to.equal(fingerprint(Old.of('app', props)));
    const result = await apply(stack(Schema.of('app', props)), { prune: true });
    expect([actions(result), [...world]]).to.eql([['delete names.Schema/logs'], ['blog.app']]);
  });

  it('is one optional field of text at the top', async () => {
    const name = field(t.string, { identity: 'name' });
    const wrong = [
      { a: name, b: name },
      { b: t.object({ a: name }) },
      { b: field(t.string, { identity: 'name', required: true }) },
    ];
    for (const fields of wrong)
      await failure(() => define(fields).of('x'), 'INVALID_DEFINITION', /\.b\S* cannot hold/);
  });
});

describe('DUPLICATE_TASK for namesakes in two places', () => {
  const twice = (Class, place: string, props = {}) =>
    stackOf(...['a', 'b'].map((value) => Class.of('app', { ...props, [place]: value })));

  it('names the field to set, or the one that the type lacks', async () => {
    const { Old, Schema } = schemas();
    await failure(() => twice(Schema, 'database'), 'DUPLICATE_TASK', 'set schemaName to "app"');
    await failure(() => twice(Old, 'database'), 'DUPLICATE_TASK', "{ identity: 'name' }");
  });

  it('names it too where two scopes declare them', async () => {
    const { Schema } = schemas();
    const stack = stackOf();
    const declare = (database: string) => stack.scope(database).add(Schema, 'app', { database });
    declare('blog');
    await failure(() => declare('shop'), 'DUPLICATE_TASK', 'set schemaName to "app"');
  });

  it('names the form of a Kubernetes name, in a stack file too', async () => {
    await failure(() => twice(ConfigMap, 'namespace'), 'DUPLICATE_TASK', 'form namespace/name');
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role' };
    await failure(
      () => twice(KubernetesObject, 'namespace', role),
      'DUPLICATE_TASK',
      'form Kind/namespace/name',
    );
    const entry = (namespace: string) =>
      `  - { type: kubernetes.ConfigMap, name: app, fields: { namespace: ${namespace} } }\n`;
    const file = join(scratch(), 'stack.yaml');
    writeFileSync(file, `format: 1\nname: test\ntasks:\n${entry('a')}${entry('b')}`);
    await failure(readStackFile(file), 'DUPLICATE_TASK', 'form namespace/name');
  });
});
