import { expect } from 'chai';
import { readiness } from '../../../tasks/kubernetes/apply/readiness/readiness.js';

describe('readiness', () => {
  const rolled = { replicas: 2, updatedReplicas: 2, availableReplicas: 2, readyReplicas: 2 };
  const nodes = { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 };
  const quota = {
    type: 'ReplicaFailure',
    status: 'True',
    reason: 'FailedCreate',
    message: 'quota',
  };
  const partition = { updateStrategy: { rollingUpdate: { partition: 1 } } };
  const rows: [kind: string, status: object, verdict: true | string, spec?: object][] = [
    ['Deployment.apps', rolled, true],
    [
      'Deployment.apps',
      { ...rolled, observedGeneration: 1 },
      'its controller has not seen the latest change',
    ],
    ['Deployment.apps', { ...rolled, replicas: 3 }, '1 old pods are still running'],
    [
      'Deployment.apps',
      { conditions: [quota] },
      '0 of 2 pods are up to date; ReplicaFailure is True (FailedCreate: quota)',
    ],
    ['StatefulSet.apps', { ...rolled, readyReplicas: 1 }, '1 of 2 pods are ready'],
    ['StatefulSet.apps', { ...rolled, updatedReplicas: 1 }, '1 of 2 pods are up to date'],
    ['StatefulSet.apps', { ...rolled, updatedReplicas: 1 }, true, partition],
    ['DaemonSet.apps', nodes, true],
    ['DaemonSet.apps', { ...nodes, numberAvailable: 2 }, '2 of 3 pods are available'],
    ['ReplicaSet.apps', {}, '0 of 2 pods are available'],
    ['Job.batch', {}, true, { suspend: true }],
    ['Pod', { phase: 'Pending' }, 'it is Pending'],
    ['Widget.a.test', {}, true],
    ['Widget.a.test', { observedGeneration: 1 }, 'its controller has not seen the latest change'],
    ['Widget.a.test', { observedGeneration: '7c9d4f' }, true],
    ['Widget.a.test', { conditions: [{ type: 'Stalled', status: 'False' }] }, true],
    [
      'Widget.a.test',
      {
        conditions: [
          { type: 'Ready', status: 'True' },
          { type: 'Stalled', status: 'True', reason: 'BadURL' },
        ],
      },
      'Stalled is True (BadURL)',
    ],
    [
      'Widget.a.test',
      { conditions: [{ type: 'Reconciling', status: 'True' }] },
      'Reconciling is True',
    ],
    [
      'Widget.a.test',
      { conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }] },
      'its controller has not seen the latest change',
    ],
  ];
  for (const [kind, status, verdict, spec] of rows) {
    it(`of a ${kind} with ${JSON.stringify({ ...spec, ...status })}`, () => {
      const object = {
        metadata: { generation: 2 },
        spec: { replicas: 2, ...spec },
        status: { observedGeneration: 2, ...status },
      };
      expect(readiness(kind, object)).to.equal(verdict);
    });
  }

  it('of a Pod that has failed is not waited for', () => {
    const pod = { status: { phase: 'Failed', reason: 'Evicted' } };
    expect(() => readiness('Pod', pod)).to.throw('The Pod has failed: Evicted');
  });
});
