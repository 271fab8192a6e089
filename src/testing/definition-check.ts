// Mistakes in a type's fields that a run does not notice, or reports only as a change that never ends.
import type { Field, FieldTable } from '../core/field-types.js';
import { getKey, isNil, isObject, type Data } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { actualForm } from '../diff/leaves.js';
import { schemaOf } from '../model/task-type.js';
import type { Task, TaskClass } from '../model/task.js';
import { fits, isContainer, partsOf } from '../values/containers.js';
import { resolveFound } from '../values/resolve.js';
import { concrete, isReference } from '../values/untyped.js';

/** Watches what the hooks of a type return, and compares it with what the type declares. */
export class DefinitionCheck {
  readonly #table: FieldTable;
  /** The properties of a new instance that are not fields, and that no hook has changed so far. */
  readonly #plain: Map<string, unknown>;
  readonly #returned = new Set<string>();
  readonly #misfits = new Map<string, string>();
  #lastFound: unknown;

  constructor(Class: TaskClass) {
    this.#table = schemaOf(Class).table;
    this.#plain = new Map(plainProperties(this.#table));
  }

  /** Hooks to set on a task in place of `own`, which they call. */
  hooks(own: Pick<Task, 'find' | 'apply'>): Pick<Task, 'find' | 'apply'> {
    const found = (task: Task, answer: unknown): void => {
      this.#lastFound = answer;
      for (const one of objectsIn(answer))
        for (const key of Object.keys(one)) this.#returned.add(key);
      this.#noteState(task);
    };
    const applied = (task: Task, answer: unknown): void => {
      this.#check('apply', answer, this.#table.fields.filter(isAssigned));
      this.#noteState(task);
    };
    return {
      async find(this: Task, ctx) {
        const answer = await own.find.call(this, ctx);
        found(this, answer);
        return answer;
      },
      async apply(this: Task, ctx, changes) {
        const answer = await own.apply.call(this, ctx, changes);
        applied(this, answer);
        return answer;
      },
    };
  }

  /** Call it when the object is as declared. After drift, it may rightly hold what its type refuses. */
  checkLastFound(): void {
    this.#check('find', this.#lastFound, this.#table.fields);
  }

  /** A sentence for each mistake. `excused` names properties that are not fields on purpose. */
  failures(excused: readonly string[]): string[] {
    // One with a value is a constant of the class, unless `find` reads it from the system.
    const own = [...this.#plain].flatMap(([name, value]) =>
      value === undefined || this.#returned.has(name) ? name : [],
    );
    const nested = this.#table.fields.flatMap((field) => unmarkedIn(field, field.name, []));
    const unmarked = [...own, ...nested].filter((path) => !excused.includes(path));
    return [
      ...unmarked.map(
        (path) =>
          `${path} has no @field, so it cannot be declared and is never compared. Add @field. If it is no field, make it #private, mark it declare, or list it in the uncovered option.`,
      ),
      ...this.#misfits.values(),
    ];
  }

  /** A property that a hook sets is the task's working state. */
  #noteState(task: Task): void {
    for (const [name, initial] of this.#plain) {
      const value = getKey(task, name);
      if (value !== initial && !(isObject(value) && isObject(initial))) this.#plain.delete(name);
    }
  }

  #check(hook: string, answer: unknown, fields: FieldTable['fields']): void {
    for (const one of objectsIn(answer)) {
      const { values } = resolveFound(this.#table, one);
      for (const field of fields) {
        for (const [path, type, value] of misfitsIn(field, values[field.name], field.name)) {
          const sentence = `${path} is declared as t.${type}, which does not fit the ${kindOfValue(value)} that ${hook} returned. Convert the value, or declare another type.`;
          if (!this.#misfits.has(path)) this.#misfits.set(path, sentence);
        }
      }
    }
  }
}

const isAssigned = ({ id, output }: Field): boolean => id === true || output === true;

const objectsIn = (answer: unknown): Data[] => [answer].flat().filter(isObject);

const plainProperties = (table: FieldTable): [string, unknown][] =>
  Object.entries(table.defaults()).filter(
    ([name, value]) => name !== 'name' && !table.byName.has(name) && typeof value !== 'function',
  );

/** The members of the classes in `t.object` that are not fields. */
function unmarkedIn({ type }: Field, path: string, outer: readonly FieldTable[]): string[] {
  if ('of' in type) return unmarkedIn(type.of, `${path}[*]`, outer);
  if (type.kind !== 'object' || outer.includes(type.table())) return [];
  const table = type.table();
  return [
    ...plainProperties(table).flatMap(([name, value]) =>
      value === undefined ? joinPath(path, name) : [],
    ),
    ...table.fields.flatMap((one) => unmarkedIn(one, joinPath(path, one.name), [...outer, table])),
  ];
}

type Misfit = readonly [path: string, type: string, value: unknown];

/** Paths have no keys of maps, which may be secret. */
function misfitsIn(field: Field, value: unknown, path: string): Misfit[] {
  if (isNil(value) || ['any', 'partialJson'].includes(field.type.kind)) return [];
  const type = concrete(field.type, value);
  const misfit: Misfit[] = [[path, type.name, value]];
  if (type.kind === 'ref')
    return ['string', 'number'].includes(typeof value) || isReference(value) ? [] : misfit;
  if (!isContainer(type)) return actualForm(type, value) === undefined ? misfit : [];
  if (!fits(type, value)) return misfit;
  const isNamed = type.kind === 'object';
  return partsOf(type, value).flatMap((part) =>
    misfitsIn(part.field, part.value, isNamed ? joinPath(path, part.key) : `${path}[*]`),
  );
}

/** The value itself is not shown, since it may be a secret. */
function kindOfValue(value: unknown): string {
  if (Array.isArray(value)) return 'array';
  const Class = isObject(value) ? (value.constructor as { name: string } | undefined) : undefined;
  return Class && Class.name !== 'Object' ? Class.name : typeof value;
}
