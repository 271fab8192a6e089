import { TrueupError } from '../../core/errors.js';
import { MAX_NESTING, tooDeep, yaml } from './build-nodes.js';

// The parser takes up to a kilobyte for each token of the document that it is in, and the nodes of
// all documents stay. These limits keep the densest text within a heap of 1 GB.
const MAX_IN_DOCUMENT = 750_000;
const MAX_IN_FILE = 1_500_000;
const MAX_WITH_LAYOUT = 4_000_000;
const MAX_DOCUMENTS = 200_000;

/** The parser builds double-quoted text a character at a time, and this many cost what a token does. */
const QUOTED_PER_TOKEN = 5;

const LAYOUT = /^[ \t\n#]/;

/**
 * Throws if a text has too many tokens or documents. A token is a key, a value or a punctuation
 * mark, and layout is comments, runs of spaces and all line breaks. Counting keeps nothing in
 * memory, and takes a small part of the time that parsing would.
 */
export function checkTokenCount(text: string, lexemes: Iterable<string>, file: string): void {
  // No token is shorter than a character, and no document shorter than four.
  if (text.length <= MAX_IN_DOCUMENT) return;
  const { CST } = yaml();
  const markers: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
  let [inDocument, inFile, withLayout, documents] = [0, 0, 0, 0];
  let [line, brackets, afterMarker] = [1, 0, false];
  const tooLong = (detail: string): TrueupError =>
    new TrueupError('LOAD_FAILED', detail, {
      site: { file, line },
      hint: 'Split it, or keep large data in a file of its own.',
    });
  for (const lexeme of lexemes) {
    const isScalar: boolean = afterMarker;
    afterMarker = !isScalar && lexeme === CST.SCALAR;
    if (lexeme === '' || (!isScalar && markers.includes(lexeme))) continue;
    if (!isScalar && (lexeme === '---' || lexeme === '...')) {
      inDocument = 0;
      if (++documents > MAX_DOCUMENTS) throw tooLong('This file has more than 200,000 documents.');
    }
    // The parser would find this too, but a text of nothing but brackets never gets there.
    if (!isScalar && (lexeme === '[' || lexeme === '{') && ++brackets > MAX_NESTING + 2)
      throw tooDeep({ file, line });
    if (!isScalar && (lexeme === ']' || lexeme === '}')) brackets--;
    if (isScalar || !LAYOUT.test(lexeme)) {
      if (++inDocument > MAX_IN_DOCUMENT)
        throw tooLong('This document has more than 750,000 keys, values and punctuation marks.');
      if (++inFile > MAX_IN_FILE)
        throw tooLong('This file has more than 1.5 million keys, values and punctuation marks.');
    }
    const breaks = countLineBreaks(lexeme);
    const quoted = lexeme.startsWith('"') ? lexeme.length / QUOTED_PER_TOKEN : 0;
    withLayout += Math.max(1, breaks + quoted);
    if (withLayout > MAX_WITH_LAYOUT)
      throw tooLong('This file has more than 4 million values, line breaks and other tokens.');
    line += breaks;
  }
}

function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
