import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { plan, Stack } from '../../../src/index.js';
import { ConfigMap, Kubernetes } from '../../../tasks/kubernetes/index.js';
import { failure } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import { isRunning, pidsIn } from '../../support/processes.js';
import { scratch } from '../../support/scratch.js';

describe('a credential plugin that never answers', () => {
  it('ends with the run, and so does what it started', async () => {
    const dir = scratch();
    const [kubeconfig, pids] = [join(dir, 'config'), join(dir, 'pids')];
    const script = `sleep 20 & echo $! >> ${pids}; echo $$ >> ${pids}; wait`;
    const config = {
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      // No request is sent, since the login comes first.
      clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:0' } }],
      users: [{ name: 'u', user: { exec: { command: 'sh', args: ['-c', script] } } }],
    };
    writeFileSync(kubeconfig, JSON.stringify(config));
    const connections = [new Kubernetes({ kubeconfig })];
    const stack = new Stack('test', { connections, inventory: new MemoryStore() });
    stack.add(ConfigMap, 'a', {}, { timeout: 400 });
    await failure(plan(stack), 'TIMEOUT');
    expect(pidsIn(pids).map(isRunning)).to.eql([false, false]);
  });
});
