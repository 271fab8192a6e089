// Fields that a manifest leaves empty, or gives a dummy value, for the cluster to fill in.
import { CRD } from '../../client/discovery.js';
import { isRecord, mapRecord, valueAt, type Json, type Path } from '../../client/plain-data.js';
import type { ManagedFields } from './managed-fields.js';
import { isEmpty } from './normalization.js';
import { fieldsOf, pairsOf, type Pair } from './pairs.js';

/** By kind. A controller fills these in, and so becomes their manager. */
const FILLED_BY_CONTROLLER: Readonly<Record<string, RegExp>> = {
  PersistentVolumeClaim: /^spec\.volumeName$/,
  PersistentVolume: /^spec\.claimRef\.\w+$/,
  Secret: /^data\.(tls\.crt|tls\.key|ca\.crt|token|namespace)$/,
  ServiceAccount: /^imagePullSecrets$/,
  Endpoints: /^subsets$/,
};

/** By kind. The server fills these in, and whoever left them empty stays their manager. */
const FILLED_BY_SERVER: Readonly<Record<string, RegExp>> = {
  Service: /^spec\.(clusterIPs?|ipFamilies|ipFamilyPolicy|healthCheckNodePort|ports\.nodePort)$/,
  Pod: /^spec\.(nodeName|priorityClassName|serviceAccount(Name)?)$/,
};

const decode = (value: unknown): string =>
  typeof value === 'string' ? Buffer.from(value, 'base64').toString() : '';

const isBlank = (bundle: unknown): boolean =>
  typeof bundle === 'string' && /^(\s|\\n)*$/.test(decode(bundle));

const CONVERSION_BUNDLE = ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'];

/** A definition whose bundle is blank, such as `Cg==`, is never Established. One without a bundle is. */
export const withoutBlankBundle = (kind: string, object: Json): Json =>
  kind === CRD && isBlank(valueAt(object, ...CONVERSION_BUNDLE))
    ? (replaceAt(object, CONVERSION_BUNDLE, undefined) as Json)
    : object;

/** A blank bundle stands for any. Other text that is no certificate stands for a real one. */
function isDummyBundle(declared: unknown, live: unknown): boolean {
  const isPem = (value: unknown): boolean => decode(value).includes('-----BEGIN');
  return isBlank(declared) || (typeof declared === 'string' && !isPem(declared) && isPem(live));
}

/** Who has filled in a key of the pair, if its declared value is a placeholder. */
function fillerOf(kind: string, pair: Pair, key: string): 'controller' | 'server' | undefined {
  const [declared, live] = [valueAt(pair.declared, key), valueAt(pair.live, key)];
  if (isEmpty(live) || live === declared) return undefined;
  if (key === 'caBundle') return isDummyBundle(declared, live) ? 'controller' : undefined;
  if (declared === undefined || !isEmpty(declared)) return undefined;
  const name = pair.name ? `${pair.name}.${key}` : key;
  if (FILLED_BY_CONTROLLER[kind]?.test(name)) return 'controller';
  // Somebody has asked for these values: the server does not choose them.
  const isChosen = key.startsWith('serviceAccount') ? live !== 'default' : String(live) === 'None';
  return FILLED_BY_SERVER[kind]?.test(name) && !isChosen ? 'server' : undefined;
}

/** The object to send so that its placeholders stay as they were filled in, and their paths. */
export function keepFilledIn(
  kind: string,
  declared: Json,
  live: Json,
  { own, others, all }: ManagedFields,
): { object: Json; paths: Path[] } {
  let object = declared;
  const paths: Path[] = [];
  for (const pair of pairsOf(declared, live, all)) {
    for (const key of Object.keys(pair.declared)) {
      const filler = fillerOf(kind, pair, key);
      if (!filler) continue;
      const onlyOurs = fieldsOf(own, pair, key) !== undefined && !fieldsOf(others, pair, key);
      // This stack has declared a real value before, and now takes it back.
      if (onlyOurs && filler === 'controller') continue;
      // Leaving it out keeps it, unless nobody else holds it or it is inside an atomic value.
      const value = onlyOurs || !pair.keys ? pair.live[key] : undefined;
      object = replaceAt(object, [...pair.path, key], value) as Json;
      paths.push([...pair.path, key]);
    }
  }
  const sent = withoutBlankBundle(kind, object);
  if (sent !== object && !valueAt(live, ...CONVERSION_BUNDLE)) paths.push(CONVERSION_BUNDLE);
  return { object: sent, paths };
}

function replaceAt(value: unknown, [step, ...rest]: Path, replacement: unknown): unknown {
  if (step === undefined) return replacement;
  const visit = (part: unknown, key: string | number): unknown =>
    key === step ? replaceAt(part, rest, replacement) : part;
  if (Array.isArray(value)) return value.map(visit);
  return isRecord(value) ? mapRecord(value, visit) : value;
}
