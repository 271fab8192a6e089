import { TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { addTo } from '../core/objects.js';
import { shorten } from '../core/text.js';
import { isPlan, originOf } from '../engine/review/public-plan.js';
import type { Action, Plan } from '../engine/types.js';
import { reachable } from '../graph/cycles.js';
import { buildGraph, type Node } from '../graph/graph.js';
import { selectNodes } from '../graph/select.js';
import { liesIn, type Place } from '../model/scopes/place.js';
import { isStack, type Stack } from '../model/stack.js';
import { checkBooleans, checkChoice } from '../model/task-options.js';
import { splitKey } from './plan/plan-text.js';

/** The options of `formatGraph`. */
export interface GraphOptions {
  /** The default is `mermaid`. */
  readonly format?: 'mermaid' | 'dot' | undefined;
  /** Only the tasks that a plan changes, and what they wait for directly. */
  readonly changed?: boolean | undefined;
}

type BoxStyle = Action | 'kept' | 'none';

interface Box {
  readonly label: readonly string[];
  readonly style: BoxStyle;
}

/** Boxes are identified by their index, so that users' text appears only in labels. */
interface Drawing {
  readonly boxes: readonly Box[];
  /** The indexes of the boxes that are drawn directly in each scope, for those that hold any. */
  readonly scopes: ReadonlyMap<Place, readonly number[]>;
  readonly root: Place;
  readonly arrows: readonly { from: number; to: number; refreshes: boolean }[];
}

const COLORS: Readonly<Record<BoxStyle, readonly [fill: string, line: string]>> = {
  create: ['#dafbe1', '#1a7f37'],
  update: ['#fff8c5', '#9a6700'],
  replace: ['#fbefff', '#8250df'],
  delete: ['#ffebe9', '#cf222e'],
  refresh: ['#ddf4ff', '#0969da'],
  kept: ['#eaeef2', '#57606a'],
  none: ['#ffffff', '#8c959f'],
};

/**
 * Draws tasks, with an arrow from each to those that wait for it. Given a plan, it colours them by
 * action, and adds the objects that are no longer declared.
 */
export function formatGraph(subject: Stack | Plan, options: GraphOptions = {}): string {
  checkOptionNames('formatGraph', options, ['format', 'changed']);
  checkBooleans(options, ['changed']);
  const { format = 'mermaid', changed = false } = options;
  checkChoice('format', format, ['mermaid', 'dot']);
  if (!isPlan(subject) && (changed || !isStack(subject)))
    throw new TrueupError(
      'INVALID_OPTION',
      `formatGraph takes a plan${changed ? ' to tell what changes' : ' or a stack'}.`,
    );
  return (format === 'dot' ? asDot : asMermaid)(draw(subject, changed)).join('\n');
}

function draw(subject: Stack | Plan, changed: boolean): Drawing {
  const plan = isPlan(subject) ? subject : undefined;
  const origin = plan && originOf(plan);
  const graph = buildGraph(origin?.stack ?? (subject as Stack));
  const styles = new Map<string, BoxStyle>();
  const undeclared: [string, BoxStyle][] = (plan?.undeclared ?? []).map(({ task }) => [
    task,
    'kept',
  ]);
  for (const { task, action } of plan?.steps ?? []) {
    const node = graph.byKey.get(task);
    // A task whose identity changed has two steps: one deletes the old object, and gets its own
    // box.
    const former = action === 'delete' && !node?.options.absent && !origin?.planOptions.destroy;
    if (!node || former || styles.has(task)) undeclared.push([task, action]);
    else styles.set(task, action);
  }
  let nodes = selectNodes(
    graph,
    origin?.planOptions.target ?? [],
    origin?.planOptions.exclude ?? [],
    origin?.planOptions.scope,
  );
  if (changed) {
    const waiting = reachable(
      nodes.filter(({ key }) => styles.has(key)),
      ({ gates }) => gates,
    );
    const near = new Set([...waiting].flatMap((node) => node.prerequisites));
    nodes = nodes.filter((node) => styles.has(node.key) || near.has(node));
  }
  const gates = [...new Set(nodes.flatMap((node) => node.gates))];
  const drawn = [...nodes, ...gates];
  const positions = new Map(drawn.map((node, index) => [node, index]));
  const subscribers = new Map(drawn.map((node) => [node, new Set(node.subscribers)]));
  const box = (key: string, style: BoxStyle): Box => ({ style, label: labelFor(key, style) });
  const boxes = [
    ...nodes.map(({ key }) => box(key, styles.get(key) ?? 'none')),
    ...gates.map(({ key }): Box => ({ style: 'none', label: ['after', key] })),
    ...undeclared.filter(([, style]) => !changed || style !== 'kept').map((one) => box(...one)),
  ];
  const scopes = new Map<Place, number[]>();
  boxes.forEach((_, index) => addTo(scopes, homeOf(nodes[index]) ?? graph.root, index));
  return {
    boxes,
    scopes,
    root: graph.root,
    arrows: drawn.flatMap((node, to) =>
      [...new Set([...node.prerequisites, ...node.gates])].flatMap((other) => {
        const from = positions.get(other);
        return from === undefined ? [] : { from, to, refreshes: subscribers.get(other)!.has(node) };
      }),
    ),
  };
}

/** The innermost scope that holds every declaration of a task. */
function homeOf(node: Node | undefined): Place | undefined {
  let home = node?.sources[0]?.place;
  for (const { place } of node?.sources ?? [])
    while (home && !liesIn(place, home)) home = home.parent;
  return home;
}

/** How a format writes a box, and the frame of a scope. */
interface Syntax {
  box(box: Box, index: number): string;
  frame(name: string, index: number, inside: string[]): string[];
}

/** The boxes, inside a frame for each scope that has any. */
function framed({ boxes, scopes, root }: Drawing, syntax: Syntax): string[] {
  let frames = 0;
  const linesOf = (place: Place): string[] =>
    [
      ...(scopes.get(place) ?? []).map((index) => syntax.box(boxes[index]!, index)),
      ...[...place.children].flatMap(([name, child]) => {
        const inside = linesOf(child);
        return inside.length > 0 ? syntax.frame(name, frames++, inside) : [];
      }),
    ].map((line) => `  ${line}`);
  return linesOf(root);
}

/** The label names the action, so that the graph can be read without colour. */
function labelFor(key: string, style: BoxStyle): string[] {
  const [type, name] = splitKey(key);
  return [style === 'none' ? type : `${style} ${type}`, shorten(name, 120)];
}

/**
 * Mermaid interprets some sequences even when they are written as entities: icons, mathematics,
 * line breaks and its own placeholders. This matches inside each, where an invisible joiner
 * disables it.
 */
const MERMAID_SYNTAX = /(?<=:)(?=fa-)|(?<=\$)(?=\$)|(?<=\\)(?=n)|(?<=ﬂ)(?=°)|(?<=¶)(?=ß)/g;

function asMermaid(drawing: Drawing): string[] {
  const { boxes, arrows } = drawing;
  // Mermaid reads HTML, Markdown and directives in a label, but not in entities.
  const escape = (text: string): string =>
    text
      .replace(MERMAID_SYNTAX, '\u2060')
      .replace(/[^\p{L}\p{N} /.-]|^-|(?<=www|^\d+)\./gu, (char) => `#${char.codePointAt(0)};`);
  const used = [...new Set(boxes.map(({ style }) => style))].filter((style) => style !== 'none');
  return [
    'flowchart LR',
    ...framed(drawing, {
      box: ({ label, style }, index) =>
        `n${index}["${label.map(escape).join('<br>')}"]${style === 'none' ? '' : `:::${style}`}`,
      frame: (name, index, inside) => [`subgraph s${index}["${escape(name)}"]`, ...inside, 'end'],
    }),
    ...arrows.map(
      ({ from, to, refreshes }) => `  n${from} ${refreshes ? '-. refreshes .->' : '-->'} n${to}`,
    ),
    ...used.map(
      (style) =>
        `  classDef ${style} fill:${COLORS[style][0]},stroke:${COLORS[style][1]},color:#1f2328`,
    ),
  ];
}

function asDot(drawing: Drawing): string[] {
  const escape = (text: string): string => text.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;');
  return [
    'digraph {',
    '  rankdir=LR;',
    '  node [shape=box, style="rounded,filled", fontname="sans-serif"];',
    ...framed(drawing, {
      box: ({ label, style }, index) =>
        `n${index} [label="${label.map(escape).join('\\n')}", fillcolor="${COLORS[style][0]}", color="${COLORS[style][1]}"];`,
      frame: (name, index, inside) => [
        `subgraph cluster_${index} {`,
        `  label="${escape(name)}";`,
        ...inside,
        '}',
      ],
    }),
    ...drawing.arrows.map(
      ({ from, to, refreshes }) =>
        `  n${from} -> n${to}${refreshes ? ' [style=dashed, label="refreshes"]' : ''};`,
    ),
    '}',
  ];
}
