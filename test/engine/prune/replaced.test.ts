import { expect } from 'chai';
import { apply, plan, task } from '../../../src/index.js';
import { Cloud, declarations, located, Thing, thing } from '../../support/cloud.js';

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
