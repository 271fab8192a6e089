import { createPrivateKey, createPublicKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import {
  field,
  t,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
} from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { occupied } from '../system/paths.js';
import { modeBits, modeOf, type FileMode } from '../files/modes.js';
import { findPath, permissionsFor, realPath, type PathInfo } from '../files/find-path.js';
import { PathTask } from '../files/path-task.js';
import { followRuleAbove } from '../files/recursive/follow-rule.js';

const ALGORITHMS = ['ec-p256', 'ec-p384', 'rsa-2048', 'rsa-3072', 'rsa-4096'] as const;
const CURVES: Record<string, string> = { prime256v1: 'ec-p256', secp384r1: 'ec-p384' };

function algorithmOf({
  asymmetricKeyType: type,
  asymmetricKeyDetails: details,
}: KeyObject): string {
  return (
    CURVES[details?.namedCurve ?? ''] ??
    [type, details?.modulusLength ?? details?.namedCurve].filter(Boolean).join('-')
  );
}

async function generate(algorithm: string): Promise<string> {
  const size = algorithm.replace(/\D/g, '');
  const { privateKey } = algorithm.startsWith('rsa')
    ? await promisify(generateKeyPair)('rsa', { modulusLength: Number(size) })
    : await promisify(generateKeyPair)('ec', { namedCurve: `P-${size}` });
  return privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** A private key in a PEM file at the task's path. It is made once, and never changed in place. */
@task('host.Keypair')
export class Keypair extends PathTask {
  static override readonly sideEffects: boolean = false;

  /** A new key is `ec-p256` unless this says otherwise. */
  @field(t.enum(ALGORITHMS), { immutable: true }) algorithm?: (typeof ALGORITHMS)[number];
  /** The file's permissions. */
  @field(t.fileMode) mode: Default<FileMode> = '0600';
  /** In PEM. */
  @field(t.string, { output: true, immutable: true }) publicKey?: string;
  /** In PEM. */
  @field(t.string, { output: true, immutable: true, secret: true }) privateKey?: string;

  find(ctx: Context): Promise<Found<Keypair> | undefined> {
    return findPath(ctx, this, 'file', (info) => this.#read(ctx, info));
  }

  async #read(ctx: Context, { path, entry, owner, group }: PathInfo): Promise<Found<Keypair>> {
    const privateKey = new TextDecoder().decode(await machineOf(ctx).readFile(path));
    let key: KeyObject;
    try {
      // With a passphrase given, OpenSSL never asks the terminal for one.
      key = createPrivateKey({ key: privateKey, passphrase: '' });
    } catch {
      throw occupied(`${this.name} does not hold a private key in PEM without a passphrase.`);
    }
    const publicKey = createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString();
    return {
      algorithm: algorithmOf(key) as Keypair['algorithm'],
      mode: modeOf(entry),
      owner,
      group,
      publicKey,
      privateKey,
    };
  }

  async apply(ctx: Context, { actual }: ChangeSet<Keypair>): Promise<void> {
    const path = await realPath(ctx, this);
    const permissions = await permissionsFor(
      ctx,
      this,
      modeBits(this.mode) ?? (actual ? undefined : 0o600),
    );
    if (actual) return machineOf(ctx).setAttributes(ctx, path, permissions);
    const pem = Buffer.from(await generate(this.algorithm ?? 'ec-p256'));
    await machineOf(ctx).writeFile(ctx, path, [pem], permissions);
    await followRuleAbove(ctx, this, path);
  }

  override async checkDelete(ctx: Context): Promise<void> {
    const bytes = await machineOf(ctx).readFile(await realPath(ctx, this));
    if (/-----BEGIN [A-Z0-9 ]*CERTIFICATE-----/.test(bytes?.toString() ?? ''))
      throw new TrueupError('DELETE_REFUSED', `${this.name} also holds a certificate.`, {
        hint: 'Move that to a file of its own first.',
      });
  }

  override async delete(ctx: Context): Promise<void> {
    await this.checkDelete(ctx);
    await machineOf(ctx).removeFile(ctx, await realPath(ctx, this));
  }
}
