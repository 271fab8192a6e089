import { apply, plan, type Stack } from '../../../src/index.js';
import { expect } from 'chai';
import { Command, Directory, File, Line } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';

describe('a path whose owner does not exist', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(async () => {
    host = scratchHost();
    await apply(host.stack((s) => s.add(File, '/a', { contents: 'old' })));
  });
  const file = (s: Stack, options = {}) => s.add(File, '/a/b', { owner: 'nosuchuser' }, options);
  const command = (s: Stack) => s.add(Command, 'c', { argv: ['true'], creates: '/made' });

  it('is refused before what is in its way is deleted', async () => {
    for (const other of [() => {}, (s: Stack) => s.add(Directory, '/a'), command]) {
      const stack = host.stack((s) => [other(s), file(s)]);
      await failure(plan(stack, { prune: true }), 'NOT_FOUND', 'no user nosuchuser');
    }
  });

  it('is planned after a task that may create the account', async () => {
    host.put('/etc/passwd', '');
    const line = (s: Stack) =>
      s.add(Line, 'l', { path: '/etc/passwd', line: 'nosuchuser:x:7:7:::' });
    for (const first of [command, line]) {
      const stack = host.stack((s) => file(s, { after: first(s) }));
      expect(actions(await plan(stack, { prune: true }))).to.include('create host.File//a/b');
    }
  });
});
