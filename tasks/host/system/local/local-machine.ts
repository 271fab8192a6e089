import { hostname } from 'node:os';
import { localAddress, resource } from '../../../../src/index.js';
import type { Machine } from '../machine.js';
import { HostFeed } from './feed.js';
import { list, quickStat, readFile, realPathOf } from './reads.js';

let loaded: Promise<typeof import('./writes.js')> | undefined;
const writes = (): NonNullable<typeof loaded> => (loaded ??= import('./writes.js'));

/** The machine that trueup runs on. */
export const localMachine: Machine = {
  describe: async () => ({
    hostname: hostname(),
    platform: process.platform,
    isRoot: process.geteuid?.() === 0,
    // Reading it sets it for a moment, so it is read only on demand.
    get umask() {
      return process.umask();
    },
  }),
  addressOf: localAddress,
  realPath: async (path) => realPathOf(path),
  stat: async (path, detail) => quickStat(path, detail),
  quickStat,
  list,
  contentsOf: (path) => resource.file(path),
  readFile,
  writeFile: async (...args) => (await writes()).writeFile(...args),
  writeLink: async (...args) => (await writes()).writeLink(...args),
  makeDirectory: async (...args) => (await writes()).makeDirectory(...args),
  setAttributes: async (...args) => (await writes()).setAttributes(...args),
  removeFile: async (...args) => (await writes()).removeFile(...args),
  removeDrafts: async (...args) => (await writes()).removeDrafts(...args),
  removeDirectory: async (...args) => (await writes()).removeDirectory(...args),
  withTempFile: async (...args) => (await writes()).withTempFile(...args),
  run: async (...args) => (await writes()).run(...args),
  watch: (root, notice, onClose) => new HostFeed(root, notice, onClose),
  close: async () => (await loaded)?.awaitStoppedPrograms(),
};
