import { TrueupError } from '../core/errors.js';
import { siteOfTask } from '../model/declare.js';
import { linksOf, type Link } from './edges.js';
import type { Graph, Node } from './node.js';
import { isGate } from './scope-waits.js';

/** The error for tasks of which each waits for the next. It says where each edge comes from. */
export function cycleError(graph: Graph, nodes: readonly Node[]): TrueupError {
  const cycle = nodes.filter((node) => !isGate(node));
  const start = cycle[0]!;
  const path = shorten([...cycle, start], ({ key }) => key);
  const reasons = shorten(cycle, (node, index) => {
    const other = cycle[index + 1] ?? start;
    const links = linksOf(graph, node, [other]).flatMap(([, all]) => all);
    const scoped = node.scoped.find(({ members }) => members.has(other));
    const why = scoped ? describeScoped(scoped) : links.map(describe).join(', and ');
    return `${node.key} waits for ${other.key}: ${why}.`;
  });
  const detail = [`Each of these waits for the next: ${path.join(' → ')}.`, ...reasons].join('\n');
  return new TrueupError('CYCLE', detail, {
    task: start.key,
    site: siteOfTask(start.task),
    hint:
      'Remove one of the references, outputs or options that join them. ' +
      'Where their types order them, say with after which comes later.',
  });
}

const REASONS = {
  after: 'its after option names it',
  refreshOn: 'it is refreshed on it (refreshOn)',
  connection: 'its connection waits for it',
  type: 'its type comes after it (findDependencies)',
  absent: 'both are absent, and the other needs it, so has to be deleted first',
};

const describe = (link: Link): string =>
  link.by === 'field' ? `its field ${link.field} uses it` : REASONS[link.by];

function describeScoped({ by, name }: Node['scoped'][number]): string {
  const option = by === 'scope' ? 'the after option of its scope' : `its ${by} option`;
  return `${option} names ${name === undefined ? 'it' : `${name}, which holds it`}`;
}

function shorten(nodes: readonly Node[], show: (node: Node, index: number) => string): string[] {
  const isLeftOut = (index: number): boolean =>
    nodes.length > 24 && index >= 20 && index < nodes.length - 2;
  return nodes.flatMap((node, index) => {
    if (!isLeftOut(index)) return show(node, index);
    return index === 20 ? `(${nodes.length - 22} more)` : [];
  });
}
