/** The keys that make a map stand for something other than data, each with what it means. */
export const DIRECTIVES = {
  $ref: 'Another task, by its key: type/name.',
  $output: 'A field of another task, as the run finds it: type/name.field.',
  $fingerprint: "A hash of another task's fields, by its key.",
  $outputOf:
    'A named output of another stack file, with output and any vars and varFiles beside it.',
  $scope: 'All tasks of a scope, by its name or path. Only for after and refreshOn.',
  $unique: 'This name with the path of the scope before it, so that no other scope gives it.',
  $randomPassword: 'A password that is made once, and then kept where it is. It takes a length.',
  $textOf: 'The text of a resource, such as the $output of the contents of a file.',
  $var: 'The value of a variable.',
  $env: 'A secret from this environment variable.',
  $secret: 'Marks a $file, $var, $output or other directive as a secret.',
  $text:
    'Text in which ${{ var name }}, ${{ env NAME }}, ${{ unique name }} and ${{ output type/name.field }} are filled in.',
  $join: 'Text made of these parts, one after the other.',
  $file: 'The content of a file. A relative path starts at the folder of this file.',
  $url: 'The content of a download, with an optional sha256 beside it.',
  $base64: 'Binary content.',
  $absent: 'Must not be there.',
  $literal: 'Data to be taken as it is, whatever its keys and text look like.',
} as const;

export type Directive = keyof typeof DIRECTIVES;

/** The other keys that the map of a directive may have. */
export const KEYS_BESIDE: Readonly<Partial<Record<Directive, readonly string[]>>> = {
  $url: ['sha256'],
  $outputOf: ['output', 'vars', 'varFiles'],
};

export const isDirective = (key: string): key is Directive => Object.hasOwn(DIRECTIVES, key);

/** Every key with one `$` in front is reserved, so that a later format can add directives. */
export const isReserved = (key: string): boolean => /^\$(?!\$)/.test(key);

export const escapeKey = (key: string): string => (key.startsWith('$') ? `$${key}` : key);
export const unescapeKey = (key: string): string => (key.startsWith('$$') ? key.slice(1) : key);

/**
 * Whether text holds a placeholder of `$text`. GitHub's `${{ env.NAME }}` does not match. Nor does
 * `${{ unique name }}`, which files of format 1 have always been free to hold as text.
 */
export const hasPlaceholder = (text: string): boolean =>
  /\$\{\{ *(var|env|output) +[\w/]/.test(text);

/** The newest format that this release reads, and the one that it writes. */
export const FORMAT = 1;

const FILE_TERMS: readonly (readonly [code: string | RegExp, file: string])[] = [
  ['scope.unique()', '$unique'],
  [/(scope|stack)\.lookup\(\)/, 'a lookup'],
  ['call randomPassword() or generated()', 'write a $randomPassword'],
  [/output\((thatTask|task), '[^']*'\)/, 'an $output of it'],
  [/^For any other shape, use generated\(fn\)/, 'For any other shape, write a module'],
  [
    'List it in the connections of new Stack, or declare it first with stack.connect()',
    'List it under connections',
  ],
];

/** Advice that the library gives for code, as it applies to a file. */
export const inFileTerms = (text: string): string =>
  FILE_TERMS.reduce((result, [code, file]) => result.replace(code, () => file), text);
