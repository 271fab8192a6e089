// What a stack says of its units. Hooks run on a copy of a task, and cannot see the stack.
import { Task, type Context, type TaskLookup } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { addressOf, Host, realPathOf } from '../system/host.js';
import { normalizePath } from '../system/paths.js';
import { PathTask } from '../files/path-task.js';
import { fileNamesOf, SEARCH_DIRS, UNIT_DIR } from './unit-names.js';

/** A task that writes a unit file or a drop-in. */
export interface UnitSource {
  readonly task: Task;
  readonly path: string;
  /** As declared, so it may be an output. */
  readonly contents: unknown;
  readonly absent: boolean;
}

/** The declared values of a `Service`. */
export interface DeclaredService {
  readonly task?: Task;
  readonly enabled: unknown;
  readonly masked: unknown;
  readonly absent: boolean;
}

export interface ServiceOptions {
  readonly ignore?: readonly string[];
  readonly refreshOn?: unknown;
}

const IN_SEARCH_DIR = new RegExp(`^(?:${SEARCH_DIRS.join('|')})/([^/]+?)(?:\\.d/.*)?$`);

/** The key of the method by which a task of this folder adds itself to the index. */
export const REGISTER = Symbol('register');

/** Set on a declared task, and so on its copies. */
const UNITS = Symbol('declared units');

const byStack = new WeakMap<readonly Task[], DeclaredUnits>();

/** The units of one connection of a stack. */
export class DeclaredUnits {
  readonly services = new Map<string, DeclaredService>();
  /** Those of its services and drop-ins. */
  readonly names = new Set<string>();
  readonly #sources = new Map<string, UnitSource[]>();
  /** By unit, the lines that edit one of its files and mention a setting of [Install]. */
  readonly #lines = new Map<string, Task[]>();

  /** The units with a file that any line edits. */
  readonly #edited = new Set<string | undefined>();
  /** By unit, the options of its `Service`, as the stack gives them. */
  readonly options = new Map<string, ServiceOptions>();

  /** For `findDependencies` and the like. The hooks of `task` then get it from `unitsOf`. */
  static for(stack: TaskLookup, task: Task): DeclaredUnits {
    const all = stack.all(Task);
    const units = byStack.get(all) ?? new DeclaredUnits(stack);
    byStack.set(all, units);
    Object.assign(task, { [UNITS]: units });
    return units;
  }

  constructor(stack?: TaskLookup) {
    for (const task of stack?.all(Task) ?? []) {
      const absent = stack?.isAbsent(task) ?? false;
      const { contents, path, line, match, block } = task as unknown as Record<string, unknown>;
      if (task instanceof PathTask) this.addSource({ task, path: task.name, contents, absent });
      else if (REGISTER in task) (task as Registered)[REGISTER](this, absent);
      else if (typeof path === 'string') {
        const unit = unitAt(path);
        this.#edited.add(unit);
        if (unit && [line, match, block].some(mentionsInstall))
          this.#lines.set(unit, [...(this.#lines.get(unit) ?? []), task]);
      }
    }
  }

  addSource(source: UnitSource): void {
    const unit = unitAt(source.path);
    if (!unit) return;
    const normalized = { ...source, path: normalizePath(source.path) };
    this.#sources.set(unit, [...(this.#sources.get(unit) ?? []), normalized]);
  }

  /** The tasks that write the files of a unit, or of its template. */
  sourcesOf(unit: string): UnitSource[] {
    return fileNamesOf(unit).flatMap((name) => this.#sources.get(name) ?? []);
  }

  isEdited(unit: string): boolean {
    return fileNamesOf(unit).some((name) => this.#edited.has(name));
  }

  refreshOnOf(unit: string): unknown[] {
    return [this.options.get(unit)?.refreshOn ?? []].flat();
  }

  installLinesOf(unit: string): Task[] {
    return fileNamesOf(unit).flatMap((name) => this.#lines.get(name) ?? []);
  }
}

interface Registered extends Task {
  [REGISTER](units: DeclaredUnits, absent: boolean): void;
}

const unitAt = (path: string): string | undefined =>
  path.includes('/systemd/') ? IN_SEARCH_DIR.exec(normalizePath(path))?.[1] : undefined;

const mentionsInstall = (text: unknown): boolean =>
  typeof text === 'string' && /(Wanted|Required|Upheld)By|Alias|Also|DefaultInstance/.test(text);

/** Undefined for a task that is no longer declared. */
export const unitsOf = (task: Task): DeclaredUnits | undefined =>
  Reflect.get(task, UNITS) as DeclaredUnits | undefined;

export const addressOfService = async (ctx: Context, unit: string): Promise<string> =>
  `${addressOf(ctx, await realPathOf(ctx, `${UNIT_DIR}/${unit}`))}#unit`;

/** By host and unit, the stack in which a plan last saw a `Service` that may write. */
const managed = new WeakMap<Host, Map<string, DeclaredUnits>>();

/** For the `checkChanges` of a `Service`. */
export function noteService(ctx: Context, unit: string, units: DeclaredUnits | undefined): void {
  const host = ctx.use(Host);
  const services = managed.get(host) ?? new Map<string, DeclaredUnits>();
  managed.set(host, services);
  if (units && !ctx.readOnly) services.set(unit, units);
  else services.delete(unit);
}

/**
 * The units that read the drop-ins of `unit`, and that a `Service` of this run may restart. It serves
 * a drop-in that is no longer declared too. Only for hooks that have `ctx.neededBy`.
 */
export async function servicesUsing(
  ctx: Context,
  unit: string,
): Promise<Map<string, DeclaredUnits>> {
  const seen = [...(managed.get(ctx.use(Host)) ?? [])].filter(([id]) =>
    fileNamesOf(id).includes(unit),
  );
  const addresses = await Promise.all(seen.map(([id]) => addressOfService(ctx, id)));
  return new Map(seen.filter((_, at) => ctx.neededBy(addresses[at] ?? '') !== undefined));
}

/** `needs` says which fields ask for a unit that is not masked. */
export function refuseContradiction(needs: Readonly<Record<string, boolean>>): void {
  const fields = Object.keys(needs).filter((name) => needs[name]);
  if (fields.length > 0)
    throw invalid(
      `masked contradicts ${fields.join(' and ')}.`,
      'A masked unit has no file, and can neither be enabled nor run. Keep one or the other.',
    );
}
