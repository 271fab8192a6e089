import { TrueupError } from '../../../src/index.js';

/**
 * The official client. Loading all of it takes longer than planning 500 objects, because it brings
 * a class for every type of the API, so its parts are loaded alone where they will do.
 */
export const client = {
  whole: () => installed(import('@kubernetes/client-node')),
  entries: () => installed(import('@kubernetes/client-node/dist/config_types.js')),
  plugins: () => installed(import('@kubernetes/client-node/dist/exec_auth.js')),
};

async function installed<T>(loading: Promise<T>): Promise<T> {
  try {
    return await loading;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new TrueupError('MISSING_PACKAGE', 'Kubernetes tasks need @kubernetes/client-node.', {
      hint: 'Run npm install @kubernetes/client-node@1.4',
      cause,
    });
  }
}
