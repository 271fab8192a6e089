// A repository for apt is the first stanza of a .sources file, with a keyring of its own.
import { TrueupError, type Context } from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';
import { tailOf } from '../../system/programs.js';
import { prepareRoot, runApt, settingsToOptions, throwIfLocked } from '../apt/run-apt.js';
import { readText } from '../texts.js';
import {
  isYes,
  keyOfSource,
  linesOf,
  parseStanzas,
  sourcesOfList,
  sourcesOfStanza,
  wordsOf,
  type Source,
} from '../apt/sources.js';
import { CREDENTIALS, readSources, SOURCES, withLogins, withSources } from '../apt/staging.js';
import type { Draft, FoundListing, Listing, RepositoryFormat, Rival, Update } from './format.js';
import { editSettings, joinLines } from './settings.js';
import { decodeEscapes, encodeCredentials, joinUrl, splitUrl } from './urls.js';

const UNCHECKED = ['Trusted', 'Allow-Insecure'];
/** apt-get update exits with 0 after these. */
const FAILURES =
  /^(E: |W: (Failed to fetch|Skipping acquire|GPG error|An error occurred|OpenPGP signature))/m;

const fileOf = (name: string): string => `${SOURCES}/${name}.sources`;
const credentialsPathOf = (name: string): string => `${CREDENTIALS}/trueup-${name}.conf`;

/** apt sends credentials to each URL that starts so. */
const machineLine = (address: string): string =>
  `machine ${address.replace(/[^/]*\$\(.*/, '').replace(/\/*$/, '/')}\n`;

function formatCredentials(url: string): string | null {
  const { address, credentials } = splitUrl(url);
  if (!credentials) return null;
  const [user, password] = [credentials.user, credentials.password].map(decodeEscapes);
  // The file has no escapes, and no quotes.
  if (/\s/.test(`${user}${password}`))
    throw invalid('apt cannot use credentials that hold a space.');
  return `${machineLine(address)}login ${user}\n${password && `password ${password}\n`}`;
}

async function parse(ctx: Context, name: string, text: string): Promise<FoundListing | undefined> {
  const fields = parseStanzas(text)[0]?.fields;
  if (!fields) return undefined;
  const url = wordsOf(fields.get('uris')).join(' ');
  const saved = (await readText(ctx, credentialsPathOf(name))) ?? '';
  const [, machine, user = '', password = ''] =
    /^(.*\n)login (.*)\n(?:password (.*))?/.exec(saved) ?? [];
  const signedBy = fields.get('signed-by') ?? '';
  return {
    url: machine === machineLine(url) ? joinUrl(url, encodeCredentials(user, password)) : url,
    suites: wordsOf(fields.get('suites')),
    components: wordsOf(fields.get('components')),
    architectures: wordsOf(fields.get('architectures')),
    enabled: isYes(fields.get('enabled') ?? 'yes'),
    keyPath: /^\/[^\s,]+$/.test(signedBy) ? signedBy : undefined,
    unchecked: UNCHECKED.find((setting) => isYes(fields.get(setting.toLowerCase()) ?? 'no')),
    hasCredentials: splitUrl(url).credentials !== undefined,
  };
}

/** One stanza that apt cannot read stops it from reading any. */
function checkStanza(fields: ReadonlyMap<string, string>): void {
  const [suites, components] = [wordsOf(fields.get('suites')), wordsOf(fields.get('components'))];
  const flat = suites.filter((suite) => suite.endsWith('/'));
  if (!fields.get('uris')) throw invalid('A repository needs a url.');
  if (suites.length === 0)
    throw invalid(
      'apt needs suites.',
      "Give one such as ['bookworm'], or ['./'] for a flat repository.",
    );
  if (components.length === 0 && flat.length < suites.length)
    throw invalid('apt needs components.', "Give some, such as ['main'].");
  if (components.length > 0 && flat.length > 0)
    throw invalid(`The suite ${flat[0]} is flat, so it has no components.`, 'Give components: [].');
}

