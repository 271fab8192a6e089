import { readFileSync } from 'node:fs';
import {
  field,
  isKnown,
  milliseconds,
  t,
  task,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import { createFile, removeFile, replaceFile, setPermissions } from '../system/disk.js';
import { Keypair } from './keypair.js';
import { invalid } from '../system/errors.js';
import { modeBits, modeOf, type FileMode } from '../files/modes.js';
import {
  findPath,
  PathTask,
  permissionsFor,
  realPath,
  statAs,
  type PathInfo,
} from '../files/path-task.js';
import { occupied } from '../system/paths.js';
import {
  ipAddress,
  issueCertificate,
  readCertificate,
  type ParsedCertificate,
  type Usage,
} from './x509.js';

/** An X.509 certificate in a PEM file at the task's path. It is issued anew, for the same key, before it expires. */
@task('host.Certificate')
export class Certificate extends PathTask {
  static override readonly sideEffects: boolean = false;

  /** The key pair whose public key it certifies. */
  @field(t.ref(() => Keypair), { required: true }) key!: Keypair;
  /** The CA that signs it. Without one, it signs itself. */
  @field(t.ref(() => Certificate)) issuer?: Certificate;
  /** The subject's CN. */
  @field(t.string, { required: true }) commonName!: string;
  /** The subject's O. */
  @field(t.string) organization?: string;
  /** The DNS names among its alternative names. */
  @field(t.set(t.dnsName)) dnsNames?: string[];
  /** The addresses among its alternative names. */
  @field(t.set(ipAddress)) ipAddresses?: string[];
  /** A new certificate that is not a CA has both, unless this says otherwise. */
  @field(t.set(t.enum(['server', 'client']))) usages?: Usage[];
  /** Whether it may sign other certificates. */
  @field(t.boolean) ca?: boolean;
  /** The file's permissions. */
  @field(t.fileMode) mode?: FileMode;
  /** The default is 90 days, or 3650 for a CA. */
  @field(t.duration, { setting: true }) validity?: string;
  /** How long before its end it is renewed. The default is a third of `validity`. */
  @field(t.duration, { setting: true }) renewBefore?: string;
  /** An ISO 8601 time. */
  @field(t.string, { output: true }) notAfter?: string;
  /** The certificate itself. */
  @field(t.string, { output: true }) pem?: string;

  find(ctx: Context): Promise<Found<Certificate> | undefined> {
    return findPath(ctx, this, 'regular file', (info) => this.#read(info));
  }

  async #read({ path, stats, owner, group }: PathInfo): Promise<Found<Certificate>> {
    const pem = readFileSync(path, 'utf8').replace(/^\ufeff/, '');
    // A key in the same file would be lost on renewal, and would leak through the pem output.
    const parsed = pem.includes('PRIVATE KEY')
      ? undefined
      : await readCertificate(pem).catch(() => undefined);
    if (!parsed) throw occupied(`${this.name} holds something other than a certificate in PEM.`);
    const publicKey = knownKeyOf(this);
    const key = publicKey && parsed.hasKey(publicKey) ? this.key.name : 'another key';
    const notAfter = parsed.notAfter.toISOString();
    return {
      ...parsed.fields,
      key,
      issuer: this.#issuerOf(parsed),
      mode: modeOf(stats),
      owner,
      group,
      notAfter,
      pem,
    };
  }

  /** Matches the issuer by key and name, which a renewed CA keeps, so renewal reissues no leaf. */
  #issuerOf(parsed: ParsedCertificate): string | undefined {
    const { issuer } = this;
    const publicKey = knownKeyOf(issuer);
    const named =
      issuer?.commonName === parsed.issuer.commonName &&
      (issuer?.organization ?? parsed.issuer.organization) === parsed.issuer.organization;
    if (publicKey && named && parsed.isSignedBy(publicKey)) return issuer?.name;
    return parsed.selfSigned ? undefined : 'another issuer';
  }

  #validityMs(ca: boolean | undefined): number {
    return milliseconds(this.validity ?? (ca ? '3650d' : '90d'));
  }

  override async checkChanges(ctx: Context, all: ChangeSet<PathTask>): Promise<void> {
    await super.checkChanges(ctx, all);
    const changes = all as unknown as ChangeSet<Certificate>;
    const { actual, merged } = changes;
    if (this.issuer && isKnown(this.issuer) && !this.issuer.ca)
      throw invalid(`The issuer ${this.issuer.name} is not a CA.`, 'Declare it with { ca: true }.');
    if (this.commonName === '' || this.organization === '')
      throw invalid('commonName and organization cannot be empty.');
    if ([this, this.issuer].some((one) => one && one.key.publicKey === undefined)) {
      throw invalid(
        'Its key, or that of its issuer, was not read.',
        "Give that Keypair a lifecycle other than 'Ignore'.",
      );
    }
    if (!isKnown([this.validity, this.renewBefore])) return;
    const validity = this.#validityMs(merged.ca);
    const margin = this.renewBefore === undefined ? validity / 3 : milliseconds(this.renewBefore);
    if (margin >= validity)
      throw invalid(
        'renewBefore is not shorter than validity, so it would be renewed every time.',
        'Shorten it.',
      );
    if (actual?.notAfter !== undefined && Date.parse(actual.notAfter) - Date.now() < margin) {
      changes.add({
        path: 'notAfter',
        actual: actual.notAfter,
        expected: `in ${Math.round(validity / 3_600_000) / 24} days`,
        reason: 'due for renewal',
      });
    }
    if (actual?.issuer !== undefined && !this.issuer && needsIssuing(changes)) {
      throw invalid(
        'It has to be issued anew, but a CA signed it and none is declared.',
        'Give its issuer, or delete the file to have it sign itself.',
      );
    }
  }

  async apply(ctx: Context, changes: ChangeSet<Certificate>): Promise<void> {
    const path = await realPath(ctx, this);
    const current = changes.actual && statAs(this, path, 'regular file');
    const permissions = await permissionsFor(ctx, this, modeBits(this.mode), current);
    if (!needsIssuing(changes)) return setPermissions(ctx, path, permissions);
    const pem = await issueCertificate({
      fields: changes.merged,
      publicKey: this.key.publicKey ?? '',
      validityMs: this.#validityMs(changes.merged.ca),
      signer: {
        privateKey: (this.issuer ?? this).key.privateKey ?? '',
        certificate: this.issuer?.pem,
      },
    });
    await (current ? replaceFile : createFile)(ctx, path, [Buffer.from(pem)], permissions);
  }

  override async delete(ctx: Context): Promise<void> {
    await removeFile(ctx, await realPath(ctx, this));
  }
}

/** The public key. Undefined if it is yet to be generated, or the task is only being pruned. */
function knownKeyOf(certificate: Certificate | undefined): string | undefined {
  const publicKey: unknown = certificate?.key?.publicKey;
  return typeof publicKey === 'string' ? publicKey : undefined;
}

const needsIssuing = ({ actual, fields }: ChangeSet<Certificate>): boolean =>
  !actual || fields.some(({ path }) => !['mode', 'owner', 'group'].includes(path));
