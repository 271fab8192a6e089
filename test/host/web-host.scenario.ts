import { join } from 'node:path';
import { expect } from 'chai';
import { unpackDebian } from '../support/debian.js';
import { needs } from '../support/host.js';
import { example, project, start } from '../support/project.js';

const GET = `const ca = require('fs').readFileSync('root/etc/web-tls/ca.crt');
  require('https').get({ host: '127.0.0.1', servername: 'www.example.com', ca }, (page) => page.pipe(process.stdout));`;

describe('the web host example, on a fresh Debian root', () => {
  let app: ReturnType<typeof project>;
  before(function () {
    needs(this, ['busybox', 'unshare'], { root: true });
    app = project({ 'stack.ts': example('web-host.ts'), 'get.cjs': GET });
    unpackDebian(this, join(app.dir, 'root'));
  });

  it('applies from a saved plan, and the real nginx then serves its page', async function () {
    this.timeout(600_000);
    const trueup = async (args: string) => {
      const { code, stdout, stderr } = await app.trueup(`${args} stack.ts --var root=root`);
      expect(code, stderr).to.equal(0);
      return stdout;
    };
    await trueup('plan --out plan.json');
    await trueup('apply --plan plan.json');
    expect(await trueup('plan')).to.include('No changes, 12 unchanged');

    // nginx gets a network of its own, and ends with its namespace of processes.
    const serve = 'busybox ip link set lo up && chroot root /usr/sbin/nginx && "$0" get.cjs';
    const args = ['--net', '--pid', '--fork', 'sh', '-c', serve, process.execPath];
    const { stdout, stderr } = await start(app.dir, 'unshare', args).done;
    expect(stdout, stderr).to.equal('<h1>It is true</h1>\n');
  });
});
