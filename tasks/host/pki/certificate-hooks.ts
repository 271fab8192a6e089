// The hooks of a `Certificate` that read or write the host.
import { createPrivateKey, createPublicKey } from 'node:crypto';
import {
  isKnown,
  milliseconds,
  TrueupError,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { machineOf } from '../system/host.js';
import { occupied } from '../system/paths.js';
import { modeBits, modeOf, type FileMode } from '../files/modes.js';
import { permissionsFor, realPath, statAs, type PathInfo } from '../files/find-path.js';
import { PathTask } from '../files/path-task.js';
import { followRuleAbove } from '../files/recursive/follow-rule.js';
import { namesIn } from './alternative-names.js';
import { violationsOf } from './constraints.js';
import { usagesIn, type Usage } from './extensions.js';
import { BACKDATE_MS, draftCertificate, issueCertificate, type DeclaredFields } from './issue.js';
import { casFrom, hasIssuer, isYetToBeWritten, knownKeyOf } from './issuers.js';
import type { Keypair } from './keypair.js';
import {
  certificatesIn,
  isSameCa,
  readPemFile,
  withCertificate,
  type PemFile,
} from './pem-file.js';
import { algorithmFor } from './signing.js';
import { readPart } from './subject.js';
import type { ParsedCertificate } from './x509.js';

/** The fields of a `Certificate`. */
interface CertificateFields extends PathTask {
  readonly key: Keypair;
  readonly issuer?: CertificateFields;
  readonly commonName: string;
  readonly organization?: string;
  readonly dnsNames?: string[];
  readonly ipAddresses?: string[];
  readonly usages?: Usage[];
  readonly ca?: boolean;
  readonly mode?: FileMode;
  readonly validity?: string;
  readonly renewBefore?: string;
  readonly notAfter?: string;
  readonly pem?: string;
}

export async function readFound(
  ctx: Context,
  task: CertificateFields,
  { path, entry, owner, group }: PathInfo,
): Promise<Found<CertificateFields>> {
  const pem = new TextDecoder().decode(await machineOf(ctx).readFile(path));
  const parsed = readPemFile(pem)?.certificate;
  // A key in the same file would leak through the pem output.
  if (parsed && pem.includes('PRIVATE KEY'))
    throw new TrueupError('OCCUPIED', `${task.name} also holds a private key.`, {
      hint: 'Give the key and the certificate a file each, and join their privateKey and pem in a File.',
    });
  if (!parsed) throw occupied(`${task.name} holds something other than a certificate in PEM.`);
  const { native, subject, extensions } = parsed;
  return {
    commonName: readPart(subject, 'commonName', task.commonName),
    organization: readPart(subject, 'organization', task.organization),
    dnsNames: namesIn(extensions, 'dns'),
    ipAddresses: namesIn(extensions, 'ip'),
    usages: usagesIn(extensions),
    ca: native.ca,
    key: knownKeyOf(task)?.equals(native.publicKey) ? task.key.name : 'another key',
    issuer: await issuerOf(ctx, task, parsed),
    mode: modeOf(entry),
    owner,
    group,
    notAfter: new Date(parsed.notAfter).toISOString(),
    pem,
  };
}

async function issuerOf(
  ctx: Context,
  task: CertificateFields,
  parsed: ParsedCertificate,
): Promise<string | undefined> {
  if (task.issuer && (await hasIssuer(ctx, parsed, task.issuer))) return task.issuer.name;
  return parsed.selfSigned ? undefined : 'another issuer';
}

function declaredValidityMs(task: CertificateFields, ca: boolean | undefined): number {
  return milliseconds(task.validity ?? (ca ? '3650d' : '90d'));
}

/** Without `validity`, a renewal never makes a certificate shorter than it was. */
function validityMs(
  task: CertificateFields,
  ca: boolean | undefined,
  previous: ParsedCertificate | undefined,
): number {
  const keepsLength = task.validity === undefined && previous?.native.ca === ca;
  const former = keepsLength && previous ? previous.notAfter - previous.notBefore : 0;
  return Math.max(declaredValidityMs(task, ca), former - BACKDATE_MS);
}

export async function checkCertificate(
  ctx: Context,
  task: CertificateFields,
  all: ChangeSet<PathTask>,
): Promise<void> {
  const changes = all as unknown as ChangeSet<CertificateFields>;
  const { actual } = changes;
  if (task.issuer && isKnown(task.issuer) && !task.issuer.ca)
    throw invalid(`The issuer ${task.issuer.name} is not a CA.`, 'Declare it with { ca: true }.');
  if (task.commonName === '' || task.organization === '')
    throw invalid('commonName and organization cannot be empty.');
  if ([task, task.issuer].some((one) => one && one.key.publicKey === undefined)) {
    throw invalid(
      'Its key, or that of its issuer, was not read.',
      "Give that Keypair a lifecycle other than 'Ignore'.",
    );
  }
  const file = fileOf(changes);
  const cas = await casFrom(ctx, task.issuer);
  if (isKnown([task.validity, task.renewBefore])) checkDates(task, changes, file, cas);
  if (!needsIssuing(changes)) return;
  if (actual?.issuer !== undefined && !task.issuer) {
    throw invalid(
      'It has to be issued anew, but a CA signed it and none is declared.',
      'Give its issuer, or delete the file to have it sign itself.',
    );
  }
  if (!ctx.readOnly) checkIssuing(ctx, task, changes, file?.certificate, cas);
}

function checkDates(
  task: CertificateFields,
  changes: ChangeSet<CertificateFields>,
  file: PemFile | undefined,
  cas: readonly ParsedCertificate[],
): void {
  const { actual, merged } = changes;
  const validity = validityMs(task, merged.ca, file?.certificate);
  const margin =
    task.renewBefore === undefined
      ? declaredValidityMs(task, merged.ca) / 3
      : milliseconds(task.renewBefore);
  if (margin >= validity)
    throw invalid(
      'renewBefore is not shorter than validity, so it would be renewed every time.',
      'Shorten it.',
    );
  const isDue = ({ notAfter }: ParsedCertificate): boolean => notAfter - Date.now() < margin;
  const mayBeRenewed = task.issuer !== undefined && isYetToBeWritten(task.issuer);
  const hasSuccessor = (copy: ParsedCertificate): boolean =>
    cas.some((ca) => isSameCa(ca, copy) && (ca.notAfter > copy.notAfter || mayBeRenewed));
  const [own, ...chain] = certificatesIn(file);
  if (!own || !(isDue(own) || chain.filter(isDue).some(hasSuccessor))) return;
  changes.add({
    path: 'notAfter',
    actual: actual?.notAfter,
    expected: `in ${Math.round(validity / 3_600_000) / 24} days`,
    reason: isDue(own) ? 'due for renewal' : 'a CA in its chain is about to expire',
  });
}

/** Refuses a certificate that no verifier would accept, and says what the new one leaves out. */
function checkIssuing(
  ctx: Context,
  task: CertificateFields,
  changes: ChangeSet<CertificateFields>,
  previous: ParsedCertificate | undefined,
  cas: readonly ParsedCertificate[],
): void {
  const fields = changedFields(changes);
  if (!isKnown(fields)) return;
  const signerKey = knownKeyOf(task.issuer ?? task);
  if (signerKey) algorithmFor(signerKey);
  const request = {
    previous,
    fields,
    key: knownKeyOf(task),
    signerKey,
    selfSigned: !task.issuer,
  };
  const { subject, extensions, lost } = draftCertificate(request);
  const violations = violationsOf({ subject, extensions: extensions.list }, cas);
  if (violations.length > 0)
    throw invalid(
      violations.join('\n'),
      'No verifier would accept it. Change it, or give another issuer.',
    );
  if (lost.length > 0)
    ctx.notice(`The new certificate leaves out what would be false in it: ${lost.join(', ')}.`);
}

export async function writeCertificate(
  ctx: Context,
  task: CertificateFields,
  changes: ChangeSet<CertificateFields>,
): Promise<void> {
  const path = await realPath(ctx, task);
  const current = changes.actual && (await statAs(ctx, task, path, 'file'));
  const permissions = await permissionsFor(ctx, task, modeBits(task.mode));
  if (!needsIssuing(changes)) return machineOf(ctx).setAttributes(ctx, path, permissions);
  const file = fileOf(changes);
  const cas = await casFrom(ctx, task.issuer);
  const signerPrivateKey = createPrivateKey((task.issuer ?? task).key.privateKey ?? '');
  const certificate = issueCertificate({
    previous: file?.certificate,
    fields: changedFields(changes),
    key: createPublicKey(task.key.publicKey ?? ''),
    signerKey: createPublicKey(signerPrivateKey),
    signerPrivateKey,
    selfSigned: !task.issuer,
    issuer: cas[0],
    validityMs: validityMs(task, changes.merged.ca, file?.certificate),
  });
  const pem = Buffer.from(withCertificate(file, certificate, cas));
  await machineOf(ctx).writeFile(ctx, path, [pem], { ...permissions, replace: !!current });
  if (!current) await followRuleAbove(ctx, task, path);
}

const fileOf = ({ actual }: ChangeSet<CertificateFields>): PemFile | undefined =>
  readPemFile(actual?.pem ?? '');

/** Only these are written. All else is copied from the certificate before. */
function changedFields(changes: ChangeSet<CertificateFields>): DeclaredFields {
  const names = ['commonName', 'organization', 'dnsNames', 'ipAddresses', 'usages', 'ca'] as const;
  const changed = names.filter((name) => changes.has(name));
  return Object.fromEntries(changed.map((name) => [name, changes.merged[name]]));
}

const needsIssuing = ({ actual, fields }: ChangeSet<CertificateFields>): boolean =>
  !actual || fields.some(({ path }) => !['mode', 'owner', 'group'].includes(path));
