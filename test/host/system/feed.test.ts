import { chmodSync, existsSync, renameSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { Directory, File, Line, Symlink } from '../../../tasks/host/index.js';
import { scratchHost } from '../../support/host.js';
import { soon, watching } from '../../support/watching.js';

describe('host: events', () => {
  const conf = '/srv/app/conf/a#1.conf';
  let host: ReturnType<typeof scratchHost>;
  let w: ReturnType<typeof watching>;

  beforeEach(async () => {
    host = scratchHost();
    w = watching(
      host.stack((stack) => {
        stack.add(Directory, '/srv/app', { mode: '0750' });
        stack.add(File, conf, { contents: 'right\n', mode: '0644' });
        stack.add(Symlink, '/srv/current', { target: 'app' });
        stack.add(Line, 'db', { path: '/etc/hosts', line: '10.0.0.1 db' });
        stack.add(File, '/etc/nologin', {}, { absent: true });
      }),
    );
    await w.passes();
  });

  const restored = () => existsSync(host.at(conf)) && host.read(conf) === 'right\n';

  it('are not set off by its own writes, or by other files', async () => {
    host.put(conf, 'wrong\n');
    expect(await w.passes()).to.include({ trigger: 'event', read: 2, written: 1 });
    host.put('/srv/app/conf/other');
    host.put('/srv/app/log');
    await sleep(300);
    expect(w.all('pass')).to.have.length(2);
  });

  it('repair a mode, a link, a line and what must be absent', async () => {
    chmodSync(host.at('/srv/app'), 0o777);
    rmSync(host.at('/srv/current'));
    host.put('/etc/hosts', '127.0.0.1 localhost\n');
    host.put('/etc/nologin');
    await soon('four repairs', () => w.all('change').length === 8);
    expect(host.mode('/srv/app')).to.equal('750');
    expect(host.read('/etc/hosts')).to.equal('127.0.0.1 localhost\n10.0.0.1 db\n');
    expect(['/srv/current', '/etc/nologin'].map((p) => existsSync(host.at(p)))).to.eql([
      true,
      false,
    ]);
  });

  it('go on after a file is replaced, and after a directory above it is moved or removed', async () => {
    const harms = [
      () => (host.put('/new', 'wrong\n'), renameSync(host.at('/new'), host.at(conf))),
      () => renameSync(host.at('/srv'), host.at('/old')),
      () => rmSync(host.at('/srv/app/conf'), { recursive: true }),
      () => host.put(conf, 'wrong\n'),
    ];
    for (const harm of harms) {
      harm();
      await w.passes();
      expect(restored(), String(harm)).to.equal(true);
      // A repair can set off one more pass, which must not be taken for that of the next harm.
      await sleep(700);
    }
  });
});
