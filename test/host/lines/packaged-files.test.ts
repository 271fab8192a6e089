import { existsSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { File, Line, Package } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { buildDeb, converge, needs, onPath, scratchHost } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';

const [CONF, RULES] = ['/etc/app/app.conf', '/etc/app/rules'];

const FAILS_TO_INSTALL = `
case " $* " in *" --simulate "*) ;; *" install "*) echo 'E: no space' >&2; exit 100 ;; esac
exec apt-get "$@"
`;

describe('a task that amends the file of a package, without after', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['apt-get', 'dpkg-deb'], { root: true });
  });
  beforeEach(() => (host = scratchHost()));

  const stackWith = () =>
    host.stack((s) => {
      s.add(Line, 'port', { path: CONF, line: 'Port 2', match: '^#?Port ' });
      s.add(Line, 'extra', { path: CONF, line: 'Extra yes' });
      s.add(File, RULES, { mode: '0440' });
      const source = buildDeb(scratch(), 'app', '1.0', '', {
        'DEBIAN/conffiles': `${CONF}\n${RULES}\n`,
        [CONF]: '#Port 1\nShipped yes\n',
        [RULES]: 'shipped\n',
      });
      s.add(Package, 'app', { source });
    });

  it('changes what the package ships, and a destroy takes back only its own, first', async () => {
    const stack = stackWith();
    await converge(stack);
    expect(host.read(CONF)).to.equal('Port 2\nShipped yes\nExtra yes\n');
    expect([host.read(RULES), host.mode(RULES)]).to.eql(['shipped\n', '440']);

    const events: string[] = [];
    await destroy(stack, {
      onEvent: (event) =>
        (event.type === 'start' || event.type === 'done') &&
        events.push(`${event.type} ${event.task}`),
    });
    expect(events.slice(1, 3)).to.eql(['done host.Line/extra', 'start host.Package/app']);
    expect([host.read(CONF), host.read(RULES)]).to.eql(['Port 2\nShipped yes\n', 'shipped\n']);
  });

  it('does not create the file if the package fails', async () => {
    const broken = onPath({ 'apt-get': FAILS_TO_INSTALL });
    await failure(apply(stackWith()), 'TASK_FAILED', 'no space').finally(broken.restore);
    expect(existsSync(host.at('/etc/app'))).to.equal(false);
  });

  it('has a notice if it creates the file while the package is left out', async () => {
    const stack = stackWith();
    expect(messages(await plan(stack))).not.to.include('is created');
    expect(messages(await plan(stack, { target: ['host.Line/extra'] }))).to.include(
      `${CONF} is missing, and is created`,
    );
  });
});
