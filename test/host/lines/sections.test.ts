import { spawnSync } from 'node:child_process';
import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { failure, messages } from '../../support/expect.js';
import { needs } from '../../support/host.js';
import { fileWith, SSH, SSHD, text } from './support.js';

const port = (line: string, more = {}) => ({ line, match: '^\\s*#?[Pp]ort\\b', ...more });
const absent = (props) => ({ ...props, options: { absent: true } });
const HOSTS = 'Host a|  Port 22|Host b|  Port 22';
const INI = '[a]|port=1||; about b|[b]|port=1';
const NGINX = 'events {|}|http {|\tserver {|\t\tport 1; # }|\t}|}|mail {|\tport 1;|}';

describe('lines in files with sections', () => {
  // prettier-ignore
  const edits: [string, string, string, object[], string][] = [
    ['change only the section that is named',
      SSH, HOSTS, [port('  Port 9', { section: 'host  b' })], 'Host a|  Port 22|Host b|  Port 9'],
    ['give two sections the same match',
      SSH, HOSTS, [port('  Port 8', { section: 'Host a' }), port('  Port 9', { section: 'Host b' })],
      'Host a|  Port 8|Host b|  Port 9'],
    ['leave copies that are all as declared', SSH, HOSTS, [port('  Port 22')], HOSTS],
    ['change the one indented line that matches',
      SSH, 'Host a|  Port 22', [port('  Port 9')], 'Host a|  Port 9'],
    ['go absent from one section',
      SSH, HOSTS, [absent({ match: 'Port', section: 'Host a' })], 'Host a|Host b|  Port 22'],
    ['put a global setting before the first Host', SSH, HOSTS, [port('Port 9')], `Port 9|${HOSTS}`],
    ['find a global setting under Host *',
      '/etc/ssh/ssh_config', 'Host *|#Port 22|Host a|Port 1', [port('Port 9')],
      'Host *|Port 9|Host a|Port 1'],
    ['put a setting before Match and its comment',
      SSHD, 'A 1||# sftp|  match User x|B 2', [{ line: 'C 3' }], 'A 1|C 3||# sftp|  match User x|B 2'],
    ['do not count a line within Match',
      SSHD, 'A 1|Match User x|Port 9', [{ line: 'Port 9' }], 'A 1|Port 9|Match User x|Port 9'],
    ['do not rewrite a line within Match',
      '/etc/ssh/sshd_config.d/a.conf', 'Port 1|Match=User x|Port 2', [port('Port 9')],
      'Port 9|Match=User x|Port 2'],
    ['do not remove a line within Match',
      SSHD, 'A 1|Match User x|A 1', [absent({ line: 'A 1' })], 'Match User x|A 1'],
    ['know sshd by its Match under another name',
      '/srv/sftp.conf', 'Match Group g|B 2', [{ line: 'A 1' }], 'A 1|Match Group g|B 2'],
    ['take no other file for one of OpenSSH',
      '/etc/pg_hba.conf', 'host all', [{ line: 'local all' }], 'host all|local all'],
    ['put a block of settings before Match',
      SSHD, 'Match all|Match User x', [{ block: 'A 1' }],
      '# BEGIN trueup: l0|A 1|# END trueup: l0|Match all|Match User x'],
    ['move a block of settings out of Match',
      SSHD, 'Match User x|# BEGIN trueup: l0|A 1|# END trueup: l0', [{ block: 'A 1' }],
      '# BEGIN trueup: l0|A 1|# END trueup: l0|Match User x'],
    ['stay before a Match of the same write',
      SSHD, '', [{ block: 'Match User x\nB 2' }, { line: 'A 1' }],
      'A 1|# BEGIN trueup: l0|Match User x|B 2|# END trueup: l0'],
    ['do so too if after matches nothing',
      SSHD, '# BEGIN trueup: l0|Match User x|# END trueup: l0',
      [{ block: 'Match User x' }, { line: 'A 1', after: '^B' }],
      'A 1|# BEGIN trueup: l0|Match User x|# END trueup: l0'],
    ['stay before a Match that is placed as they are',
      SSHD, 'B 1', [{ line: 'Match User x', after: '^B' }, { line: 'A 1', after: '^B', section: '' }],
      'B 1|A 1|Match User x'],
    ['do not follow such a Match in declared order',
      SSHD, 'B 1|# BEGIN trueup: l0|Match User x|# END trueup: l0',
      [{ block: 'Match User x', after: '^B' }, { line: 'A 1', after: '^B' }],
      'B 1|A 1|# BEGIN trueup: l0|Match User x|# END trueup: l0'],
    ['stay before a Match that goes above the last comments',
      SSHD, 'B 1|# c', [{ line: 'A 1' }, { line: 'Match User x', after: '^B' }], 'B 1|A 1|Match User x|# c'],
    ['stay out of a marked block that has the Match',
      SSHD, '# BEGIN trueup: b|B 1|Match User x|# END trueup: b', [{ line: 'A 1' }],
      'A 1|# BEGIN trueup: b|B 1|Match User x|# END trueup: b'],
    ['add a header and its indented lines',
      SSHD, 'A 1', [{ line: 'Match User x' }, { line: '  B 2' }, { line: 'C 3', section: '' }],
      'A 1|C 3|Match User x|  B 2'],
    ['add a missing section once',
      SSHD, 'A 1',
      [{ line: 'B 2', section: 'Match User x' }, { line: 'C 3', section: 'Match User x' }, { line: 'D 4' }],
      'A 1|D 4||Match User x|B 2|C 3'],
    ['change one INI section',
      '/a.ini', INI, [port('port=9', { section: '[b]' })], '[a]|port=1||; about b|[b]|port=9'],
    ['add to the end of an INI section',
      '/a.ini', INI, [{ line: 'x=1', section: '[a]' }], '[a]|port=1|x=1||; about b|[b]|port=1'],
    ['add above all INI sections', '/a.ini', INI, [port('port=9', { section: '' })], `port=9|${INI}`],
    ['add INI sections to an empty file',
      '/a.ini', '', [{ line: 'x=1', section: '[a]' }, { line: 'x=1', section: '[b]' }], '[a]|x=1||[b]|x=1'],
    ['find an INI header that has a comment',
      '/a.ini', '[a] ; c|[b]', [{ block: 'x=1', comment: ';', section: '[a]' }],
      '[a] ; c|; BEGIN trueup: l0|x=1|; END trueup: l0|[b]'],
    ['keep out of nested braces',
      '/nginx.conf', NGINX, [port('\tport 9;', { section: 'http{' })],
      NGINX.replace('\t}|}', '\t}|\tport 9;|}')],
    ['go by indentation',
      '/haproxy.cfg', 'backend a|  port 1||backend b|  port 1', [port('  port 9', { section: 'backend a' })],
      'backend a|  port 9||backend b|  port 1'],
  ];
  for (const [title, path, before, tasks, after] of edits) {
    it(title, async () => {
      expect(await fileWith(path, text(before)).converge(...tasks)).to.equal(text(after));
    });
  }

  // prettier-ignore
  const refusals: [string, string, string, object[], string, string][] = [
    ['two sections that match', SSH, HOSTS, [port('  Port 9')], 'AMBIGUOUS', 'at line 2, 4'],
    ['two that match in a file of no known layout',
      '/f', 'a|port 1|b|port 1', [port('port 9')], 'AMBIGUOUS', 'section'],
    ['removing matches from two sections',
      '/a.ini', INI, [absent({ match: '^port' })], 'AMBIGUOUS', 'at line 2, 6'],
    ['a header that is there twice',
      '/a.ini', '[a]|[a]|port=1', [port('port=9', { section: '[a]' })], 'AMBIGUOUS', 'several times'],
    ['a header within a section',
      '/a.ini', '', [{ line: '[b]', section: '[a]' }], 'INVALID_VALUE', 'cannot lie in [a]'],
    ['a section that cannot be made',
      '/nginx.conf', NGINX, [{ line: 'x', section: 'stream {' }], 'NOT_FOUND', 'no section stream {'],
    ['a line that would end its section',
      '/f', 'a|  b', [{ line: 'x', section: 'a' }], 'INVALID_VALUE', 'Indent'],
    ['an indented line behind a foreign Match',
      SSHD, 'Match User x', [{ line: '  A 1' }], 'INVALID_VALUE', "section: 'Match User x'"],
    ['a setting that follows a declared Match',
      SSHD, '', [{ line: 'Match User x' }, { line: 'A 1' }], 'INVALID_VALUE', 'or for everyone'],
    ['a global setting after a Host',
      SSH, HOSTS, [{ line: 'A 1', after: '^Host b' }], 'INVALID_VALUE', 'name that in section'],
    ['a Match above global settings',
      SSHD, 'A 1|B 2', [{ block: 'Match User x', before: '^B' }], 'INVALID_VALUE', 'from line 2'],
    ['a block that gains a Match there',
      SSHD, '# BEGIN trueup: l0|# END trueup: l0|B 2', [{ block: 'Match User x' }], 'INVALID_VALUE',
      'from line 3'],
    ['taking a line from another section',
      '/a.ini', '[a]|port=1|[b]', [port('port=9', { after: '^\\[b' })], 'INVALID_VALUE',
      'out of another section'],
    ['a match that covers a line of a section',
      '/a.ini', '', [port('port=1'), { line: 'port=2', section: '[a]' }], 'INVALID_VALUE', 'undo each other'],
  ];
  for (const [title, path, before, tasks, code, words] of refusals)
    it(`refuse in the plan ${title}`, () =>
      failure(fileWith(path, text(before)).plan(...tasks), code, words));

  it('say in the plan what a missing section leads to', async () => {
    const notices = async (path, before, task) =>
      messages(await fileWith(path, text(before)).plan(task));
    expect(await notices(SSH, HOSTS, port('Port 9'))).to.include('line 2, 4 is in a Host');
    expect(await notices(SSH, HOSTS, absent({ match: 'Port' }))).to.include('and stays');
    expect(await notices('/a.ini', INI, { line: 'x=1' })).to.include('into the last section');
    expect(await notices('/a.ini', INI, { line: 'x=1', section: '[c]' })).to.include('is added');
  });

  it('read a file with a BOM, CRLF and no final line break like a clean one', async () => {
    const file = fileWith(SSHD, '\ufeffMatch User x\r\nPort 1');
    expect(await file.converge(port('Port 9'), { line: 'A 1', section: 'Match User x' })).to.equal(
      '\ufeffPort 9\r\nMatch User x\r\nPort 1\r\nA 1\r\n',
    );
  });

  it('read a file whose lines end in CR alone, and keep that', async () => {
    const tasks = [port('port=9', { section: '[a]' }), { line: 'x=1', section: '[b]' }];
    expect(await fileWith('/a.ini', '[a]\rport=1\r[b]').converge(...tasks)).to.equal(
      '[a]\rport=9\r[b]\rx=1\r',
    );
    expect(await fileWith('/a.ini', '[b]\r').converge(tasks[1])).to.equal('[b]\r\nx=1\r\n');
  });

  for (const [title, before, after] of [
    ['the live line', '#Port 22|Port 23|#Port 24', '#Port 22|Port 9|#Port 24'],
    ['the live line, which is as declared', '#Port 22|Port 9', '#Port 22|Port 9'],
    ['the first, if all are comments', '#Port 22|#Port 23', 'Port 9|#Port 23'],
  ]) {
    it(`take of several that match ${title}`, async () => {
      expect(await fileWith(SSHD, text(before)).converge(port('Port 9'))).to.equal(text(after));
    });
  }

  it('choose no line of two live ones, of comments in two sections, or to remove', async () => {
    for (const [before, task] of [
      ['#port 1|port 2|port 3', port('port 9')],
      ['[a]|#port 1|[b]|#port 2', port('port 9')],
      ['#port 1|port 2', port('#port 9')],
      ['#port 1|port 2', absent(port('port 2'))],
    ] as const)
      await failure(fileWith('/f', text(before)).plan(task), 'AMBIGUOUS');
  });

  it("do not own another's live line for having written a comment that matches", async () => {
    const file = fileWith('/f', text('port 2'));
    await file.converge({ line: '#port 1' });
    await apply(file.stack(port('port 2')));
    await apply(file.stack(), { prune: true });
    expect(file.read()).to.equal(text('port 2'));
  });

  describe('as ssh reads them', () => {
    before(function () {
      needs(this, ['ssh']);
    });

    it('hold for the hosts that are meant', async () => {
      const file = fileWith(SSH, text(HOSTS));
      await file.converge({ line: 'User all' }, port('  Port 9', { section: 'Host b' }));
      // With -G, ssh only prints its settings.
      const settingsOf = (name: string) =>
        spawnSync('ssh', ['-G', '-F', file.host.at(SSH), name], { encoding: 'utf8' })
          .stdout.match(/^(user|port) .*/gm)
          ?.join();
      expect(['a', 'b'].map(settingsOf)).to.deep.equal(['user all,port 22', 'user all,port 9']);
    });
  });
});
