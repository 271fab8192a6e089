import { expect } from 'chai';
import { apply, destroy, field, t } from '../../../src/index.js';
import { Cloud, cloudError, declarations, named, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('whether a creation that went wrong gives ownership', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const stack = () => cloud.stack(named('a'));
  /** Gives the names that a destroy leaves. */
  const leftByDestroy = async () => {
    cloud.before = cloud.after = () => {};
    cloud.consistencyWindow = 0;
    await destroy(cloud.stack());
    return cloud.names;
  };
  /** Stops a run between its announcement and its call of `apply`. */
  const stopShort = () => {
    const stop = new AbortController();
    const onEvent = ({ type }) => type === 'start' && stop.abort();
    return failure(apply(stack(), { signal: stop.signal, onEvent }), 'CANCELLED');
  };

  it('does if the object was made before the failure, also if it cannot be read then', async () => {
    for (const readable of [true, false]) {
      cloud = new Cloud();
      cloud.after = () => {
        if (!readable) cloud.failOn('find a', 'Broken');
        throw cloudError('Broken');
      };
      await failure(apply(stack()), 'TASK_FAILED');
      expect(await leftByDestroy()).to.eql([]);
    }
  });

  it('does if the object was made by a try whose answer was lost, and the run then stops', async () => {
    for (const lagging of [false, true]) {
      cloud = new Cloud();
      cloud.consistencyWindow = lagging ? 60_000 : 0;
      cloud.after = () => {
        if (lagging) cloud.showStale([]);
        throw cloudError('Throttled');
      };
      const stop = new AbortController();
      const onEvent = ({ type }) => type === 'retry' && stop.abort();
      await failure(apply(stack(), { drain: stop.signal, onEvent }), 'CANCELLED');
      cloud.showStale([], 0);
      expect(await leftByDestroy()).to.eql([]);
    }
  });

  it('does if a later try finds that an earlier one made it', async () => {
    cloud.failOn('create a', 'Throttled');
    const onEvent = ({ type }) => {
      if (type !== 'retry') return;
      cloud.before = (operation) => {
        if (operation !== 'create') return;
        cloud.plant({ label: 'a' });
        throw cloudError('AlreadyExists');
      };
    };
    await failure(apply(stack(), { onEvent }), 'TASK_FAILED');
    expect(await leftByDestroy()).to.eql([]);
  });

  it('does not after a refusal, where reads lag', async () => {
    cloud.consistencyWindow = 60_000;
    cloud.failOn('create a', 'Invalid');
    await failure(apply(stack()), 'TASK_FAILED');
    cloud.plant({ label: 'a' });
    expect(await leftByDestroy()).to.eql(['a']);
  });

  it('does not if the run stopped short of the call, and the next finds the object', async () => {
    await stopShort();
    cloud.plant({ label: 'a' });
    await apply(stack());
    expect(await leftByDestroy()).to.eql(['a']);
  });

  describe('after a run that was killed in it', () => {
    let made;
    beforeEach(async () => {
      await cloud.applyAndDieAfter('create a', stack());
      made = cloud.named('a');
      // The object shows only once the next run has looked for it.
      cloud.objects.clear();
    });

    it('uses the same token again', async () => {
      await apply(stack());
      expect(cloud.named('a').token).to.equal(made.token);
    });

    it('does although the next try is told that it exists', async () => {
      cloud.before = (operation) => {
        if (operation !== 'create') return;
        cloud.objects.set(made.id, made);
        throw cloudError('AlreadyExists');
      };
      await failure(apply(stack()), 'TASK_FAILED');
      expect(await leftByDestroy()).to.eql([]);
    });

    it('does although the next run stops short of the call', async () => {
      await stopShort();
      cloud.objects.set(made.id, made);
      expect(await leftByDestroy()).to.eql([]);
    });
  });

  it('uses a new token after a creation that was never tried', async () => {
    await stopShort();
    const before = cloud.store.text;
    await apply(stack());
    expect(before).to.include('creating').and.not.include(cloud.named('a').token);
  });

  it('does by the ID that apply returned, if the object cannot be read afterwards', async () => {
    cloud.after = () => cloud.failOn('find a', 'Broken');
    await failure(apply(cloud.stack(thing('a'))), 'TASK_FAILED');
    delete cloud.named('a').marker;
    expect(await leftByDestroy()).to.eql([]);
  });

  it('does by the ID that find gave, if apply returned none and the object never got ready', async () => {
    const Queue = define(
      { url: field(t.string, { id: true }) },
      {
        apply: async () => void Queue.world.set('q', { url: 'ours' }),
        delete: async () => void Queue.world.clear(),
        isReady: () => expect.fail('broken'),
      },
    );
    await failure(apply(cloud.stack(declarations(Queue)('q'))), 'TASK_FAILED');
    Queue.world.set('q', { url: 'theirs' });
    await destroy(cloud.stack());
    expect(Queue.world.size).to.equal(1);
  });
});
