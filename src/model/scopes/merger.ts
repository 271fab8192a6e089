import { TrueupError } from '../../core/errors.js';
import { byText, getKey, type Data } from '../../core/objects.js';
import { formatSite } from '../../core/site.js';
import { isLookup, redeclare, siteOfTask } from '../declare.js';
import { namesakeHint } from '../identity.js';
import type { AppliedOptions } from '../task-options.js';
import { classOf, schemaOf } from '../task-type.js';
import type { Task } from '../task.js';
import type { Declaration, Source } from './declaration.js';
import { mergeOptions, sharedOptions } from './merge-options.js';
import { Conflict, covering, givenFields, mergeFields } from './merge-values.js';
import { describePlace } from './place.js';
import { holdsSecret, type KeyOf } from './value-text.js';

/** What some declarations say, as far as another can contradict it. */
interface Said {
  readonly fields: Data;
  /** Undefined while all are lookups. */
  readonly options: AppliedOptions | undefined;
  readonly exists: boolean;
}

const slotOf = ({ place, task }: Source): string =>
  `${place.path} ${isLookup(task) ? 'lookup' : ''}`;

const saidBy = ({ task, options }: Source): Said => ({
  fields: givenFields(task),
  options: isLookup(task) ? undefined : options,
  exists: !options.absent,
});

/** A scope may have its lookups ignored, or only warned of. That holds where all of them say so. */
function optionsOf(sides: readonly Source[]): AppliedOptions[] {
  const all = sides.map(({ options }) => options);
  const agree = all.every(({ lifecycle }) => lifecycle === all[0]?.lifecycle);
  return agree || !isLookup(sides[0]!.task)
    ? all
    : all.map((one) => ({ ...one, lifecycle: 'Sync' }));
}

/** The declarations whose fields and options count: lookups only where no scope manages the object. */
export function deciding(sources: readonly Source[]): readonly Source[] {
  const managing = sources.filter(({ task }) => !isLookup(task));
  return managing.length > 0 ? managing : sources;
}

/** The declarations of one key, by several scopes. A conflict is refused as soon as it is declared. */
export class Merger {
  readonly #first: Declaration;
  readonly #keyOf: KeyOf;
  readonly #sources = new Map<string, Source>();
  #said: Said | undefined;
  #merged: Declaration | undefined;

  constructor(first: Declaration, keyOf: KeyOf) {
    this.#first = first;
    this.#keyOf = keyOf;
    for (const source of first.sources) this.set(source);
  }

  /** By path, so that nothing depends on the order of declaration. */
  get sources(): Source[] {
    return [...this.#sources].sort(([a], [b]) => byText(a, b)).map(([, source]) => source);
  }

  /** Its task is a new object: those that were declared may be in other stacks too. */
  get declaration(): Declaration {
    if (this.#merged) return this.#merged;
    const { sources } = this;
    const sides = deciding(sources);
    try {
      const options = sides.length > 1 ? mergeOptions(optionsOf(sides)) : sides[0]!.options;
      const task = this.#withSecrets(
        this.#taskOf(sides),
        sources.filter((one) => isLookup(one.task)),
      );
      return (this.#merged = { ...this.#first, task, options, sources });
    } catch (error) {
      // Two references that looked alike have since been added under different keys.
      throw error instanceof Conflict ? this.#blame(sides[0]!, sides.slice(1), error) : error;
    }
  }

  #taskOf(sides: readonly Source[]): Task {
    const { task } = sides[0]!;
    if (sides.length === 1) return task;
    const fields = sides.map((side) => givenFields(side.task));
    return redeclare(task, mergeFields(task, fields, this.#keyOf));
  }

  /** A lookup adds no value to a managed task, but may know that one is a secret. */
  #withSecrets(task: Task, lookups: readonly Source[]): Task {
    let marked: Data | undefined;
    for (const lookup of isLookup(task) ? [] : lookups) {
      const asked = givenFields(lookup.task);
      for (const field of schemaOf(classOf(task)).table.fields) {
        const { name } = field;
        if (!holdsSecret(asked[name])) continue;
        marked ??= givenFields(task);
        const has = marked[name] ?? getKey(task, name);
        marked[name] = covering(field, has, asked[name], this.#keyOf) ?? marked[name];
      }
    }
    return marked ? redeclare(task, marked) : task;
  }

  /** What the same scope has declared in the same way. */
  get(source: Source): Source | undefined {
    return this.#sources.get(slotOf(source));
  }

  /** Adds a declaration, or puts it in place of the one that `get` gives. If it throws, nothing has changed. */
  set(source: Source): void {
    const slot = slotOf(source);
    const others = (): Source[] => this.sources.filter((other) => slotOf(other) !== slot);
    const before = this.#sources.has(slot) ? others().map(saidBy) : this.#said ? [this.#said] : [];
    try {
      this.#said = this.#combine(source, [...before, saidBy(source)]);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      throw this.#blame(source, others(), error);
    }
    this.#sources.set(slot, source);
    this.#merged = undefined;
  }

  #combine({ task }: Source, sides: readonly Said[]): Said {
    if (classOf(task) !== classOf(this.#first.task))
      throw new Conflict(
        'its class',
        `Two classes are defined as ${this.#first.type}. Import one in both.`,
      );
    const exists = sides.some((side) => side.exists);
    if (exists && sides.some((side) => !side.exists))
      throw new Conflict('the option absent', 'Declare it absent in both, or remove one of them.');
    const options = sides.flatMap((side) => side.options ?? []);
    return {
      fields: mergeFields(
        task,
        sides.map(({ fields }) => fields),
        this.#keyOf,
      ),
      options: options.length > 0 ? sharedOptions(options) : undefined,
      exists,
    };
  }

  /** Finds which of the others it is that `source` contradicts. */
  #blame(source: Source, others: readonly Source[], conflict: Conflict): TrueupError {
    for (const other of others) {
      try {
        this.#combine(source, [saidBy(other), saidBy(source)]);
      } catch (error) {
        if (error instanceof Conflict) return conflictError(this.#first.key, source, other, error);
      }
    }
    return conflictError(this.#first.key, source, others[0] ?? source, conflict);
  }
}

export function conflictError(
  key: string,
  source: Source,
  other: Source,
  { path, hint }: Conflict,
): TrueupError {
  const describe = ({ place, task }: Source): string => {
    const site = siteOfTask(task);
    return describePlace(place) + (site ? ` (${formatSite(site)})` : '');
  };
  const { identity } = schemaOf(classOf(source.task));
  const isIdentity = identity.some((one) => one.path.join('.') === path);
  const detail = `Its declarations in ${describe(other)} and in ${describe(source)} differ in ${path}.`;
  return new TrueupError('DUPLICATE_TASK', detail, {
    task: key,
    site: siteOfTask(source.task),
    hint: (isIdentity && namesakeHint(source.task)) || hint,
  });
}
