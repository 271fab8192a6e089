/** The keys that make a map stand for something other than data, each with what it means. */
export const DIRECTIVES = {
  $ref: 'Another task, by its key: type/name.',
  $output: 'A field of another task, as the run finds it: type/name.field.',
  $fingerprint: "A hash of another task's fields, by its key.",
  $var: 'The value of a variable.',
  $env: 'A secret from this environment variable.',
  $secret: 'Marks a $file, $var, $output or other directive as a secret.',
  $text:
    'Text in which ${{ var name }}, ${{ env NAME }} and ${{ output type/name.field }} are filled in.',
  $join: 'Text made of these parts, one after the other.',
  $file: 'The content of a file. A relative path starts at the folder of this file.',
  $url: 'The content of a download, with an optional sha256 beside it.',
  $base64: 'Binary content.',
  $absent: 'Must not be there.',
  $literal: 'Data to be taken as it is, whatever its keys and text look like.',
} as const;

export type Directive = keyof typeof DIRECTIVES;

export const isDirective = (key: string): key is Directive => Object.hasOwn(DIRECTIVES, key);

/** Every key with one `$` in front is reserved, so that a later format can add directives. */
export const isReserved = (key: string): boolean => /^\$(?!\$)/.test(key);

export const escapeKey = (key: string): string => (key.startsWith('$') ? `$${key}` : key);
export const unescapeKey = (key: string): string => (key.startsWith('$$') ? key.slice(1) : key);

/** Whether text holds a placeholder of `$text`. GitHub's `${{ env.NAME }}` does not match. */
export const hasPlaceholder = (text: string): boolean =>
  /\$\{\{ *(var|env|output) +[\w/]/.test(text);

/** The newest format that this release reads, and the one that it writes. */
export const FORMAT = 1;
