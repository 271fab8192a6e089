import type { Context } from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';
import { runTool, tailOf } from '../../system/programs.js';
import type { PackageManager } from '../manager.js';
import { withPackageFiles } from '../package-files.js';
import { canonicalName, effectsOfRemoving, findInstalled, VERSION_FORMAT } from './database.js';
import { checkName, checkVersion, meetsVersion } from './names.js';
import { filesOf, removedFiles } from './packaged-files.js';
import { DATABASE, withTempRoot } from './root.js';
import {
  download,
  effectsOfInstalling,
  filesOfInstalling,
  install,
  remove,
  updateLists,
} from './transactions.js';

async function readPackageFile(
  ctx: Context,
  source: string,
): Promise<{ name: string; version: string }> {
  const format = `--queryformat=%{NAME}.%|SOURCERPM?{%{ARCH}}:{src}| ${VERSION_FORMAT}`;
  // Without it, rpm reads a text file as a list of other files.
  const query = ['--query', '--package', '--nomanifest', format];
  const result = await withPackageFiles(ctx, [{ source }], (pathOf) =>
    withTempRoot(ctx, [], ({ path, env }) =>
      runTool(ctx, ['rpm', `--dbpath=${path}`, ...query, pathOf(source)], { env }),
    ),
  );
  const [name = '', version = ''] = result.stdout.split(' ');
  if (result.status === 0 && source.endsWith('.rpm') && !name.endsWith('.src'))
    return { name: await canonicalName(ctx, name), version };
  throw invalid(
    `${source} is not a binary .rpm file.${result.status === 0 ? '' : tailOf(result)}`,
    'This host installs packages with dnf.',
  );
}

/** The packages of Fedora, RHEL and their relatives. */
export const dnf: PackageManager = {
  name: 'dnf',
  database: DATABASE,
  hasSeveralVersions: true,
  checkName,
  checkVersion,
  meetsVersion,
  canonicalName,
  findInstalled,
  filesOf,
  removedFiles,
  readPackageFile,
  // Only a simulation can tell, since dnf also installs by what a package provides.
  isListed: () => Promise.resolve(true),
  effectsOfInstalling,
  filesOfInstalling,
  effectsOfRemoving,
  releaseCommand: (name) => `dnf versionlock delete ${name}`,
  updateLists,
  download,
  install,
  remove,
};
