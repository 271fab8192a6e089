import {
  isHost,
  isMarked,
  NAMES,
  typeOf,
  type Edit,
  type Props,
  type Selection,
  type Settings,
  type Type,
} from './story.js';

export const FIELDS = ['value', 'note', 'password'] as const;
export type FieldName = (typeof FIELDS)[number];

/** Where a field's value comes from. Without a task, from the stack B. */
export interface Origin {
  readonly task?: Declared;
  readonly field: 'value' | 'note' | 'token';
}

/** A task as one run has it. */
export interface Declared extends Omit<Props, 'after'> {
  /** Its name in the story, and its object's label. A rename changes only the key. */
  readonly name: string;
  readonly type: Type;
  readonly key: string;
  readonly takes: Partial<Record<FieldName, Origin>>;
  readonly after?: Declared;
  /** For a row: what its connection waits for. */
  readonly host?: Declared;
}

export const holdsGenerated = ({ note }: Props | Declared) =>
  note === 'generated' || note === 'random';

export const derive = (value: string | undefined) => (value === 'v2' ? 'bad' : value);

export const takesOnce = ({ takes }: Declared) =>
  Object.values(takes).some(({ field }) => field === 'token');

export function hasSecretNote(task: Declared): boolean {
  const origin = task.takes.note;
  if (!origin) return holdsGenerated(task);
  return !origin.task || origin.field === 'token' || hasSecretNote(origin.task);
}

export const taskNameOf = ({ name, renamed }: Pick<Declared, 'name' | 'renamed'>) =>
  renamed ? `${name}-new` : name;

/** The story's name for the task with this key. */
export const nameIn = (key: string) => /\/([a-z]+\d)/.exec(key)![1];

export const scopesOf = ({ scope, split, seenBy }: Declared): string[] =>
  [scope, split, seenBy].filter((path) => path !== undefined);

const liesIn = (task: Declared, scope?: string) =>
  scopesOf(task).some((path) => `${path}/`.startsWith(`${scope}/`));

/** These tasks and all that they need. An absent host needs its rows, which go first. */
export function neededFor(wanted: readonly Declared[], all: readonly Declared[]): Declared[] {
  const needed = new Set(wanted);
  for (const task of needed) {
    const sources = Object.values(task.takes).map((origin) => origin.task);
    const rows = task.absent ? all.filter(({ host }) => host === task) : [];
    for (const other of [...sources, task.after, task.host, ...rows]) if (other) needed.add(other);
  }
  return [...needed];
}

/** Leaves out a `scope` or `target` that matches nothing, which would be an error. */
export function select(tasks: readonly Declared[], { prune, destroy, scope, target }: Selection) {
  const inScope = destroy ? [] : tasks.filter((task) => liesIn(task, scope));
  const named = destroy ? undefined : tasks.find(({ name }) => name === target);
  const wanted = named ? [...inScope, named] : inScope;
  return {
    options: { prune, destroy, target: named?.key, ...(inScope.length > 0 && { scope }) },
    included: wanted.length > 0 ? neededFor(wanted, tasks) : tasks,
    isPartial: wanted.length > 0,
  };
}

const patched = <T>(old: T | undefined, patch: object) =>
  Object.fromEntries(Object.entries({ ...old, ...patch }).filter(([, one]) => one !== null)) as T;

/** The source code of the stack A, as it is edited. */
export class Source {
  readonly props = new Map<string, Props>();
  settings: Settings = {};

  edit(edit: Edit): void {
    if (edit.type === 'configure') this.settings = patched(this.settings, edit.props);
    else if (edit.type === 'drop') this.props.delete(edit.name);
    else this.props.set(edit.name, patched(this.props.get(edit.name), edit.props));
  }

  /** The tasks, dependencies first, less what would make the stack invalid in itself. */
  resolve(): Declared[] {
    const done: Declared[] = [];
    for (const name of NAMES) {
      const props = this.props.get(name);
      const host = done.find((one) => isHost(one.name));
      if (typeOf(name) !== 'row') {
        if (props) done.push(declare(name, props, done));
      } else if (props && host) done.push(declare(name, props, done, host));
    }
    return done;
  }
}

function declare(name: string, props: Props, done: readonly Declared[], host?: Declared): Declared {
  const type = typeOf(name);
  const absent = props.absent || host?.absent;
  const canLookUp = !absent && (type === 'entry' || type === 'row');
  const lookup = (canLookUp && props.lookup) || undefined;
  const usable = (other?: string) => done.find((one) => one.name === other && !one.absent);
  const fields: Partial<Record<FieldName, string>> = {};
  const takes: Declared['takes'] = {};
  for (const field of absent || lookup ? [] : FIELDS) {
    const [from, part] = (props[field]?.split('.') ?? []) as [string?, Origin['field']?];
    const task = usable(from);
    if (part && from !== 'B' && (!task || (part === 'note' && !task.note))) continue;
    if (part) takes[field] = { task, field: part };
    fields[field] = props[field];
  }
  const renamed = props.renamed && (isMarked(name) ? 'told' : props.renamed);
  return {
    name,
    type,
    key: `sim.${type}/${taskNameOf({ name, renamed })}${host ? '@db' : ''}`,
    renamed,
    absent,
    lookup,
    takes,
    host,
    scope: props.scope,
    inherits: props.inherits,
    ...(!absent && { after: usable(props.after) }),
    ...(lookup && holdsGenerated(props) && { note: props.note }),
    ...(!lookup && {
      ...fields,
      value: fields.value ?? 'v1',
      derived: props.derived && !!takes.value,
      zone: props.zone ?? 'z1',
      createFirst: props.createFirst && isMarked(name),
      protect: absent && props.protect ? undefined : props.protect,
      split: props.split === props.scope ? undefined : props.split,
      seenBy: canLookUp ? props.seenBy : undefined,
    }),
  };
}
