import type { FieldType, ScalarType } from '../../core/field-types.js';
import { refuseDecimalMode } from '../../values/file-mode.js';
import { isJsonFile, isNull, type YamlScalar } from '../yaml/nodes.js';

/** A value that could mean two things. The message is the rest of a sentence that starts with its path. */
export class AmbiguousValue extends Error {
  constructor(
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

const TRUE = /^(true|True|TRUE)$/;
const FALSE = /^(false|False|FALSE)$/;
const YES = /^(yes|Yes|YES|on|On|ON)$/;
const NO = /^(no|No|NO|off|Off|OFF)$/;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const PREFIXED = /^(0x[\da-fA-F]+|0o[0-7]+)$/;
const LEADING_ZERO = /^[-+]?0\d+$/;

/**
 * What a scalar means in a field of this type. Text that the type cannot take is returned as it is,
 * for validation to refuse.
 */
export function readScalar(node: YamlScalar, type: FieldType, path: string): unknown {
  const { text } = node;
  if (node.quoted) return text;
  if (isNull(node)) {
    const takesText = type.kind === 'resource' || type.name === 'string';
    // A forgotten value must not read as null, which turns off a default such as a private key's mode.
    if (text === '' && (takesText || type.kind === 'scalar'))
      throw new AmbiguousValue(
        'is empty',
        `Give it a value, ${takesText ? "'' for empty text, " : ''}or null for don't care.`,
      );
    if (text !== '~' || !takesText) return null;
    throw new AmbiguousValue(
      'is ~, which may be text or nothing',
      "Write '~' in quotes for the text, or null for don't care.",
    );
  }
  if (['any', 'json', 'partialJson'].includes(type.kind)) return untyped(node, path);
  return type.kind === 'scalar' ? typed(text, type) : text;
}

/** The same for a `@Transform`, which also gets the numbers and booleans that the type would refuse. */
export function readScalarToTransform(node: YamlScalar, type: FieldType, path: string): unknown {
  const value = readScalar(node, type, path);
  if (typeof value !== 'string' || node.quoted || type.kind === 'resource') return value;
  if (type.kind === 'scalar' && accepts(() => type.canonical(value))) return value;
  const number = looseNumber(value);
  return booleanIn(value) ?? (number !== undefined && String(number) === value ? number : value);
}

function typed(text: string, type: ScalarType): unknown {
  if (type.choices) return type.choices.find((choice) => String(choice) === text) ?? text;
  switch (type.name) {
    case 'string':
      return text;
    case 'boolean':
      return booleanIn(text) ?? (YES.test(text) ? true : NO.test(text) ? false : text);
    case 'number':
    case 'integer':
      return numberIn(text) ?? text;
    case 'fileMode':
      return mode(text);
  }
  // Ask the type which reading it accepts. Try the number first only if it prints as the same text.
  const natural = booleanIn(text) ?? (LEADING_ZERO.test(text) ? undefined : looseNumber(text));
  if (natural === undefined) return text;
  const readings = String(natural) === text ? [natural, text] : [text, natural];
  return readings.find((reading) => accepts(() => type.canonical(reading))) ?? text;
}

const booleanIn = (text: string): boolean | undefined =>
  TRUE.test(text) ? true : FALSE.test(text) ? false : undefined;

function accepts(check: () => unknown): boolean {
  try {
    check();
    return true;
  } catch {
    return false;
  }
}

const isNumeral = (text: string): boolean => DECIMAL.test(text) || PREFIXED.test(text);

const losesDigits = (text: string): boolean =>
  !Number.isFinite(Number(text)) ||
  (/^([-+]?\d+|0[xo].*)$/.test(text) && !Number.isSafeInteger(Number(text)));

const looseNumber = (text: string): number | undefined =>
  isNumeral(text) && !losesDigits(text) ? Number(text) : undefined;

function numberIn(text: string): number | undefined {
  if (LEADING_ZERO.test(text)) {
    throw new AmbiguousValue(
      'starts with a zero, so it may be octal or decimal',
      'Drop the zero for a decimal number, start with 0o for an octal one, or quote it for text.',
    );
  }
  if (!isNumeral(text) || !losesDigits(text)) return looseNumber(text);
  throw new AmbiguousValue(
    'is beyond 2^53, and would lose digits',
    'Put it in quotes if it is text.',
  );
}

/** People write the mode 0644 as `644`, and JSON tools as the decimal `420`, which is refused. */
function mode(text: string): string {
  if (!/^[1-9]\d*$/.test(text) || !accepts(() => refuseDecimalMode(Number(text)))) return text;
  throw new AmbiguousValue(
    'may be octal or decimal',
    "Write it in octal and in quotes, as in '0644'.",
  );
}

/** Reads a scalar that has no type. It refuses those on which YAML 1.1 and 1.2 readers could disagree. */
function untyped({ text, site, external }: YamlScalar, path: string): unknown {
  const asText = external ? 'For text, use the variable in $text.' : 'Put it in quotes for text.';
  if (YES.test(text) || NO.test(text))
    throw new AmbiguousValue(
      'may be text or a boolean',
      `Write true or false for a boolean. ${asText}`,
    );
  if (/^0[0-7]{3,4}$/.test(text) && /mode$/i.test(path)) return parseInt(text, 8);
  const number = numberIn(text);
  if (number === undefined) return booleanIn(text) ?? text;
  if (String(number) === text || PREFIXED.test(text) || (isJsonFile(site.file) && !external))
    return number;
  throw new AmbiguousValue(
    'may be text or a number, and as a number it would be spelt differently',
    `Write a number in its shortest form, such as 1.1 for 1.10. ${asText}`,
  );
}
