import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../../src/index.js';
import { safeSettings } from '../../../../tasks/host/packages/apt/settings.js';
import { failure } from '../../../support/expect.js';
import { buildDeb, needs } from '../../../support/host.js';
import { scratch, tree } from '../../../support/scratch.js';
import { aptHost, repositoryFolder, writeIndex } from './fixture.js';

describe('the apt settings of a root', () => {
  for (const [title, text, lines] of [
    [
      'in scopes',
      'Acquire { http { Timeout 5; }; Retries "2"; };',
      ['Acquire::http::Timeout "5";', 'Acquire::Retries "2";'],
    ],
    [
      'in lists',
      'APT::Architectures { "i386"; "arm64" };',
      ['APT::Architectures:: "i386";', 'APT::Architectures:: "arm64";'],
    ],
    [
      'beside comments',
      '// a;\n# b;\n/* Acquire::Retries 1;\n*/ Acquire::http::Proxy "http://p/#";',
      ['Acquire::http::Proxy "http://p/#";'],
    ],
    [
      'after a BOM, with CRLF',
      '\uFEFFAcquire::Retries "1";\r\n#clear Acquire::Retries;\r\n',
      ['Acquire::Retries "1";', '#clear Acquire::Retries;'],
    ],
    [
      'among programs',
      'Acquire::http::Proxy-Auto-Detect "/x"; #include "/y";' +
        'DPkg::Options { "--post-invoke=z"; "--force-overwrite"; };',
      ['DPkg::Options:: "--force-overwrite";'],
    ],
  ] as const)
    it(`are picked out ${title}`, () => expect(safeSettings(text)).to.eql(lines));

  describe('with the real apt', () => {
    let repo: string;
    before(function () {
      needs(this, ['apt-get', 'dpkg-deb', 'dpkg-scanpackages'], { root: true });
      repo = repositoryFolder();
      for (const name of ['one', 'two']) buildDeb(repo, name, '1');
      writeIndex(repo);
    });

    it('run no program on this machine, and lead to no folder of it', async () => {
      const [host, outside] = [aptHost(repo), scratch()];
      host.put('/hook', `#!/bin/sh\ntouch ${outside}/ran\n`);
      const hook = `sh ${host.at('/hook')}`;
      const lists = [
        'APT::Install::Pre-Invoke',
        'APT::Install::Post-Invoke-Success',
        'AptCli::Hooks::Install',
        'APT::Update::Post-Invoke',
        'DPkg::Pre-Install-Pkgs',
        'Binary::apt-get::DPkg::Pre-Invoke',
      ];
      host.put(
        '/etc/apt/apt.conf.d/hooks',
        lists.map((key) => `${key} { "${hook}"; };\n`).join(''),
      );
      host.put('/etc/apt/apt.conf.d/options', `DPkg::Options { "--pre-invoke=${hook}"; };\n`);
      host.put(
        '/etc/apt/apt.conf.d/tools',
        `Dir::Bin::dpkg "/bin/false"; Dir::Bin::methods "${outside}";\n`,
      );
      host.put(
        '/etc/apt/apt.conf',
        `Dir::State "${outside}"; Dir::Log "${outside}"; RootDir "${outside}";\n`,
      );
      await apply(host.packages('one', { update: true }));
      await apply(await plan(host.packages('one two')));
      expect(host.installed()).to.equal('one two');
      await destroy(host.packages('one two'));
      expect([existsSync(host.at('/usr/share/one')), tree(outside)]).to.eql([false, []]);
    });

    it('count where they are harmless', async () => {
      const host = aptHost(repo);
      host.put('/etc/apt/apt.conf.d/release', 'APT { Default-Release "nowhere"; };\n');
      const source = join(repo, 'one_1_all.deb');
      await failure(apply(host.packages('one', { source })), 'TASK_FAILED', "'nowhere' is invalid");
    });
  });
});
