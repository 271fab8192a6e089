import { expect } from 'chai';
import { apply, destroy, plan, task } from '../../../src/index.js';
import { Cloud, declarations, located, Thing, thing } from '../../support/cloud.js';
import { failure } from '../../support/expect.js';

describe('an object that has been replaced', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const at = (zone, options = {}, ...more) =>
    cloud.stack(thing('a', { zone }, { replace: 'createFirst', ...options }), ...more);

  it('stays if its successor, which a killed run announced, does not exist', async () => {
    await apply(at('z1'));
    await cloud.applyAndDieAfter('create a', at('z2'));
    cloud.objects.delete('id-2');
    expect((await plan(at('z1'))).steps).to.eql([]);
  });

  it('stays if a read shows neither it nor its announced successor', async () => {
    await apply(at('z1'));
    await cloud.applyAndDieAfter('create a', at('z2'));
    cloud.showStale([], 2);
    expect((await plan(at('z2'))).steps.map(({ action }) => action)).to.eql(['create']);
  });

  it('is told from its successor by a destroy that finds both', async () => {
    await apply(at('z1'));
    cloud.failOn('delete a', 'Broken', 1);
    await failure(apply(at('z2')), 'TASK_FAILED');
    expect(cloud.names).to.eql(['a', 'a']);
    await destroy(at('z2'));
    expect(cloud.names).to.eql([]);
  });

  it('is the one whose ID the task has while it is deleted first', async () => {
    const ids: unknown[] = [];
    @task('test.DeletedById')
    class DeletedById extends Thing {
      override delete(ctx, actual) {
        ids.push(this.id);
        return super.delete(ctx, actual);
      }
    }
    for (const zone of ['z1', 'z2'])
      await apply(
        cloud.stack(declarations(DeletedById)('a', { zone }, { replace: 'deleteFirst' })),
      );
    expect(ids).to.eql(['id-1']);
  });

  it('goes although it was protected until the run that replaced it', async () => {
    await apply(at('z1', { protect: true }));
    await apply(at('z2', { protect: false }));
    expect(cloud.names).to.eql(['a']);
  });

  it('goes although a task needs its address, which is that of its successor too', async () => {
    @task('test.Placed')
    class Placed extends Thing {
      override async locate() {
        return '/a';
      }
    }
    cloud.findNeeds = () => ['/a'];
    const stack = (zone) =>
      cloud.stack(declarations(Placed)('a', { zone }, { replace: 'createFirst' }), located('user'));
    await apply(stack('z1'));
    await apply(stack('z2'));
    expect(cloud.names).to.eql(['a', 'user']);
  });

  it('counts as deleted although find goes on to report its successor', async () => {
    @task('test.Unfiltered')
    class Unfiltered extends Thing {
      override async find(ctx) {
        return ctx.use(Cloud).visible();
      }
    }
    await apply(cloud.stack(declarations(Unfiltered)('a')));
    cloud.after = () => cloud.plant({ label: 'successor' });
    await apply(cloud.stack(declarations(Unfiltered)('a', {}, { absent: true })));
    expect(cloud.names).to.eql(['successor']);
  });
});
