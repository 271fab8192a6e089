import { invalid } from '../../system/errors.js';
import { readTool } from '../../system/programs.js';
import type { PackageManager } from '../manager.js';
import { withPackageFiles } from '../package-files.js';
import {
  canonicalName,
  DATABASE,
  findInstalled,
  findLeftovers,
  findUnfinished,
  hasJournal,
} from './database.js';
import { filesOf, removedFiles } from './files.js';
import { isAutomatic, markManual } from './marks.js';
import { reachOfPurge } from './purge.js';
import {
  effectsOfInstalling,
  effectsOfRemoving,
  filesOfInstalling,
  isListed,
} from './simulation.js';
import { download, install, remove, updateLists } from './writes.js';

/** apt and dpkg, as on Debian and Ubuntu. */
export const apt: PackageManager = {
  name: 'apt',
  database: DATABASE,

  checkName(name) {
    // To apt, a final dash means "remove".
    if (/^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?$/.test(name)) return;
    throw invalid(
      `${JSON.stringify(name)} is not the name of a package.`,
      'Give one name, such as nginx, and put any version in the version field.',
    );
  },

  checkVersion(name, version) {
    // apt would take a pattern, or an epoch of 0, but dpkg would never report it.
    if (/^(?!0:)\d[A-Za-z\d.+~:-]*(?<!-)$/.test(version)) return;
    throw invalid(
      `${JSON.stringify(version)} is not a version as dpkg reports it.`,
      `Copy one from apt-cache policy ${name}, or leave it out to accept any.`,
    );
  },

  async readPackageFile(ctx, source) {
    if (!source.endsWith('.deb'))
      throw invalid(`${source} is not a .deb file.`, 'apt installs only files whose names end so.');
    const text = await withPackageFiles(ctx, [{ source }], (pathOf) =>
      readTool(ctx, ['dpkg-deb', '--show', '--showformat=${Package} ${Version}', pathOf(source)]),
    );
    const [name = '', version = ''] = text.split(' ');
    return { name, version };
  },

  findInterrupted: (ctx) =>
    ctx.share('host interrupted packages', async () => {
      const [unfinished, journal] = await Promise.all([findUnfinished(ctx), hasJournal(ctx)]);
      const names = unfinished.map(({ provider }) => provider);
      return journal || names.length > 0 ? names : undefined;
    }),

  releaseCommand: (name) => `apt-mark unhold ${name}`,
  canonicalName,
  findInstalled,
  findLeftovers,
  filesOf,
  removedFiles,
  reachOfPurge,
  isListed,
  isAutomatic,
  markManual,
  effectsOfInstalling,
  filesOfInstalling,
  effectsOfRemoving,
  updateLists,
  download,
  install,
  remove,
};
