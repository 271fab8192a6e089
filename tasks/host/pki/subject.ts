// Distinguished names: a sequence of sets of attributes, each a type and a string.
import { encode, isSame, memberAt, membersOf, oid, sequence, TAG, type Der } from './der.js';

const TYPES = {
  organization: oid('2.5.4.10'),
  organizationalUnit: oid('2.5.4.11'),
  commonName: oid('2.5.4.3'),
  email: oid('1.2.840.113549.1.9.1'),
};

export type SubjectPart = 'commonName' | 'organization';

const attributesOf = (name: Der | undefined, type: keyof typeof TYPES): Der[] =>
  membersOf(name)
    .flatMap(membersOf)
    .filter((attribute) => isSame(memberAt(attribute, 0), TYPES[type]));

function textOf(attribute: Der): string {
  const { tag, body } = memberAt(attribute, 1);
  if (tag === TAG.bmpString) return Buffer.from(body).swap16().toString('utf16le');
  if (tag !== TAG.universalString) return body.toString(tag === TAG.utf8String ? 'utf8' : 'latin1');
  const points = Array.from({ length: body.length / 4 }, (_, at) => body.readUInt32BE(at * 4));
  return String.fromCodePoint(...points);
}

export const valuesOf = (name: Der, type: keyof typeof TYPES): string[] =>
  attributesOf(name, type).map(textOf);

/** Of several, a field stands for the first organization, and for the last and most specific CN. */
const attributeFor = (name: Der | undefined, part: SubjectPart): Der | undefined =>
  attributesOf(name, part).at(part === 'commonName' ? -1 : 0);

/** What a field is compared with. Any of several attributes can meet what is declared. */
export function readPart(name: Der, part: SubjectPart, declared?: unknown): string | undefined {
  const attribute = attributeFor(name, part);
  return valuesOf(name, part).find((one) => one === declared) ?? (attribute && textOf(attribute));
}

/** A value keeps the string type of the former one, where that can hold it. */
function encodeText(text: string, former: number | undefined): Der {
  if (former === TAG.bmpString && !/[\u{10000}-\u{10ffff}]/u.test(text))
    return encode(former, Buffer.from(text, 'utf16le').swap16());
  const isNarrow = former === TAG.printableString || former === TAG.teletexString;
  const fits = isNarrow && /^[A-Za-z0-9 '()+,./:=?-]*$/.test(text);
  return encode(fits ? former : TAG.utf8String, Buffer.from(text));
}

/** The name with one attribute changed or added. Every other keeps its bytes and its place. */
function withPart(name: Der, part: SubjectPart, text: unknown): Der {
  if (typeof text !== 'string' || valuesOf(name, part).includes(text)) return name;
  const former = attributeFor(name, part);
  const attribute = sequence(TYPES[part], encodeText(text, former && memberAt(former, 1).tag));
  const sets = membersOf(name);
  const holds = (set: Der, wanted: (Der | undefined)[]): boolean =>
    membersOf(set).some((one) => wanted.some((other) => isSame(one, other)));
  if (!former) {
    const later = [
      ...attributesOf(name, 'organizationalUnit'),
      ...attributesOf(name, 'commonName'),
    ];
    const at = part === 'organization' ? sets.findIndex((set) => holds(set, later)) : -1;
    sets.splice(at < 0 ? sets.length : at, 0, encode(TAG.set, attribute));
    return sequence(...sets);
  }
  const holders = sets.filter((set) => holds(set, [former]));
  const holder = holders.at(part === 'commonName' ? -1 : 0);
  const members = membersOf(holder).map((one) => (isSame(one, former) ? attribute : one));
  // DER orders the members of a set by their bytes.
  const edited = encode(TAG.set, ...members.sort((a, b) => a.bytes.compare(b.bytes)));
  return sequence(...sets.map((set) => (set === holder ? edited : set)));
}

/** Parts that are not declared, or not known yet, stay as they are. */
export const withParts = (name: Der, parts: { readonly [Part in SubjectPart]?: unknown }): Der =>
  withPart(withPart(name, 'commonName', parts.commonName), 'organization', parts.organization);

/** Each set in a form that ignores string types, case and spacing, as verifiers do. */
const canonicalSets = (name: Der): string[] =>
  membersOf(name).map((set) =>
    membersOf(set)
      .map((one) => `${memberAt(one, 0).body.toString('hex')}=${textOf(one).trim()}`)
      .map((text) => text.replace(/\s+/g, ' ').toLowerCase())
      .sort()
      .join('\0'),
  );

export function startsWithName(name: Der, prefix: Der): boolean {
  const sets = canonicalSets(name);
  return canonicalSets(prefix).every((set, index) => set === sets[index]);
}

export const isSameName = (a: Der, b: Der): boolean => startsWithName(a, b) && startsWithName(b, a);

/** The values of a name, for a message. */
export const describeName = (name: Der): string =>
  membersOf(name).flatMap(membersOf).map(textOf).join(', ');
