// kubectl's parser takes some text that the standard forbids, and charts have come to rely on it.
import type { Lexer } from 'yaml';
import { yaml } from './build-nodes.js';

type Step = Generator<string, string>;

/** What is used here of the lexer's private members. The library has no option for this, so its version is pinned. */
interface LexerState {
  readonly buffer: string;
  readonly pos: number;
  readonly flowLevel: number;
  /** The least indentation of a line that continues the current value. */
  indentNext: number;
  parseFlowCollection(): Step;
  parseQuotedScalar(): Step;
  pushIndicators(): Generator<string, number>;
}

/** Whether the quote at `start` is closed at the end of a value, and not by the start of another. */
function isClosed(text: string, start: number): boolean {
  const escapeOrQuote = text[start] === '"' ? /\\[^]|"/g : /''|'/g;
  escapeOrQuote.lastIndex = start + 1;
  for (let found; (found = escapeOrQuote.exec(text));)
    if (found[0].length === 1) return /^[\s#,:\]}]?$/.test(text.charAt(found.index + 1));
  return false;
}

/** A lexer for which the lines within brackets or quotes may have any indentation. */
function lenientLexer(): Lexer {
  const lexer = new (yaml().Lexer)();
  const standard = Object.getPrototypeOf(lexer) as LexerState;
  const state = lexer as unknown as LexerState;
  function* unindented(step: Step): Step {
    const { indentNext } = state;
    state.indentNext = 0;
    const next = yield* step;
    state.indentNext = indentNext;
    return next;
  }
  state.parseFlowCollection = () => unindented(standard.parseFlowCollection.call(state));
  state.parseQuotedScalar = () => {
    const step = standard.parseQuotedScalar.call(state);
    // The standard's rule reports a forgotten quote on its own line.
    return isClosed(state.buffer, state.pos) ? unindented(step) : step;
  };
  state.pushIndicators = function* () {
    const { buffer, pos, flowLevel } = state;
    // As in [cat, -], a dash that ends an item is text.
    if (flowLevel > 0 && buffer[pos] === '-' && /[,\]}]/.test(buffer.charAt(pos + 1))) return 0;
    return yield* standard.pushIndicators.call(state);
  };
  return lexer;
}

/**
 * The lexemes of standard YAML that means what this text means to kubectl. Lines stay as they are;
 * a column is off by a few after a place where something is added.
 */
export function* lexAsKubectl(text: string): Generator<string> {
  const { SCALAR, DOCUMENT, FLOW_END } = yaml().CST;
  let [previous, depth] = ['\n', 0];
  /** Whether the document has only had layout, is a map in braces, or has ended with one. */
  let root = 'empty' as 'empty' | 'braces' | 'closed' | 'other';
  for (const lexeme of lenientLexer().lex(text.replace(/^---#/gm, '--- #'))) {
    const isScalar = previous === SCALAR;
    const followsSpace = /\s$/.test(previous.slice(-1)) || previous === DOCUMENT;
    previous = isScalar && lexeme === SCALAR ? 'text' : lexeme;
    if (isScalar || /^\s*$/.test(lexeme) || lexeme === DOCUMENT) {
      yield lexeme;
      continue;
    }
    if (lexeme.startsWith('#')) {
      if (!followsSpace) yield ' ';
    } else if (lexeme === '---' || lexeme === '...') root = 'empty';
    else if (depth === 0) {
      // JSON objects may follow each other, as jq prints them.
      if (lexeme === '{' && root === 'closed') yield* ['---', ' '];
      root = lexeme === '{' && root !== 'other' ? 'braces' : 'other';
    }
    if (lexeme === '[' || lexeme === '{') depth++;
    else if (lexeme === ']' || lexeme === '}') depth = Math.max(0, depth - 1);
    else if (lexeme === FLOW_END) depth = 0;
    if (depth === 0 && root === 'braces') root = 'closed';
    yield lexeme.startsWith('"') && lexeme.includes("\\'")
      ? lexeme.replace(/\\[^]/g, (escape) => (escape === "\\'" ? "'" : escape))
      : lexeme;
  }
}
