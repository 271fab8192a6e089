import { expect } from 'chai';
import { apply, destroy, plan, Stack } from '../../../src/index.js';
import { Cloud, cloudError, named, thing } from '../../support/cloud.js';

describe('where reads lag behind writes', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  beforeEach(() => (cloud.consistencyWindow = 60_000));
  const objects = () => structuredClone([...cloud.objects.values()]);
  const absent = () => cloud.stack(thing('a', {}, { absent: true }));

  it('a creation whose answer is lost is waited for, not repeated', async () => {
    cloud.after = () => {
      cloud.showStale([], 2);
      throw cloudError('Throttled');
    };
    await apply(cloud.stack(thing('a')));
    expect(cloud.log).to.eql(['create a']);
  });

  it('a deletion is waited for', async () => {
    await apply(cloud.stack(thing('a')));
    const before = objects();
    cloud.after = () => cloud.showStale(before);
    expect((await apply(absent())).summary.delete).to.equal(1);
  });

  it('a deletion that failed is not taken for done on one read that misses the object', async () => {
    await apply(cloud.stack(thing('a')));
    cloud.failOn('delete a', 'Throttled', 1);
    await apply(absent(), { onEvent: ({ type }) => type === 'retry' && cloud.showStale([]) });
    expect(cloud.names).to.eql([]);
  });

  it('a read that shows a deleted object beside its successor is repeated', async () => {
    await apply(cloud.stack(named('a')));
    cloud.showStale([...objects(), { label: 'a', id: 'deleted' }]);
    expect((await plan(cloud.stack(named('a')))).steps).to.eql([]);
  });

  it('a read that shows another object than the recorded one is repeated', async () => {
    const stack = cloud.stack(thing('a', { value: '1' }));
    await apply(stack);
    cloud.showStale([{ ...cloud.named('a'), id: 'deleted', value: '0' }]);
    expect((await apply(stack)).steps).to.eql([]);
  });

  it('an object that the plan saw is not made again because one read misses it', async () => {
    cloud.plant({ label: 'b' });
    cloud.consistencyWindow = 0;
    cloud.after = () => {
      cloud.consistencyWindow = 60_000;
      cloud.before = (_, name) => name === 'b' && (cloud.showStale([]), (cloud.before = () => {}));
    };
    await apply(cloud.stack(named('b', {}, { after: named('a') })));
    expect(cloud.log).to.eql(['create a']);
  });

  describe('one stale read', () => {
    // These runs read until the window ends, so it is short.
    const WINDOW = 1000;
    beforeEach(() => (cloud.consistencyWindow = 0));

    it('causes no replacement', async () => {
      const stack = cloud.stack(thing('a', { zone: 'z1' }, { replace: 'deleteFirst' }));
      await apply(stack);
      cloud.consistencyWindow = WINDOW;
      cloud.showStale([{ ...cloud.named('a'), zone: 'z0' }]);
      expect((await apply(stack)).steps).to.eql([]);
    });
    const killed: [string, () => Stack][] = [
      ['update', () => cloud.stack(thing('a', { value: '2' }))],
      ['delete', absent],
    ];
    for (const [operation, doomed] of killed) {
      it(`does not hide the ${operation} of a run that was killed`, async () => {
        const stack = cloud.stack(thing('a', { value: '1' }));
        await apply(stack);
        const before = objects();
        await cloud.applyAndDieAfter(`${operation} a`, doomed());
        cloud.consistencyWindow = WINDOW;
        cloud.showStale(before);
        await apply(stack);
        expect(cloud.named('a').value).to.equal('1');
      });
    }
    it('does not hide that a deleted object is gone', async () => {
      await apply(cloud.stack(named('a')));
      const before = objects();
      await destroy(cloud.stack());
      cloud.consistencyWindow = WINDOW;
      cloud.showStale(before);
      await apply(cloud.stack(named('a')));
      expect(cloud.names).to.eql(['a']);
    });
  });
});
