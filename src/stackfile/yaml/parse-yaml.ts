import { isUtf8 } from 'node:buffer';
import type { Composer, CST } from 'yaml';
import { decodeText } from '../../core/decode.js';
import { TrueupError } from '../../core/errors.js';
import type { Site } from '../../core/site.js';
import { MAX_NESTING, NodeBuilder, tooDeep, syntaxError, yaml } from './build-nodes.js';
import { lexAsKubectl } from './kubectl-lexer.js';
import { isNull, type YamlNode } from './nodes.js';
import { checkTokenCount } from './token-limits.js';

/** The options of `parseYaml`. */
export interface ParseYamlOptions {
  /**
   * Follows kubectl where it departs from the standard: a merge key overwrites the keys before it,
   * a key may be repeated with the same value, lines in brackets or quotes need no indentation,
   * JSON objects may follow each other, `!!binary` is decoded, and a `.json` file may hold any YAML.
   */
  readonly kubectl?: boolean;
  /** A key that is repeated with another value takes the last one, and is no error. */
  readonly lastKeyWins?: boolean;
  /** @internal Receives each error after which parsing can continue. Without it, they are thrown. */
  readonly onError?: (error: TrueupError) => void;
}

/** By the parser's error code. Its own messages are not used, since they may quote a secret. */
const SYNTAX_PROBLEMS: Readonly<Record<string, string>> = {
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  BAD_DQ_ESCAPE: 'a backslash starts no known escape',
  BAD_SCALAR_START: 'a value starts with a reserved character',
  BLOCK_AS_IMPLICIT_KEY: 'a value holds ": ", or the indentation is wrong',
  MISSING_CHAR: 'a quote, colon, comma or dash is missing',
  MULTILINE_IMPLICIT_KEY: 'a key lacks its colon',
  TAB_AS_INDENT: 'a tab is used to indent',
};

/**
 * The documents of a YAML or JSON file that are not empty, for those who make tasks from data files.
 * It takes UTF-8 and UTF-16 with any line ends, limits length, nesting and aliases, and refuses duplicate
 * keys. Its errors give a line and column in `file`, and quote no value.
 */
export function parseYaml(
  bytes: Uint8Array,
  file: string,
  options: ParseYamlOptions = {},
): YamlNode[] {
  const text = textOf(bytes, file);
  const lex = (): Iterable<string> =>
    options.kubectl ? lexAsKubectl(text) : new (yaml().Lexer)().lex(text);
  checkTokenCount(text, lex(), file);
  const lines = new (yaml().LineCounter)();
  const siteAt = (offset: number): Site => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const composer = composerOfOneError();
  const builder = new NodeBuilder(siteAt, options);
  const nodes: YamlNode[] = [];
  for (const { errors, contents } of composer.compose(
    tokens(lex(), lines.addNewLine, siteAt),
    true,
  )) {
    const [error] = errors;
    if (error) {
      const problem = SYNTAX_PROBLEMS[error.code] ?? 'the syntax is wrong';
      throw syntaxError(siteAt(error.pos[0]), problem, 'Correct it. Quotes make any value text.');
    }
    const node = contents && builder.document(contents);
    if (node && !isNull(node)) nodes.push(node);
  }
  return nodes;
}

type OnError = (source: unknown, code: string, message: string, warning?: boolean) => void;

/**
 * A composer that keeps its first error and no warning. Later errors mostly follow from the first,
 * and a million of them, each with its stack trace, fill the heap. The library has no option for it.
 */
function composerOfOneError(): Composer {
  const composer = new (yaml().Composer)({
    schema: 'failsafe',
    uniqueKeys: false,
    resolveKnownTags: false,
  });
  const { onError: keep } = composer as unknown as { onError: OnError };
  let failed = false;
  const onError: OnError = (source, code, message, warning) => {
    if (warning || failed) return;
    failed = true;
    keep(source, code, message);
  };
  Object.assign(composer, { onError });
  return composer;
}

function textOf(bytes: Uint8Array, file: string): string {
  // Files joined with cat have a byte order mark at the start of each part.
  const text = decodeText(bytes)
    .replace(/\r\n?/g, '\n')
    .replace(/(^|\n)\ufeff/g, '$1');
  const badOffset = text.search(isUtf8(bytes) ? /\0/ : /[\0\ufffd]/);
  if (badOffset < 0) return text;
  throw new TrueupError(
    'LOAD_FAILED',
    'This is neither UTF-8, nor UTF-16 with a byte order mark.',
    {
      site: { file, line: text.slice(0, badOffset).split('\n').length },
      hint: 'Save it as UTF-8.',
    },
  );
}

/** Feeds the parser token by token, so that deep nesting is refused before the whole file is parsed. */
function* tokens(
  lexemes: Iterable<string>,
  onNewLine: (offset: number) => void,
  siteAt: (offset: number) => Site,
): Generator<CST.Token> {
  const parser = new (yaml().Parser)(onNewLine);
  onNewLine(0);
  for (const lexeme of lexemes) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    // The document and a scalar are on the stack too.
    if (parser.stack.length > MAX_NESTING + 2) throw tooDeep(siteAt(parser.offset));
  }
  yield* parser.end();
}
