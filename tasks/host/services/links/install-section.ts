// The links that an [Install] section asks for, by the rules of systemd.unit(5). systemctl has no
// way to ask that of a file that is yet to be written.
import { instanceOf, isTemplate, withInstance } from '../unit-names.js';

const FOLDERS = { WantedBy: 'wants', RequiredBy: 'requires', UpheldBy: 'upholds' } as const;

type Key = keyof typeof FOLDERS | 'Alias' | 'Also' | 'DefaultInstance';
export type InstallSection = Record<Key, string[]>;

/** `texts` are a unit file and its drop-ins, in order. */
export function parseInstall(texts: readonly string[]): InstallSection {
  const section: InstallSection = {
    WantedBy: [],
    RequiredBy: [],
    UpheldBy: [],
    Alias: [],
    Also: [],
    DefaultInstance: [],
  };
  for (const text of texts) {
    const lines = text
      .replace(/^\ufeff/, '')
      .replace(/\r\n?/g, '\n')
      .replace(/^[ \t]*[#;].*\n?/gm, '')
      .replace(/(?<!\\)((?:\\\\)*)\\(\n|$)/g, '$1 ')
      .split('\n');
    let isInstall = false;
    for (const line of lines.map((one) => one.trim())) {
      if (line.startsWith('[')) isInstall = line === '[Install]';
      const [, name = '', value = ''] = /^(\w+)\s*=(.*)/.exec(line) ?? [];
      if (!isInstall || !Object.hasOwn(section, name)) continue;
      const key = name as Key;
      const words = value.replace(/["']/g, '').split(/\s+/).filter(Boolean);
      // An empty value resets each list but that of Also.
      const resets = key === 'DefaultInstance' || (words.length === 0 && key !== 'Also');
      section[key] = [...(resets ? [] : section[key]), ...words];
    }
  }
  return section;
}

export interface InstallRules {
  /** The name that is linked: the unit's, or that of a template's default instance. */
  readonly linkedName: string;
  /** Below /etc/systemd/system. */
  readonly paths: readonly string[];
  readonly also: readonly string[];
  /** False if a specifier stands for a fact of the host, so that there are more links than `paths`. */
  readonly isComplete: boolean;
  /** Why `systemctl enable` would fail. */
  readonly problem: string | undefined;
}

const isUnitName = (name: string): boolean => /^[\w:.\\-]+(@[\w:.@\\-]*)?\.[a-z]+$/.test(name);
const suffixOf = (name: string): string => name.slice(name.lastIndexOf('.'));

/** The specifiers that follow from a unit's name. */
function expand(word: string, unit: string): string {
  const stem = unit.slice(0, unit.lastIndexOf('.'));
  const prefix = stem.replace(/@.*/, '');
  const values: Record<string, string | undefined> = {
    n: unit,
    N: stem,
    p: prefix,
    i: instanceOf(unit) ?? '',
    j: prefix.replace(/.*-/, ''),
  };
  return word.replace(/%(.)/g, (whole, letter: string) => values[letter] ?? whole);
}

export function rulesOf(unit: string, section: InstallSection): InstallRules {
  const linkedName = withInstance(unit, expand(section.DefaultInstance[0] ?? '', unit));
  const problems: string[] = [];
  let isComplete = !linkedName.includes('%');
  const valuesOf = (key: Key, whyNot: (name: string) => string | false = () => false): string[] =>
    section[key].flatMap((word) => {
      const name = expand(word, linkedName);
      if (`${name}${linkedName}`.includes('%') || name.includes('/'))
        return ((isComplete = false), []);
      const why = isUnitName(name) ? whyNot(name) : 'is not the name of a unit';
      if (why) problems.push(`a value of ${key} ${why}`);
      return why ? [] : name;
    });
  const needsInstance = (name: string): string | false =>
    isTemplate(linkedName) && !name.includes('@') && 'needs an instance, and it is a template';
  const wants = (Object.keys(FOLDERS) as (keyof typeof FOLDERS)[]).flatMap((key) =>
    valuesOf(key, needsInstance).map((name) => `${name}.${FOLDERS[key]}/${linkedName}`),
  );
  const isOfOtherKind = (name: string): string | false =>
    (suffixOf(name) !== suffixOf(unit) || name.includes('@') !== unit.includes('@')) &&
    'names another kind of unit';
  const aliases = (
    /\.(mount|automount|swap|slice)$/.test(unit) ? [] : valuesOf('Alias', isOfOtherKind)
  )
    .map((name) => withInstance(name, instanceOf(unit) ?? ''))
    .filter((name) => name !== unit);
  const also = valuesOf('Also');
  return { linkedName, paths: [...wants, ...aliases], also, isComplete, problem: problems[0] };
}
