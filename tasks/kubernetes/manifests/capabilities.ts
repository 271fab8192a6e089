import { TrueupError } from '../../../src/index.js';
import { ignoreStatus } from '../client/api-error.js';
import type { Kubernetes } from '../client/kubernetes.js';
import { listAt, textAt } from '../client/plain-data.js';

const TIMEOUT = 60_000;

/** Asks a cluster for its version and its APIs, as options for `chart`. */
export async function clusterCapabilities(
  connection: Kubernetes,
): Promise<{ kubeVersion: string; apiVersions: string[] }> {
  if (typeof connection?.request !== 'function') {
    throw new TrueupError('INVALID_OPTION', 'clusterCapabilities() takes a connection.', {
      hint: "Pass the stack's own Kubernetes.",
    });
  }
  const signal = AbortSignal.timeout(TIMEOUT);
  const read = (path: string): Promise<unknown> => connection.request({ path, signal });
  const [version, groups] = await Promise.all([read('/version'), read('/apis')]);
  const versions = listAt(groups, 'groups')
    .flatMap((group) => listAt(group, 'versions'))
    .flatMap((one) => textAt(one, 'groupVersion') ?? []);
  const kinds = await Promise.all(
    ['v1', ...versions].map(async (apiVersion) => {
      // As for Helm, an aggregated API that is down has its version, and no kinds.
      const path = `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}`;
      const resources = listAt(await ignoreStatus(read(path), 404, 503), 'resources');
      return [apiVersion, ...resources.map((one) => `${apiVersion}/${textAt(one, 'kind')}`)];
    }),
  );
  return {
    kubeVersion: textAt(version, 'gitVersion') ?? '',
    apiVersions: [...new Set(kinds.flat())],
  };
}
