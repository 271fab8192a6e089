// One line of an authorized_keys file, as sshd(8) reads it.
import { createHash } from 'node:crypto';
import { invalid } from '../../system/errors.js';

export interface PublicKey {
  /** As written, or empty. */
  readonly options: string;
  readonly type: string;
  readonly blob: Buffer;
  readonly comment: string;
  /** As `ssh-keygen -l` prints it. */
  readonly fingerprint: string;
}

const QUOTED = String.raw`"(?:\\"|\\(?!")|[^"\\])*"`;
const KEY = String.raw`([\w@.-]+)[ \t]+(AAAA[A-Za-z0-9+/]+=*)(?:[ \t]+([^]*))?$`;
const LINE = new RegExp(String.raw`^[ \t]*(?:((?:${QUOTED}|[^ \t"])+)[ \t]+)??${KEY}`);
const OPTION = new RegExp(String.raw`(?:${QUOTED}|[^,"])+`, 'g');

const FLAG =
  /^(restrict|cert-authority|(no-)?((agent|port|x11)-forwarding|pty|user-rc|(touch|verify)-required))$/i;
const SETTING = new RegExp(
  `^(command|environment|expiry-time|from|permitlisten|permitopen|principals|tunnel)=${QUOTED}$`,
  'i',
);

/** For each type, the size in bytes of each field after the name. Zero stands for any size. */
const FIELD_SIZES: Readonly<Record<string, readonly number[]>> = {
  'ssh-ed25519': [32],
  'ssh-rsa': [0, 0],
  'ssh-dss': [0, 0, 0, 0],
  'ecdsa-sha2-nistp256': [8, 65],
  'ecdsa-sha2-nistp384': [8, 97],
  'ecdsa-sha2-nistp521': [8, 133],
  'sk-ssh-ed25519@openssh.com': [32, 0],
  'sk-ecdsa-sha2-nistp256@openssh.com': [8, 65, 0],
};

const MIN_RSA_BYTES = 1024 / 8;
const MAX_LINE = 64 * 1024;

/** Whether sshd skips the line as blank or as a comment. */
export const isRemark = (line: string): boolean => /^[ \t]*(#|[\r\n]*$)/.test(line);

/** Undefined for a line that does not have the form of a key. It takes no line break. */
export function parseKey(line: string): PublicKey | undefined {
  if (line.length > MAX_LINE || isRemark(line)) return undefined;
  const [, options = '', type, base64, comment = ''] = LINE.exec(line) ?? [];
  if (!type || !base64) return undefined;
  const blob = Buffer.from(base64, 'base64');
  const digest = createHash('sha256').update(blob).digest('base64').replace(/=+$/, '');
  return { options, type, blob, comment, fingerprint: `SHA256:${digest}` };
}

/** The length-prefixed fields of a key. None if it is cut short. */
function fieldsOf(blob: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  for (let at = 0; at < blob.length;) {
    const end = at + 4 + (at + 4 <= blob.length ? blob.readUInt32BE(at) : 0);
    if (end > blob.length) return [];
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  return fields;
}

/** A type that is newer than this code passes if its fields are whole. */
function isIntact({ type, blob }: PublicKey): boolean {
  const [name, ...fields] = fieldsOf(blob);
  const sizes = FIELD_SIZES[type] ?? fields.map(() => 0);
  return (
    name?.toString() === type &&
    fields.length === Math.max(sizes.length, 1) &&
    fields.every(({ length }, index) => sizes[index] === 0 || sizes[index] === length)
  );
}

export const isPrivateKey = (text: string): boolean =>
  /PRIVATE KEY( BLOCK)? ?--|PuTTY-User-Key-File/.test(text);

const USE_PUB_FILE = 'Give the line of the .pub file, as in "ssh-ed25519 AAAA… comment".';

/** Why sshd would not let in by this line, and the cure. It quotes nothing of the line. */
function faultOf(line: string): [fault: string, hint: string] | undefined {
  if (isPrivateKey(line)) return ['is a private key', USE_PUB_FILE];
  if (/^-+ ?BEGIN /.test(line))
    return ["is not in OpenSSH's format", 'Convert it with ssh-keygen -i.'];
  if (/[\r\n\0]/.test(line)) return ['has several lines', 'Give each key as an item of its own.'];
  const key = parseKey(line);
  if (!key) return ['is not a public key', USE_PUB_FILE];
  if (key.type.includes('-cert-'))
    return ['is a certificate', 'Give the key of its authority, with the option cert-authority.'];
  if (!isIntact(key) || !line.includes(key.blob.toString('base64')))
    return ['is cut short, or not of the type that it names', 'Copy it again from the .pub file.'];
  if (key.type === 'ssh-rsa' && fieldsOf(key.blob)[2]!.length < MIN_RSA_BYTES)
    return ['has fewer than 1024 bits', 'Make a new key.'];
  const options = key.options.match(OPTION) ?? [];
  const unknown = options.findIndex((option) => !FLAG.test(option) && !SETTING.test(option));
  if (unknown < 0) return undefined;
  return [
    `would be ignored by sshd, which cannot read its option number ${unknown + 1}`,
    'Spell it as sshd(8) does, with any value in double quotes, as in from="10.0.0.0/8".',
  ];
}

/** Refuses a declared line that sshd would not take. `place` names it in the error. */
export function checkKey(line: string, place: string): void {
  const fault = faultOf(line.trim());
  if (fault) throw invalid(`${place} ${fault[0]}.`, fault[1]);
}
