import { TrueupError } from '../../core/errors.js';
import { formatSite, type Trace } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import { isLookup, labelOf, siteOfTask } from '../declare.js';
import { namesakeHint } from '../identity.js';
import { sameAsWritten, sameDeclaration } from '../same-declaration.js';
import type { NamedOutput } from '../stack-output.js';
import { checkTaskOptions, type ConnectionHandle, type AddOptions } from '../task-options.js';
import { classOf, typeNameOf } from '../task-type.js';
import { isTask, type Task } from '../task.js';
import { keyFor, type Declaration, type Source } from './declaration.js';
import { checkLookupOptions, NO_OPTIONS, sourceOf, type Defaults } from './defaults.js';
import { Merger } from './merger.js';
import type { Place } from './place.js';

/** All that the scopes of one stack declare. */
export class Registry {
  readonly root: Place = { path: '', parent: undefined, children: new Map() };
  readonly outputs = new Map<string, NamedOutput>();
  /** Who first got each name from `unique`. */
  readonly uniqueNames = new Map<string, { place: Place; trace: Trace }>();
  /** For a key that has a merger, its first declaration. */
  readonly #byKey = new Map<string, Declaration>();
  readonly #mergers = new Map<string, Merger>();
  readonly #keys = new Map<object, string>();
  /** Each connection, under itself and under its name. */
  readonly #connections = new Map<string | ConnectionHandle | undefined, ConnectionHandle>();

  addConnection(connection: ConnectionHandle): void {
    this.#connections.set(connection, connection).set(connection.name, connection);
  }

  /** In the order that their keys were first declared. */
  get declarations(): Declaration[] {
    const all = [...this.#byKey.values()];
    if (this.#mergers.size === 0) return all;
    return all.map((first) => {
      const merged = this.#mergers.get(first.key)?.declaration;
      if (merged) this.#keys.set(merged.task, merged.key);
      return merged ?? first;
    });
  }

  keyOf(task: Task): string | undefined {
    const known = this.#keys.get(task);
    if (known !== undefined) return known;
    const key = labelOf(task);
    const sources = this.#mergers.get(key)?.sources ?? this.#byKey.get(key)?.sources;
    return sources?.some((one) => sameDeclaration(one.task, task)) ? key : undefined;
  }

  add(place: Place, defaults: Defaults, task: Task, given: AddOptions): void {
    if (!isTask(task) || typeof task.name !== 'string') {
      throw new TrueupError(
        'INVALID_VALUE',
        'stack.add takes a task, or a task class and a name.',
        { hint: 'Make a task with Class.of(name, props), not with new.' },
      );
    }
    const declaration = this.#declare(place, defaults, task, given);
    const {
      key,
      sources: [source],
    } = declaration;
    const before = this.#keys.get(task);
    if (before !== undefined && before !== key) {
      if (given === NO_OPTIONS && this.#rivalOf(before, source)) return;
      throw duplicate(
        key,
        task,
        `This task is already in the stack as ${before}.`,
        'Declare one for each connection.',
      );
    }
    const first = this.#byKey.get(key);
    const rival = first && this.#rivalOf(key, source);
    if (rival) refuseUnlessAlike(key, rival, source);
    if (!rival || given !== NO_OPTIONS) {
      let merger = this.#mergers.get(key);
      if (first && !rival) merger ??= new Merger(first, (one) => this.#keys.get(one));
      if (merger) {
        merger.set(source);
        this.#mergers.set(key, merger);
      } else this.#byKey.set(key, declaration);
    }
    this.#keys.set(task, key);
  }

  connectionName(wanted: string | ConnectionHandle | undefined): string | undefined {
    if (wanted === undefined) return undefined;
    const match = this.#connections.get(wanted);
    if (match) return match.name;
    const names = [...this.#connections.keys()].filter((one) => typeof one === 'string');
    const named = typeof wanted === 'string';
    throw new TrueupError(
      'NO_CONNECTION',
      `The stack has no ${named ? `connection named ${wanted}` : 'such connection'}.`,
      {
        hint:
          named && names.length > 0
            ? suggest(wanted, names)
            : 'List it in the connections of new Stack, or declare it first with stack.connect().',
      },
    );
  }

  /** What the same scope has declared under this key in the same way, as a lookup or not. */
  #rivalOf(key: string, source: Source): Source | undefined {
    const merger = this.#mergers.get(key);
    if (merger) return merger.get(source);
    const { place, task } = source;
    return this.#byKey
      .get(key)
      ?.sources.find((one) => one.place === place && isLookup(one.task) === isLookup(task));
  }

  #declare(
    place: Place,
    defaults: Defaults,
    task: Task,
    given: AddOptions,
  ): Declaration & { readonly sources: [Source] } {
    try {
      const type = typeNameOf(classOf(task));
      if (typeof task.find !== 'function' || typeof task.apply !== 'function') {
        throw new TrueupError('INVALID_DEFINITION', `${type} needs a find and an apply method.`);
      }
      if (given !== NO_OPTIONS) {
        if (isLookup(task)) checkLookupOptions(given);
        checkTaskOptions(task, given);
      }
      const source = sourceOf(place, defaults, task, given === NO_OPTIONS ? given : { ...given });
      const { options } = source;
      const connection = this.connectionName(options.connection);
      const key = keyFor(type, task.name, connection);
      return { key, type, task, options, connection, sources: [source] };
    } catch (error) {
      if (!(error instanceof TrueupError)) throw error;
      const { code, detail, hint } = error;
      throw new TrueupError(code, detail, { hint, task: labelOf(task), site: siteOfTask(task) });
    }
  }
}

const duplicate = (key: string, task: Task, detail: string, hint: string): TrueupError =>
  new TrueupError('DUPLICATE_TASK', detail, { task: key, site: siteOfTask(task), hint });

/** Within one scope nothing merges: a key may only be declared again alike. */
function refuseUnlessAlike(key: string, earlier: Source, { task, given }: Source): void {
  const where = (): string => {
    const site = siteOfTask(earlier.task);
    return site ? ` at ${formatSite(site)}` : '';
  };
  if (!sameDeclaration(earlier.task, task)) {
    const detail = `A different task with this key is declared${where()}.`;
    throw duplicate(key, task, detail, namesakeHint(task) ?? 'Rename one, or merge them.');
  }
  if (
    given !== NO_OPTIONS &&
    earlier.given !== NO_OPTIONS &&
    !sameAsWritten(earlier.given, given)
  ) {
    const detail = `The task declared${where()} was added with other options.`;
    throw duplicate(key, task, detail, 'Give them once.');
  }
}
