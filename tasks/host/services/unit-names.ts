import { invalid } from '../system/errors.js';

export const UNIT_DIR = '/etc/systemd/system';
export const RUNTIME_DIR = '/run/systemd/system';
export const VENDOR_DIRS = [
  '/usr/local/lib/systemd/system',
  '/lib/systemd/system',
  '/usr/lib/systemd/system',
];

/** Where people and packages put unit files, in systemd's order of precedence. */
export const SEARCH_DIRS = [UNIT_DIR, RUNTIME_DIR, ...VENDOR_DIRS];

const SUFFIX = /\.(service|socket|timer|path|mount|automount|swap|target|slice)$/;

const NAME = /^\w[\w:.@\\-]*$/;

export const isUnitId = (name: string): boolean => NAME.test(name) && SUFFIX.test(name);

/** The full name of a unit. One without a suffix is a service. */
export function unitId(name: string): string {
  if (NAME.test(name)) return SUFFIX.test(name) ? name : `${name}.service`;
  throw invalid(`${JSON.stringify(name)} is not the name of a unit.`);
}

/** `app@.service` for `app@a.service`. Any other name stays as it is. */
export const templateOf = (unit: string): string => unit.replace(/@.*\./, '@.');

export const isTemplate = (unit: string): boolean => /^[^@]*@\.[a-z]+$/.test(unit);

/** `a` for `app@a.service`, empty for a template, and undefined for any other unit. */
export const instanceOf = (unit: string): string | undefined => /@(.*)\./.exec(unit)?.[1];

export const withInstance = (template: string, instance: string): string =>
  template.replace('@.', () => `@${instance}.`);

/** The names under which a unit's files may lie: its own, and then its template's. */
export const fileNamesOf = (unit: string): string[] => [...new Set([unit, templateOf(unit)])];
