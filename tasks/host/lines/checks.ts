// What a plan refuses in a `Line`, and what it says beside the change of its text.
import { isKnown, type Context } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { checkReferences } from './backrefs.js';
import { isBlock, patternOf, textOf, type LineSpec } from './line-spec.js';
import {
  checkSection,
  findAnchors,
  findMisplacement,
  findPlace,
  needsHeader,
  opensSection,
  refuseCapture,
  sideOf,
  type Placed,
} from './placement.js';
import { areAlike, findAnywhere, findMeant, lineNumbers, scopeOf, severalLines } from './scope.js';
import { hasBoundary, isDirective, layoutOf, outlineOf } from './sections.js';
import type { TextFile } from './text-file.js';

type Fields = LineSpec & { readonly comment: string; readonly backrefs?: boolean | undefined };

/** Throws for fields that make no sense together, whatever the file holds. */
export function checkFields(fields: Fields): void {
  const { line, block, match, name, comment, section, before, after, backrefs } = fields;
  if ((line ?? block) === undefined || !comment)
    throw invalid('It needs either line or block, and a comment that is not empty.');
  if ([line, name, comment, section].some((text) => isKnown(text) && /[\r\n\0]/.test(text ?? '')))
    throw invalid(
      'A line, its name, its comment and its section cannot hold a line break.',
      'For several lines, use block.',
    );
  if (block !== undefined && isKnown(block) && / (BEGIN|END) trueup: /.test(block))
    throw invalid('block holds a marker of its own.');
  if (before !== undefined && after !== undefined)
    throw invalid(
      'It has both before and after.',
      'Keep one. To name a part of the file, use section.',
    );
  const side = sideOf(fields);
  if (side && isKnown(fields[side])) patternOf(fields, side);
  if (!isKnown([line, match, section, backrefs])) return;
  if (section && !isDirective(section))
    throw invalid('section is blank or a comment.', "Give a header, as in section: '[main]'.");
  if (backrefs) {
    if (match === undefined || line === undefined || side)
      throw invalid('backrefs needs match and line, and goes with neither before nor after.');
    return checkReferences(fields);
  }
  if (match !== undefined && (line === undefined || !patternOf(fields, 'match').test(line))) {
    throw invalid(
      'match does not match line, so the line could not be found again.',
      'Make it match. If line refers to groups of match, add backrefs: true.',
    );
  }
}

/** A move, as a plan shows it. */
interface Move {
  readonly path: string;
  readonly actual: string;
  readonly expected: string;
  readonly reason: string;
}

/** Throws for all that would stop the edit, and says if the text has to move. `differs` is of the text. */
export function checkEdit(
  ctx: Context,
  file: TextFile,
  placed: Placed,
  differs: boolean,
): Move | undefined {
  const { spec } = placed;
  const own = findMeant(file, spec);
  const misplaced = findMisplacement(file, placed, own);
  const isWritten = differs || misplaced !== undefined;
  if (own.length > 1 && !isBlock(spec) && (isWritten || !areAlike(file, own)))
    throw severalLines(file, spec, own);
  if (!isWritten) return undefined;
  checkSection(file, spec);
  if (own.length > 0 && !misplaced) {
    const old = own.map((position) => file.lines[position]!);
    if (!opensSection(file, spec.path, old)) refuseCapture(file, spec, own.at(-1)! + 1);
    return undefined;
  }
  // An earlier task may still bring the file or the section.
  const mayCome = ctx.provisional && ctx.phase === 'plan' && !scopeOf(file, spec).ranges[0];
  const at = mayCome || needsHeader(file, spec) ? undefined : findPlace(file, placed, own);
  if (ctx.phase === 'plan' && file.exists) notePlace(ctx, file, placed, own);
  if (at !== undefined) noteMissingAnchor(ctx, file, placed, own);
  if (!misplaced) return undefined;

  const { field, anchor } = misplaced;
  const [from, to] = [own[0]!, at ?? file.lines.length];
  const passed = file.lines.slice(Math.min(from, to), Math.max(from, to));
  if (!isBlock(spec) && !ctx.owned && hasBoundary(passed, file.lines[from]!)) {
    throw invalid(
      `It would take ${lineNumbers(own)} of ${spec.path} out of another section.`,
      `Say which section is meant with section, or correct ${field}.`,
    );
  }
  return {
    path: field,
    actual: `at ${lineNumbers([from])}`,
    expected: spec[field] ?? 'among the global settings',
    reason: anchor === undefined ? 'it moves there' : `it moves ${field} that`,
  };
}

/** Of a file that an earlier task may bring, only the apply can tell. */
function noteMissingAnchor(
  ctx: Context,
  file: TextFile,
  placed: Placed,
  own: readonly number[],
): void {
  const side = sideOf(placed.spec);
  const isTooEarly = ctx.phase === 'plan' && ctx.provisional && !file.exists;
  if (!side || isTooEarly || ctx.phase === 'verify' || findAnchors(file, placed, own)) return;
  ctx.notice(
    `Nothing matches ${side} yet. Unless this run writes such a line, it goes at the end.`,
  );
}

function notePlace(ctx: Context, file: TextFile, placed: Placed, own: readonly number[]): void {
  const { spec } = placed;
  const side = sideOf(spec);
  if (needsHeader(file, spec)) return ctx.notice(`The section ${spec.section} is added for it.`);
  if (own.length === 0) noteOtherSections(ctx, file, spec);
  const layout = layoutOf(file, spec.path);
  if (side || spec.section !== undefined || layout !== 'ini') return;
  const { sections } = outlineOf(file, layout);
  if (sections.length > 2 && !opensSection(file, spec.path, textOf(spec)))
    ctx.notice('It goes at the end, and so into the last section. To choose one, give section.');
}

/** For a stack with packages, if no task before this one is left to bring the file. */
export function noteCreation(ctx: Context, file: TextFile, { path }: LineSpec): void {
  if (file.exists || ctx.provisional || ctx.readOnly || ctx.phase !== 'plan') return;
  ctx.notice(`${path} is missing, and is created. A package that ships it has to come first.`);
}

/** For a global setting of OpenSSH that is found only where it does not count. */
export function noteOtherSections(ctx: Context, file: TextFile, spec: LineSpec): void {
  if (isBlock(spec) || scopeOf(file, spec).kind !== 'global') return;
  const others = findAnywhere(file, spec);
  if (others.length === 0) return;
  ctx.notice(
    `What it finds at ${lineNumbers(others)} is in a Host or Match block, and stays. If that is meant, give section.`,
  );
}
