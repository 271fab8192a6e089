import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, chownSync, mkdirSync } from 'node:fs';
import { defineTask, field, output, Task } from '../../../src/index.js';
import { User } from '../../../tasks/host/index.js';
import { scratchHost } from '../../support/host.js';

export const KEYS = '/home/app/.ssh/authorized_keys';

/** Hashes in the form of `openssl passwd -6`. */
export const [OLD_HASH, NEW_HASH] = ['old', 'new'].map((salt) => {
  const digest = createHash('sha512').update(salt).digest('base64');
  return `$6$${salt}salt$${digest.slice(0, 86).replaceAll('+', '.')}`;
});

/** The line of an Ed25519 key, with the name for its comment. */
export function key(name: string) {
  const head = Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20');
  const blob = Buffer.concat([head, createHash('sha256').update(name).digest()]);
  return `ssh-ed25519 ${blob.toString('base64')} ${name}`;
}

/** A root with the users root and app, whose homes exist. */
export function hostWithUsers(password = OLD_HASH) {
  const host = scratchHost();
  host.put('/etc/passwd', 'root:x:0:0::/root:/bin/sh\napp:x:1500:1501::/home/app:/bin/sh\n');
  host.put('/etc/group', 'root:x:0:\napp:x:1501:\nadm:x:4:app\nops:x:600:\n');
  host.put('/etc/shadow', `root:*:100::::::\napp:${password}:100:1:90000:7:30::\n`);
  chmodSync(host.at('/etc/shadow'), 0o600);
  const own = (path: string, mode: number, uid = 1500) => {
    chownSync(host.at(path), uid, uid && 1501);
    chmodSync(host.at(path), mode);
  };
  for (const path of ['/root', '/home/app']) mkdirSync(host.at(path), { recursive: true });
  own('/home/app', 0o750);
  return {
    ...host,
    own,
    app: (props, options?) => host.stack((s) => s.add(User, 'app', props, options)),
    shadow: (user = 'app') => new RegExp(`^${user}:(.*)$`, 'm').exec(host.read('/etc/shadow'))![1],
    putKeys(contents: string | Buffer) {
      host.put(KEYS, contents);
      own('/home/app/.ssh', 0o700);
      own(KEYS, 0o600);
    },
    rights(path: string) {
      const { uid, gid } = host.stat(path);
      return `${host.mode(path)} ${uid}:${gid}`;
    },
    /** Each key that the real ssh-keygen finds in a file, as `FINGERPRINT COMMENT`. */
    listKeys: (path = KEYS) =>
      execFileSync('ssh-keygen', ['-lf', host.at(path)], { encoding: 'utf8' })
        .trim()
        .split('\n')
        .map((line) => line.split(' ').slice(1, 3).join(' ')),
  };
}

class Late extends Task {
  static readonly made = new Map<string, unknown>();
  given?: unknown;
  value?: any;
  async find() {
    return Late.made.has(this.name) ? { value: Late.made.get(this.name) } : undefined;
  }
  async apply() {
    Late.made.set(this.name, this.given);
  }
}
defineTask(Late, 'test.Late', { given: field({ setting: true }), value: field({ output: true }) });

/** For one test: adds a value to a stack that is not known until the first apply. */
export function lateValues() {
  Late.made.clear();
  return (stack, name: string, given: unknown): any =>
    output(stack.add(Late, name, { given }) as Late, 'value');
}
