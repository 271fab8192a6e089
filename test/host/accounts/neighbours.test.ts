import { expect } from 'chai';
import { apply, LocalInventory, formatPlan, plan, secret, Stack } from '../../../src/index.js';
import { Line, User } from '../../../tasks/host/index.js';
import { needs } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';
import { hostWithUsers, key } from './fixtures.js';

describe('the secret of one part of a file', () => {
  let host: ReturnType<typeof hostWithUsers>;
  before(function () {
    needs(this, ['usermod'], { root: true });
  });
  beforeEach(() => (host = hostWithUsers('*')));

  it('does not hide the changes of another user', async () => {
    const users = (name: string) =>
      host.stack((s) => {
        s.add(User, 'root', { passwordHash: '*', comment: secret('the keeper') });
        s.add(User, 'app', { passwordHash: '*', authorizedKeys: [key(name)] });
      });
    await apply(users('ann'));
    const shown = formatPlan(await plan(users('eve')));
    expect(shown).to.include(' eve').and.include(' ann').and.not.include('(secret)');
  });

  it('does not hide the changes of a user in another stack', async () => {
    const inventory = new LocalInventory(scratch());
    const only = (name: string, props: object) => {
      const stack = new Stack(name, { ...host.options, inventory });
      stack.add(User, name, props);
      return stack;
    };
    await apply(only('root', { passwordHash: '*' }));
    const shown = formatPlan(await plan(only('app', { authorizedKeys: [key('eve')] })));
    expect(shown).to.include(' eve').and.not.include('(secret)');
  });

  it('hides what a line of another stack finds', async () => {
    const inventory = new LocalInventory(scratch());
    const only = (name: string, props: object) => {
      const stack = new Stack(name, { ...host.options, inventory });
      stack.add(Line, name, { path: '/etc/app.env', ...props });
      return stack;
    };
    await apply(only('theirs', { block: secret('PW=hunter2\n') }));
    const shown = formatPlan(await plan(only('ours', { line: 'PW=', match: '^PW=' })));
    expect(shown).to.include('(secret)').and.not.include('hunter2');
  });

  it('hides what another line finds, which may be in that block', async () => {
    const path = '/etc/app.env';
    await apply(host.stack((s) => s.add(Line, 'block', { path, block: secret('PW=hunter2\n') })));
    const next = host.stack((s) => s.add(Line, 'line', { path, line: 'PW=', match: '^PW=' }));
    expect(formatPlan(await plan(next)))
      .to.include('(secret)')
      .and.not.include('hunter2');
  });
});
