// Splits and joins DER without decoding it, so that the parts that nobody edits keep their bytes.

export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  oid: 0x06,
  utf8String: 0x0c,
  printableString: 0x13,
  teletexString: 0x14,
  utcTime: 0x17,
  generalizedTime: 0x18,
  universalString: 0x1c,
  bmpString: 0x1e,
  sequence: 0x30,
  set: 0x31,
} as const;

export interface Der {
  readonly tag: number;
  readonly body: Buffer;
  /** The tag, the length and the body. */
  readonly bytes: Buffer;
}

/** The element that `bytes` starts with. */
export function parse(bytes: Buffer): Der {
  const first = bytes.readUInt8(1);
  const lengthSize = first < 0x80 ? 0 : first - 0x80;
  const start = 2 + lengthSize;
  const end = start + (first < 0x80 ? first : bytes.readUIntBE(2, lengthSize));
  if (end > bytes.length) throw new Error('a DER element is cut short');
  return {
    tag: bytes.readUInt8(0),
    body: bytes.subarray(start, end),
    bytes: bytes.subarray(0, end),
  };
}

/** The members of a sequence or a set. */
export function membersOf(parent: Der | undefined): Der[] {
  const members: Der[] = [];
  for (let rest = parent?.body; rest?.length;) {
    const member = parse(rest);
    members.push(member);
    rest = rest.subarray(member.bytes.length);
  }
  return members;
}

export function memberAt(parent: Der, index: number): Der {
  const member = membersOf(parent).at(index);
  if (!member) throw new Error('a DER element lacks a member');
  return member;
}

export const memberTagged = (parent: Der | undefined, tag: number): Der | undefined =>
  membersOf(parent).find((member) => member.tag === tag);

/** Parts that are undefined are left out. */
export function encode(tag: number, ...parts: (Der | Buffer | undefined)[]): Der {
  const body = Buffer.concat(
    parts.flatMap((part) => (Buffer.isBuffer(part) ? part : (part?.bytes ?? []))),
  );
  const length: number[] = [];
  for (let rest = body.length; rest > 0; rest >>>= 8) length.unshift(rest & 0xff);
  const head = body.length < 0x80 ? [body.length] : [0x80 + length.length, ...length];
  return parse(Buffer.concat([Buffer.from([tag, ...head]), body]));
}

export const sequence = (...members: (Der | undefined)[]): Der => encode(TAG.sequence, ...members);

export const isSame = (a: Der | undefined, b: Der | undefined): boolean =>
  a !== undefined && b !== undefined && a.bytes.equals(b.bytes);

export const TRUE = encode(TAG.boolean, Buffer.of(0xff));

/** An object identifier, from its dotted form. */
export function oid(dotted: string): Der {
  const [first = 0, second = 0, ...rest] = dotted.split('.').map(Number);
  const bytes = [first * 40 + second, ...rest].flatMap((arc) => {
    const digits = [arc & 0x7f];
    for (let high = arc >>> 7; high > 0; high >>>= 7) digits.unshift((high & 0x7f) | 0x80);
    return digits;
  });
  return encode(TAG.oid, Buffer.from(bytes));
}

/** The value of a small integer that is not negative. */
export const numberOf = ({ body }: Der): number => parseInt(body.toString('hex'), 16);

/** RFC 5280 has two digits for the year until 2049, and no time beyond 9999. */
export function time(ms: number): Der {
  const date = new Date(Math.min(ms, Date.UTC(9999, 11, 31, 23, 59, 59)));
  const text = date.toISOString().replace(/[-:T]|\.\d+/g, '');
  return date.getUTCFullYear() < 2050
    ? encode(TAG.utcTime, Buffer.from(text.slice(2)))
    : encode(TAG.generalizedTime, Buffer.from(text));
}
