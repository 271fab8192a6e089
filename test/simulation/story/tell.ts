import type { Event, Fault, ForeignWrite } from './story.js';

/** As in `prune, target file1, no link`. */
const list = (members: object): string =>
  Object.entries(members)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) =>
      value === true ? key : value === null ? `no ${key}` : `${key} ${value}`,
    )
    .join(', ');

const bracket = (text: string) => text && ` (${text})`;

const tellWrite = ({ op, name, ...values }: ForeignWrite) =>
  `${op} ${name}${bracket(list(values))}`;

const tellFault = ({ type, at, write }: Fault) =>
  `; ${type} at chance ${at}${write ? `: ${tellWrite(write)}` : ''}`;

/** One line, as in `A: declare file1 (protect, zone z2)`. */
export function tellEvent(event: Event): string {
  if (event.type === 'foreign') return `A foreigner ${tellWrite(event.write)}`;
  const { who, type, name, props, faults = [], ...options } = event as any;
  const details = bracket(list({ ...props, ...options }));
  return `${who}: ${type}${name ? ` ${name}` : ''}${details}${faults.map(tellFault).join('')}`;
}
