import { setKey, type Data } from '../../core/objects.js';
import { isLookup } from '../../model/declare.js';
import type { Declaration, Source } from '../../model/scopes/declaration.js';
import { isScope, PLACE, type Place } from '../../model/scopes/place.js';
import { listOf, mayWrite, type Dependencies, type AddOptions } from '../../model/task-options.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import { UNTYPED } from '../format/fields.js';
import { findScope } from '../format/scopes.js';
import { TASK_OPTIONS } from '../format/task-options.js';
import { duration, escapeText, withoutEmpty } from './written-data.js';
import type { ValueWriter } from './write-value.js';

interface Sections {
  readonly tasks: Data[];
  readonly outputs: Data;
}

const nameOf = ({ path }: Place): string => path.slice(path.lastIndexOf('/') + 1);
const optionsOf = (place: Place): AddOptions => place.options ?? {};

/** The name of the connection that a scope gives its tasks. */
function connectionOf(place: Place | undefined): string | undefined {
  if (!place) return undefined;
  const { connection } = optionsOf(place);
  if (connection === undefined) return connectionOf(place.parent);
  return typeof connection === 'string' ? connection : connection.name;
}

/** The tasks and scopes of an `after` or `refreshOn`, as they are named from the scope `from`. */
export function writeDependencies(
  writer: ValueWriter,
  given: Dependencies | undefined,
  path: string,
  from: Place,
): unknown[] {
  return listOf(given).map((one) => {
    if (!isScope(one)) return writer.keyText(one, path);
    const place = one[PLACE];
    const paths = [nameOf(place), place.path, `/${place.path}`];
    const $scope = paths.find((text) => findScope(from, text) === place);
    return $scope === undefined
      ? writer.refuse(
          `${path} names a whole stack, or a scope of another`,
          'Name one of its scopes.',
        )
      : { $scope };
  });
}

/** Writes each declaration in its own scope, as it was given, so that reading merges them again. */
export class ScopeWriter {
  readonly #sections = new Map<Place, Sections>();
  readonly #entries: [entry: Data, sections: Sections][] = [];

  constructor(private readonly writer: ValueWriter) {}

  write(): Sections {
    const { writer } = this;
    const root = writer.stack[PLACE];
    for (const declaration of writer.stack.declarations) {
      for (const source of declaration.sources)
        this.#sectionsOf(source.place).tasks.push(this.#task(declaration, source));
    }
    // An empty scope can still be waited for, and selected.
    const places = [root];
    for (const place of places) for (const child of place.children.values()) places.push(child);
    for (const place of places) this.#sectionsOf(place);
    for (const { name, value } of writer.stack.outputs) {
      const [place, own] = homeOfOutput(root, name);
      this.#enter(place);
      setKey(this.#sectionsOf(place).outputs, own, writer.write(value, UNTYPED, name));
    }
    for (const [entry, { outputs }] of this.#entries)
      Object.assign(entry, withoutEmpty({ outputs }));
    return this.#sectionsOf(root);
  }

  #enter(place: Place, current?: Declaration): void {
    this.writer.current = current;
    this.writer.scopeConnection = connectionOf(place);
  }

  /** A scope's entry stands where its first task would. */
  #sectionsOf(place: Place): Sections {
    let sections = this.#sections.get(place);
    if (sections) return sections;
    this.#sections.set(place, (sections = { tasks: [], outputs: {} }));
    if (!place.parent) return sections;
    const siblings = this.#sectionsOf(place.parent).tasks;
    this.#enter(place);
    const what = `The scope ${place.path}`;
    const options = this.#options(what, optionsOf(place), connectionOf(place), place.parent);
    const entry = { scope: nameOf(place), ...withoutEmpty({ options }), tasks: sections.tasks };
    siblings.push(entry);
    this.#entries.push([entry, sections]);
    return sections;
  }

  #task(declaration: Declaration, { place, task, given, options: applied }: Source): Data {
    const { type, connection, sources } = declaration;
    this.#enter(place, { ...declaration, task });
    const options = this.#options('It', given, connection, place);
    // Here a value that is given means more than the same one as a default.
    const keepsDefaults =
      isLookup(task) || sources.length > 1 || !mayWrite(applied.lifecycle ?? 'Sync');
    const fields = this.writer.fields(schemaOf(classOf(task)).table, task, keepsDefaults);
    return {
      [isLookup(task) ? 'lookup' : 'type']: type,
      name: escapeText(task.name),
      ...withoutEmpty({ fields, options }),
    };
  }

  /** The options of a task or a scope that lies in `outer`. */
  #options(what: string, given: AddOptions, connection: string | undefined, outer: Place): Data {
    const { writer } = this;
    const inherited = connectionOf(outer);
    if (connection === undefined && inherited !== undefined) {
      const problem = `${what} is on the connection without a name, in a scope that is on ${inherited}`;
      writer.refuse(problem, 'Move it out of that scope.');
    }
    const values: Data = {
      ...given,
      connection: connection === inherited ? undefined : connection,
      timeout: duration(given.timeout),
    };
    const options: Data = {};
    for (const [name, field] of Object.entries(TASK_OPTIONS)) {
      options[name] =
        field === 'tasks'
          ? writeDependencies(writer, values[name] as Dependencies | undefined, name, outer)
          : writer.write(values[name], UNTYPED, name);
    }
    return withoutEmpty(options);
  }
}

/** The innermost scope that could have given an output its name, and its name there. */
function homeOfOutput(place: Place, name: string): [Place, string] {
  for (let dot = name.indexOf('.'); dot > 0; dot = name.indexOf('.', dot + 1)) {
    const child = place.children.get(name.slice(0, dot));
    const home = child && homeOfOutput(child, name.slice(dot + 1));
    if (home && /^[A-Za-z]/.test(home[1])) return home;
  }
  return [place, name];
}
