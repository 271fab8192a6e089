// What a CA forbids the certificates below it, by RFC 5280 and as OpenSSL reads it.
import { addressFrom, KIND, textOfName } from './alternative-names.js';
import { encode, memberAt, membersOf, memberTagged, numberOf, TAG, type Der } from './der.js';
import { describeName, isSameName, startsWithName, valuesOf } from './subject.js';
import { extensionValue, type Contents, type ParsedCertificate } from './x509.js';

const PERMITTED = 0xa0;
const EXCLUDED = 0xa1;

const lower = (name: Der): string => textOfName(name).toLowerCase();

/** A base that starts with a dot stands for all below it. */
const isHost = (host: string, base: string): boolean =>
  base.startsWith('.') ? host.endsWith(base) : host === base;

const IS_WITHIN: Record<number, ((name: Der, base: Der) => boolean) | undefined> = {
  [KIND.dns]: (name, base) =>
    base.body.length === 0 ||
    isHost(lower(name), lower(base)) ||
    isHost(lower(name), `.${lower(base)}`),
  [KIND.email]: (name, base) =>
    lower(name) === lower(base) || isHost(lower(name).replace(/.*@/, ''), lower(base)),
  [KIND.uri]: (name, base) => isHost(/\/\/([^:/]*)/.exec(lower(name))?.[1] ?? '', lower(base)),
  [KIND.directory]: (name, base) => startsWithName(memberAt(name, 0), memberAt(base, 0)),
  // The base is an address and then its mask.
  [KIND.ip]: ({ body }, { body: base }) =>
    base.length === body.length * 2 &&
    body.every(
      (byte, at) => ((byte ^ base.readUInt8(at)) & base.readUInt8(body.length + at)) === 0,
    ),
};

function describe(name: Der): string {
  if (name.tag === KIND.directory) return `the subject ${describeName(memberAt(name, 0))}`;
  const { tag, body } = name;
  if (tag !== KIND.ip || [4, 16].includes(body.length)) return textOfName(name);
  const half = body.length / 2;
  return `${addressFrom(body.subarray(0, half))}/${addressFrom(body.subarray(half))}`;
}

type Subject = Pick<Contents, 'subject' | 'extensions'>;

const isCa = ({ extensions }: Subject): boolean =>
  memberTagged(extensionValue(extensions, 'basicConstraints'), TAG.boolean) !== undefined;

/** A leaf without DNS names is also known by its CN, if that looks like one. */
function namesOf(certificate: Subject): Der[] {
  const { subject, extensions } = certificate;
  const names = membersOf(extensionValue(extensions, 'subjectAltName'));
  const usesCommonName = !isCa(certificate) && !names.some(({ tag }) => tag === KIND.dns);
  const hosts = valuesOf(subject, 'commonName').filter((one) => /^[\w-]+(\.[\w-]+)+$/.test(one));
  return [
    encode(KIND.directory, subject),
    ...names,
    ...valuesOf(subject, 'email').map((one) => encode(KIND.email, Buffer.from(one))),
    ...(usesCommonName ? hosts.map((one) => encode(KIND.dns, Buffer.from(one))) : []),
  ];
}

function forbiddenNames(certificate: Subject, ca: ParsedCertificate): string[] {
  const constraints = extensionValue(ca.extensions, 'nameConstraints');
  return namesOf(certificate).flatMap((name) => {
    const isWithin = IS_WITHIN[name.tag];
    if (!isWithin) return [];
    const basesIn = (list: number): Der[] =>
      membersOf(memberTagged(constraints, list))
        .map((subtree) => memberAt(subtree, 0))
        .filter(({ tag }) => tag === name.tag);
    const excluding = basesIn(EXCLUDED).find((base) => isWithin(name, base));
    if (excluding) return `${describe(name)} (it excludes ${describe(excluding)})`;
    const permitted = basesIn(PERMITTED);
    if (permitted.length === 0 || permitted.some((base) => isWithin(name, base))) return [];
    return `${describe(name)} (it permits ${permitted.map(describe).join(', ')})`;
  });
}

/** Why verifiers would reject a certificate under these CAs, the nearest first. One sentence each. */
export function violationsOf(certificate: Subject, cas: readonly ParsedCertificate[]): string[] {
  return cas.flatMap((ca, index) => {
    const label = `The CA ${describeName(ca.subject)}`;
    const names = forbiddenNames(certificate, ca);
    const limit = memberTagged(extensionValue(ca.extensions, 'basicConstraints'), TAG.integer);
    const between = cas.slice(0, index).filter((one) => !isSameName(one.subject, one.issuer));
    const isTooDeep = limit && between.length + Number(isCa(certificate)) > numberOf(limit);
    return [
      ...(names.length > 0 ? [`${label} forbids ${names.join(' and ')}.`] : []),
      ...(isTooDeep
        ? [`${label} has a path length of ${numberOf(limit)}, so it allows no more CAs below it.`]
        : []),
    ];
  });
}
