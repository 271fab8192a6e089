import { execFileSync } from 'node:child_process';
import { lchownSync, linkSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, explain, formatError, formatExplanation, plan } from '../../../src/index.js';
import { tempPathOf } from '../../../tasks/host/system/paths.js';
import { failure } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';
import { hostWithUsers, key, KEYS, OLD_HASH } from './fixtures.js';

const ann = key('ann');

describe('what authorizedKeys refuses', () => {
  let host: ReturnType<typeof hostWithUsers>;
  const keys = (authorizedKeys, more = {}) => host.app({ authorizedKeys, ...more });
  const dir = scratch();
  before(function () {
    needs(this, ['ssh-keygen'], { root: true });
    for (const [type, bits] of Object.entries({ ed25519: '256', ecdsa: '521', rsa: '1024' }))
      execFileSync('ssh-keygen', ['-q', '-t', type, '-b', bits, '-N', '', '-f', `${dir}/${type}`]);
  });
  beforeEach(() => (host = hostWithUsers()));

  it('is not the keys that ssh-keygen makes', async () => {
    const files = ['ed25519', 'ecdsa', 'rsa'].map((type) => `${dir}/${type}.pub`);
    await converge(keys(files.map((file) => readFileSync(file, 'utf8'))));
    expect(host.listKeys()).to.have.length(3);
  });

  it('is a private key, whole or in lines, which is never shown', async () => {
    const text = readFileSync(`${dir}/ed25519`, 'utf8');
    const lines = text.trim().split('\n');
    for (const list of [[text], [`${ann} ${lines.join(' ')}`], lines, lines.slice(1)]) {
      const error = await failure(plan(keys(list)), 'INVALID_VALUE', /private key|not a public/);
      const explained = await explain(keys(list), 'host.User/app').then(formatExplanation, String);
      expect(formatError(error) + explained).not.to.include(lines[2].slice(0, 30));
    }
  });

  const [type, blob] = ann.split(' ');
  for (const [what, line, words] of [
    ['a path', '~/.ssh/id.pub', 'not a public key'],
    ['an empty line', '\n', 'not a public key'],
    ['a comment', `# ${ann}`, 'not a public key'],
    ['two keys in one item', `${ann}\n${key('bob')}`, 'several lines'],
    ['a key that is cut short', `${type} ${blob.slice(0, -4)}`, 'cut short'],
    ['a key of another type', `ssh-rsa ${blob}`, 'not of the type'],
    ['a PEM key', '-----BEGIN PUBLIC KEY-----\nMFkw\n', "OpenSSH's format"],
    ['a misspelt option', `no-pty,no-port-forwading ${ann}`, 'option number 2'],
    ['an option without quotes', `from=10.0.0.1 ${ann}`, 'option number 1'],
    ['an open quote', `command="x ${ann}`, 'not a public key'],
  ]) {
    it(`is ${what}`, () =>
      failure(plan(keys([ann, line])), 'INVALID_VALUE', 'authorizedKeys[1]', words));
  }

  it('is exclusiveKeys without a list, and a home that is ignored', async () => {
    await failure(plan(host.app({ exclusiveKeys: true })), 'INVALID_VALUE', 'needs authorizedKeys');
    const ignoring = host.app({ home: '/srv', authorizedKeys: [ann] }, { ignore: ['home'] });
    await failure(plan(ignoring), 'INVALID_VALUE', 'home cannot be ignored');
  });

  const plant = (target: string, path: string) => {
    rmSync(host.at(path), { recursive: true });
    symlinkSync(target, host.at(path));
    lchownSync(host.at(path), 1500, 1501);
  };
  const hardLink = () => (rmSync(host.at(KEYS)), linkSync(host.at('/etc/shadow'), host.at(KEYS)));
  for (const [what, words, arrange] of [
    ['a link at the file', 'a symbolic link', () => plant('../../../etc/shadow', KEYS)],
    ['a link at .ssh', 'a symbolic link', () => plant('../../root/.ssh', '/home/app/.ssh')],
    ["a user's link at the home", "not root's", () => plant('../root', '/home/app')],
    ['a hard link', 'a hard link', hardLink],
    [
      'a secret file that has lost its other name',
      "another user's private file",
      () => {
        const text = host.read('/etc/shadow');
        hardLink();
        rmSync(host.at('/etc/shadow'));
        host.put('/etc/shadow', text);
      },
    ],
    ['a pipe', 'special', () => (rmSync(host.at(KEYS)), execFileSync('mkfifo', [host.at(KEYS)]))],
  ] as const) {
    it(`is ${what}, also if it comes after the plan`, async () => {
      host.put('/root/.ssh/authorized_keys', `${key('admin')}\n`);
      host.putKeys('');
      const reviewed = await plan(keys([ann], { exclusiveKeys: true }));
      arrange();
      const victims = () =>
        ['/etc/shadow', '/root/.ssh/authorized_keys'].map((p) => host.read(p) + host.rights(p));
      const before = victims();
      const error = await failure(apply(reviewed), 'OCCUPIED', words);
      expect(formatError(error)).not.to.include(OLD_HASH).and.not.include('admin');
      expect(victims()).to.deep.equal(before);
    });
  }

  it("is not root's link on the way to the home, nor the draft that a killed run left", async () => {
    rmSync(host.at('/home'), { recursive: true });
    mkdirSync(host.at('/data/app'), { recursive: true });
    host.own('/data/app', 0o700);
    symlinkSync('/data', host.at('/home'));
    await converge(keys([ann]));
    const real = host.at('/data/app/.ssh/authorized_keys');
    linkSync(real, tempPathOf(real));
    await converge(keys([key('bob')]));
    expect(readFileSync(real, 'utf8')).to.include('bob').and.not.include('ann');
  });

  it("is a home that is another user's", async () => {
    await failure(plan(keys([ann], { home: '/root/' })), 'OCCUPIED', 'the home of root too');
    host.own('/home/app', 0o700, 1600);
    await failure(plan(keys([ann])), 'OCCUPIED', 'belongs to uid 1600');
  });
});
