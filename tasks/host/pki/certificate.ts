import { field, t, task, type ChangeSet, type Context, type Found } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import type { FileMode } from '../files/modes.js';
import { findPath, realPath, type PathInfo } from '../files/find-path.js';
import { PathTask } from '../files/path-task.js';
import type { Usage } from './extensions.js';
import { ipAddress } from './ip-address.js';
import { Keypair } from './keypair.js';

const hooks = lazily(() => import('./certificate-hooks.js'));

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
  /** The default is 90 days, or 3650 for a CA, or as long as the last one if that is longer. */
  @field(t.duration, { setting: true }) validity?: string;
  /** How long before its end it is renewed. The default is a third of `validity`, or of its default. */
  @field(t.duration, { setting: true }) renewBefore?: string;
  /** An ISO 8601 time. */
  @field(t.string, { output: true }) notAfter?: string;
  /** The text of its file: the certificate, and any chain that follows it. */
  @field(t.string, { output: true }) pem?: string;

  find(ctx: Context): Promise<Found<Certificate> | undefined> {
    return findPath(ctx, this, 'file', (info) => this.#read(ctx, info));
  }

  async #read(ctx: Context, info: PathInfo): Promise<Found<Certificate>> {
    return (await hooks()).readFound(ctx, this, info);
  }

  override async checkChanges(ctx: Context, all: ChangeSet<PathTask>): Promise<void> {
    await super.checkChanges(ctx, all);
    await (await hooks()).checkCertificate(ctx, this, all);
  }

  async apply(ctx: Context, changes: ChangeSet<Certificate>): Promise<void> {
    await (await hooks()).writeCertificate(ctx, this, changes);
  }

  override async delete(ctx: Context): Promise<void> {
    await machineOf(ctx).removeFile(ctx, await realPath(ctx, this));
  }
}
