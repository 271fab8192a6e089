// A repository for dnf is the section of its name in the .repo file of its name.
import type { Context } from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';
import { machineOf, realPathOf } from '../../system/host.js';
import { readTool, tailOf } from '../../system/programs.js';
import {
  cacheFolders,
  isCacheOf,
  readConfiguration,
  REPOSITORIES,
  type Configuration,
} from '../rpm/configuration.js';
import { formatIni, isOn, itemsOf, parseIni, splitAtSection, type Sections } from '../rpm/ini.js';
import { withDnf } from '../rpm/run-dnf.js';
import type { Draft, FoundListing, Listing, RepositoryFormat, Update } from './format.js';
import { armor, unarmor } from './keys.js';
import { editSettings, joinLines } from './settings.js';
import { decodeEscapes, encodeCredentials, joinUrl, splitUrl } from './urls.js';

const UNSIGNED = /signature is not available/;

const fileOf = (name: string): string => `${REPOSITORIES}/${name}.repo`;
const keyPathOf = (name: string): string => `/etc/pki/rpm-gpg/trueup-${name}.asc`;

async function parse(ctx: Context, name: string, text: string): Promise<FoundListing | undefined> {
  const settings = parseIni(text).get(name);
  if (!settings) return undefined;
  const user = settings.get('username');
  const address = itemsOf(settings.get('baseurl')).join(' ');
  const url = joinUrl(
    address,
    user ? encodeCredentials(user, settings.get('password')) : undefined,
  );
  const check = settings.has('pkg_gpgcheck') ? 'pkg_gpgcheck' : 'gpgcheck';
  const isChecked = isOn(
    settings.get(check) ?? (await readConfiguration(ctx)).main.get(check) ?? '0',
  );
  return {
    url: url || undefined,
    enabled: isOn(settings.get('enabled') ?? '1'),
    keyPath: /^file:\/*(\/[^\s,$]+)$/.exec(settings.get('gpgkey') ?? '')?.[1],
    unchecked: isChecked ? undefined : check,
    hasCredentials: splitUrl(url).credentials !== undefined,
  };
}

/** dnf logs URLs for every user to read, so credentials get settings of their own. */
function settingsOfUrl(url: string): Record<string, string | null> {
  const { address, credentials } = splitUrl(url);
  return {
    baseurl: address,
    // Either of these would be used in place of the URL.
    mirrorlist: null,
    metalink: null,
    username: credentials ? decodeEscapes(credentials.user) : null,
    password: credentials?.password ? decodeEscapes(credentials.password) : null,
  };
}

function edit(
  name: string,
  text: string,
  { url, enabled, keyPath }: Listing,
  isSigned: boolean,
): Draft {
  const [before, section, after] = splitAtSection(text, name);
  const isNew = section.length === 0;
  if (isNew && url === undefined) throw invalid('A repository needs a url.');
  const edits = {
    name: isNew ? name : undefined,
    ...(url !== undefined && settingsOfUrl(url)),
    enabled: enabled === undefined ? undefined : String(Number(enabled)),
    ...((isNew || isSigned) && { gpgcheck: '1', pkg_gpgcheck: null }),
    gpgkey: keyPath && `file://${keyPath}`,
  };
  const lines = editSettings(isNew ? [`[${name}]`] : section, edits, '=');
  const result = joinLines([...before, ...lines, ...after]);
  const isEnabled = isOn(parseIni(result).get(name)?.get('enabled') ?? '1');
  return { name, text: result, enabled: isEnabled, isSigned };
}

function without(name: string, text: string): string {
  const [before, section, after] = splitAtSection(text, name);
  const rest = joinLines([...before, ...after]);
  if (parseIni(rest).size === 0) return '';
  return section.length === 0 ? text : without(name, rest);
}

/** dnf checks a signature only when it downloads, and against every key that it has ever been given. */
async function forgetLists(
  ctx: Context,
  all: Configuration,
  drafts: readonly Draft[],
): Promise<void> {
  const find = async (folder: string): Promise<string[]> => {
    const real = await realPathOf(ctx, folder, { follow: true });
    return [...(await machineOf(ctx).list(real)).keys()]
      .filter((entry) => drafts.some(({ name }) => isCacheOf(name, entry)))
      .map((entry) => `${real}/${entry}`);
  };
  const paths = (await Promise.all(cacheFolders(ctx, all).map(find))).flat();
  if (paths.length > 0) await readTool(ctx, ['rm', '-rf', ...paths]);
}

async function update(ctx: Context, drafts: readonly Draft[], alone: boolean): Promise<Update> {
  const current = await readConfiguration(ctx);
  const staged = drafts.map(({ name, text }): [string, Sections] => [fileOf(name), parseIni(text)]);
  const configuration = { main: current.main, files: new Map([...current.files, ...staged]) };
  const enabled = drafts.filter((draft) => draft.enabled);
  const fetch = async (checked: readonly Draft[]): Promise<string | undefined> => {
    const options = [
      ...enabled.map(({ name }) => `--setopt=${name}.skip_if_unavailable=False`),
      ...checked.map(({ name }) => `--setopt=${name}.repo_gpgcheck=True`),
      ...(alone ? enabled.map(({ name }) => `--repo=${name}`) : []),
    ];
    await forgetLists(ctx, current, enabled);
    const makecache = ['--assumeyes', '--refresh', ...options, 'makecache'];
    const result = await withDnf(ctx, (dnf) => dnf(...makecache), configuration);
    if (result.status === 0) return undefined;
    await forgetLists(ctx, current, enabled);
    return tailOf(result);
  };
  const complaint = await fetch(enabled.filter(({ isSigned }) => isSigned));
  if (!alone || !UNSIGNED.test(complaint ?? '')) return { complaint };
  // Many repositories sign only their packages. A `repo_gpgcheck` in the file still applies.
  return { complaint: await fetch([]), isUnsigned: true };
}

export const dnfFormat: RepositoryFormat = {
  unused: ['suites', 'components', 'architectures'],
  fileOf,
  keyPathsOf: (name) => [keyPathOf(name), keyPathOf(name)],
  encodeKey: armor,
  decodeKey: unarmor,
  parse,
  edit,
  without,
  async readAll(ctx) {
    const { files } = await readConfiguration(ctx);
    return new Map([...files].map(([path, sections]) => [path, formatIni(sections)]));
  },
  findRivals: ({ name }, others) =>
    [...others]
      .filter(([path, text]) => path !== fileOf(name) && parseIni(text).has(name))
      .map(([path]) => ({ path, why: `also has a repository named ${name}` })),
  update,
};