function edit(name: string, text: string, declared: Listing, isSigned: boolean): Draft {
  const { url, enabled } = declared;
  const lines = linesOf(text);
  const [{ start = lines.length, end = lines.length, fields = undefined } = {}] =
    parseStanzas(text);
  const list = (words: string[] | undefined): string | null | undefined =>
    words && (words.join(' ') || null);
  const edits = {
    Types: fields?.get('types') ? undefined : 'deb',
    URIs: url && splitUrl(url).address,
    Suites: list(declared.suites),
    Components: list(declared.components),
    Architectures: list(declared.architectures),
    'Signed-By': declared.keyPath,
    Enabled: enabled === undefined ? undefined : enabled ? 'yes' : 'no',
    ...Object.fromEntries(isSigned ? UNCHECKED.map((setting) => [setting, null]) : []),
  };
  const stanza = editSettings(lines.slice(start, end), edits, ': ');
  const result = parseStanzas(joinLines(stanza))[0]?.fields ?? new Map<string, string>();
  checkStanza(result);
  return {
    name,
    text: joinLines([...lines.slice(0, start), ...stanza, ...lines.slice(end)]),
    enabled: isYes(result.get('enabled') ?? 'yes'),
    isSigned,
    credentials: url && formatCredentials(url),
  };
}

function without(name: string, text: string): string {
  if (parseStanzas(text).length <= 1) return '';
  throw new TrueupError('DELETE_REFUSED', `${fileOf(name)} also lists other sources.`, {
    hint: 'Move all but the first stanza to another file.',
  });
}

function findRivals({ name, text }: Draft, others: ReadonlyMap<string, string>): Rival[] {
  const [own = [], ...rest] = parseStanzas(text).map(sourcesOfStanza);
  const keyrings = new Map(own.map((source) => [keyOfSource(source), source.signedBy]));
  const sourcesOf = ([path, other]: [string, string]): [string, Source[]] => [
    path,
    path.endsWith('.list') ? sourcesOfList(other) : parseStanzas(other).flatMap(sourcesOfStanza),
  ];
  const all = new Map([...others].map(sourcesOf)).set(fileOf(name), rest.flat());
  return [...all].flatMap(([path, sources]) => {
    const same = sources.find(
      (one) => (keyrings.get(keyOfSource(one)) ?? one.signedBy) !== one.signedBy,
    );
    return same
      ? { path, why: `lists the same URL and suite ${same.suite} with another Signed-By` }
      : [];
  });
}

async function update(ctx: Context, drafts: readonly Draft[], alone: boolean): Promise<Update> {
  const [sources] = await Promise.all([
    alone ? new Map<string, string>() : readSources(ctx),
    prepareRoot(ctx),
  ]);
  for (const { name, text } of drafts) sources.set(fileOf(name), text);
  const written = drafts.flatMap(({ name, credentials }) =>
    credentials === undefined ? [] : [[credentialsPathOf(name), credentials ?? ''] as const],
  );
  // The lists of a source that is replaced stay, in case its successor fails.
  const settings = settingsToOptions('APT::Get::List-Cleanup=false');
  const result = await withLogins(ctx, written, (logins) =>
    withSources(
      ctx,
      (options) => runApt(ctx, ['apt-get', ...options, ...logins, ...settings, 'update']),
      sources,
    ),
  );
  throwIfLocked(result);
  return result.status === 0 && !FAILURES.test(result.stderr) ? {} : { complaint: tailOf(result) };
}

export const aptFormat: RepositoryFormat = {
  unused: [],
  fileOf,
  // apt goes by the ending. It trusts no key in this folder unless a source names it.
  keyPathsOf: (name) => [
    `/etc/apt/keyrings/trueup-${name}.asc`,
    `/etc/apt/keyrings/trueup-${name}.gpg`,
  ],
  credentialsPathOf,
  parse,
  edit,
  without,
  readAll: readSources,
  findRivals,
  update,
};
