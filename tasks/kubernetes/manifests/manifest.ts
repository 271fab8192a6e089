import { declaredAt, TrueupError } from '../../../src/index.js';
import { LAST_APPLIED } from '../apply/diff/managed-fields.js';
import { MARKER, PLACE_MARKER } from '../apply/marker.js';
import { noteNulls } from '../apply/checks/nulls.js';
import { groupKind, groupOf } from '../client/discovery.js';
import { checkName } from '../client/names.js';
import { isRecord, mapRecord, omit, textAt, valueAt, type Json } from '../client/plain-data.js';
import { toPlain } from '../kinds/client-models.js';
import { ConfigMap } from '../kinds/config-map.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { KubernetesObject } from '../kinds/object.js';
import { Secret } from '../kinds/secret.js';
import { hasZeroValues, withZeroValues } from './zero-values.js';

/** What `kubectl get -o yaml` prints and only the server may set. */
const SERVER_ASSIGNED = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];

const ENVELOPE = ['apiVersion', 'kind', 'metadata', 'status'];

export const KUSTOMIZE_HINT =
  'Pass its folder with -k, or name it with kustomization in a stack file.';

const invalid = (detail: string, hint: string): TrueupError =>
  new TrueupError('INVALID_VALUE', detail, { hint });

const unlessEmpty = (value: unknown): unknown =>
  isRecord(value) && Object.keys(value).length === 0 ? undefined : value;

function required(object: Json, ...path: string[]): string {
  const text = textAt(object, ...path);
  if (text !== undefined) return text;
  const name = path.join('.');
  if (valueAt(object, ...path)) throw invalid(`${name} must be text.`, 'Put it in quotes.');
  throw invalid(
    `The object has no ${name}.`,
    valueAt(object, 'metadata', 'generateName') && path.length > 1
      ? 'Give it a name: one from generateName could not be found again.'
      : 'A manifest needs apiVersion, kind and metadata.name.',
  );
}

/**
 * The task for one Kubernetes object, given as data: a `Secret`, a `ConfigMap`, or else a
 * `KubernetesObject` named `Kind/namespace/name`. Outputs and secrets may stand for its values.
 * It may be of a type of the official client. A null means what it does in YAML, and undefined is
 * don't care.
 */
export function manifest(object: object): KubernetesTask {
  return declaredAt(manifest, () => taskFor(toPlain(object, 'The object')));
}

function taskFor(object: unknown): KubernetesTask {
  if (!isRecord(object))
    throw invalid(
      'This is not a Kubernetes object.',
      'A manifest is a map with apiVersion, kind and metadata.',
    );
  const [apiVersion, kind] = [required(object, 'apiVersion'), required(object, 'kind')];
  if (groupOf(apiVersion) === 'kustomize.config.k8s.io')
    throw invalid('This is input for Kustomize.', KUSTOMIZE_HINT);
  const name = checkName('name', required(object, 'metadata', 'name'));
  const {
    namespace: given,
    labels,
    annotations,
    ...metadata
  } = withZeroValues(kind, { metadata: object.metadata }).metadata as Json;
  const namespace = given === '' || given === null ? undefined : given;
  if (namespace !== undefined && typeof namespace !== 'object') checkName('namespace', namespace);
  const common = {
    namespace,
    labels: unlessEmpty(labels),
    annotations: isRecord(annotations)
      ? unlessEmpty(omit(annotations, LAST_APPLIED, MARKER, PLACE_MARKER))
      : annotations,
    metadata: unlessEmpty(omit(metadata, 'name', ...SERVER_ASSIGNED)),
  };
  const scoped = typeof namespace === 'string' ? `${namespace}/${name}` : name;
  const content = Object.fromEntries(
    Object.entries(object).filter(([key]) => !ENVELOPE.includes(key)),
  );
  const isTyped = hasZeroValues({ apiVersion, kind });
  let body = omit(isTyped ? withZeroValues(kind, content) : content);

  if (apiVersion === 'v1' && (kind === 'Secret' || kind === 'ConfigMap')) {
    if (kind === 'Secret') checkKeys(body);
    const props: object = { ...mapRecord(body, unlessEmpty), ...common };
    return kind === 'Secret' ? Secret.of(scoped, props) : ConfigMap.of(scoped, props);
  }
  // A controller fills in the rules of an aggregated role.
  if (kind === 'ClusterRole' && body.aggregationRule) body = omit(body, 'rules');
  const spec = typeof body.spec === 'object' && !Array.isArray(body.spec) ? body.spec : undefined;
  const props: object = { ...common, spec, body: unlessEmpty(spec ? omit(body, 'spec') : body) };
  const builtIn = /^[^.]*$|\.k8s\.io$/.test(groupOf(apiVersion));
  const label = builtIn ? kind : groupKind({ apiVersion, kind });
  const task = KubernetesObject.of(`${label}/${scoped}`, { ...props, apiVersion, kind });
  return isTyped ? task : noteNulls(task, content);
}

/** Keys are shown, and a missing space, as in `{pin:1234}`, makes the value a part of its key. */
function checkKeys({ data, stringData }: Json): void {
  const keys = [data, stringData].flatMap((map) => (isRecord(map) ? Object.keys(map) : []));
  if (keys.every((key) => /^[\w.-]+$/.test(key))) return;
  throw invalid(
    'A key of this Secret has other characters than letters, digits, dashes, underscores and dots.',
    'Check that a colon and a space follow each key. It is not shown, since it may hold a value.',
  );
}
