// What only one object of a cluster can have at a time.
import { isKnown, type Holding } from '../../../../src/index.js';
import { CRD } from '../../client/discovery.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';

/** Zero, an empty text and `None` ask for no particular one. */
const held = (pool: string, what: string, values: readonly unknown[]): Holding[] =>
  [...new Set(values)].flatMap((value) =>
    (typeof value === 'number' || typeof value === 'string') && value && value !== 'None'
      ? { pool, name: `the ${what} ${value}` }
      : [],
  );

/** A node port is allocated by its number alone, whatever the protocol. */
const service = ({ spec }: Json): Holding[] => [
  ...held('node ports', 'node port', [
    ...listAt(spec, 'ports').map((port) => valueAt(port, 'nodePort')),
    valueAt(spec, 'healthCheckNodePort'),
  ]),
  ...held('cluster IPs', 'cluster IP', [valueAt(spec, 'clusterIP'), ...listAt(spec, 'clusterIPs')]),
];

/** Two DaemonSets are known to want the same nodes only if they ask for them in the same words. */
function daemonSet({ spec }: Json): Holding[] {
  const pod = valueAt(spec, 'template', 'spec');
  const nodes = [valueAt(pod, 'nodeSelector'), valueAt(pod, 'affinity', 'nodeAffinity')];
  if (!isKnown(nodes)) return [];
  const key = valueAt(pod, 'hostNetwork') === true ? 'containerPort' : 'hostPort';
  return listAt(pod, 'containers')
    .flatMap((container) => listAt(container, 'ports'))
    .flatMap((port) => {
      const where = [textAt(port, 'protocol') ?? 'TCP', textAt(port, 'hostIP'), nodes];
      return held(`host ports ${JSON.stringify(where)}`, 'host port', [valueAt(port, key)]);
    });
}

const priorityClass = ({ globalDefault }: Json): Holding[] =>
  globalDefault === true ? [{ pool: 'priority classes', name: 'the global default' }] : [];

function definition({ spec }: Json): Holding[] {
  const [pool, names] = [`names in ${textAt(spec, 'group')}`, valueAt(spec, 'names')];
  return [
    ...held(pool, 'kind', [valueAt(names, 'kind')]),
    ...held(pool, 'short name', listAt(names, 'shortNames')),
  ];
}

const HOLDERS = new Map<string, (object: Json) => Holding[]>([
  ['Service', service],
  ['DaemonSet.apps', daemonSet],
  ['PriorityClass.scheduling.k8s.io', priorityClass],
  [CRD, definition],
]);

/** `kind` is as `groupKind` spells it. */
export const holdingsOf = (kind: string, object: Json): Holding[] =>
  HOLDERS.get(kind)?.(object) ?? [];
