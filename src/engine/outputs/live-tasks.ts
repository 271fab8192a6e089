import { locationOf, TrueupError } from '../../core/errors.js';
import { isAbsent, UNKNOWN } from '../../core/markers.js';
import { isNil, isPlainObject, type Data } from '../../core/objects.js';
import { PathTree } from '../../core/paths.js';
import type { Node } from '../../graph/graph.js';
import { takenByTasks } from '../../graph/other-stacks.js';
import { siteOfTask } from '../../model/declare.js';
import { mayWrite } from '../../model/task-options.js';
import { touchesSecret } from '../../values/masking.js';
import { secret } from '../../values/output.js';
import { isContent, MemoryContent } from '../../values/resource.js';
import { contains, isKnown } from '../../values/scan.js';
import {
  exists,
  isSkipped,
  secretPathsIn,
  type AnyObservation,
  type Existing,
} from '../observe/observation.js';
import { observe } from '../observe/observe.js';
import { isOnce } from '../observe/once/places.js';
import { loadContent, loadDeclared } from '../observe/resolve-task.js';
import { createResolver, type OutputResolver } from '../observe/task-resolver.js';
import type { Run } from '../run/run.js';
import { pick, type SelectedTask } from '../run/selected-task.js';
import { subjectOf, type TaskContext } from '../run/task-context.js';
import type { OutputNeeds } from './needs.js';
import { asClause } from './resolve-output.js';

/** What the read of one task found. Without a `fault`, its object exists. */
interface LiveTask {
  readonly observation?: AnyObservation;
  /** Why no output can take from it. The detail is a clause. */
  readonly fault?: TrueupError;
  /** By field, found resources that have been read into memory, and so outlast the connection. */
  readonly copies?: Data;
  /** Nothing can tell whether its declaration holds a secret. */
  readonly isUnread?: boolean;
}

/**
 * The tasks of a stack as the world has them now. They are found and never compared, so nothing that
 * an apply would change or refuse gets in the way.
 */
export class LiveTasks {
  /** For named outputs, whose tasks have no `faultOf`. A value that is not there is an error. */
  readonly resolver: OutputResolver;
  /** For other tasks. Such a value is unknown, since they may not need it to find their objects. */
  readonly #tolerant: OutputResolver;
  readonly #tasks = new Map<Node, LiveTask>();

  constructor(
    private readonly run: Run,
    private readonly needs: OutputNeeds,
  ) {
    const planned = createResolver(run, (node) => {
      const observation = this.#tasks.get(node)?.observation;
      const outputsPending = !!observation && !observation.actual && !isSkipped(observation);
      return observation && { observation, action: undefined, outputsPending };
    });
    const resolverOf = (tolerant: boolean): OutputResolver => ({
      ...planned,
      outputOf: (source) => run.otherOutputs.get(source, tolerant),
      read: (task, field) => {
        const live = this.#tasks.get(run.graph.nodeOf(task)!);
        if (live && !live.observation) return UNKNOWN;
        if (!live?.observation || !exists(live.observation)) return planned.read(task, field);
        const value = liveValue(live.observation, live, field);
        if (!isNil(value) || tolerant) return value ?? UNKNOWN;
        throw noValue(live.observation, field);
      },
    });
    [this.resolver, this.#tolerant] = [resolverOf(false), resolverOf(true)];
  }

  faultOf(node: Node): TrueupError | undefined {
    return this.#tasks.get(node)?.fault;
  }

  /** Throws only what concerns the whole run, such as a wrong target. */
  async read(): Promise<void> {
    const { tasks, runner, reporter } = this.run;
    const selected = new Map(tasks.map((task) => [task.node, task]));
    await runner.read({
      items: tasks,
      subjectOf: ({ node }) => subjectOf(node),
      waitsFor: ({ node }) => pick(selected, this.needs.sources.get(node) ?? []),
      work: async (task, ctx) => {
        const live = await this.#readTask(task, ctx).catch((thrown: unknown) => ({
          fault: this.#failure(task.node, ctx, thrown),
        }));
        this.#tasks.set(task.node, live);
      },
    });
    if (reporter.draining.aborted) throw reporter.draining.reason as TrueupError;
  }

  async #readTask(task: SelectedTask, ctx: TaskContext): Promise<LiveTask> {
    const { run, needs } = this;
    const { node } = task;
    ctx.readOnly = !mayWrite(task.lifecycle);
    const options = { resolver: this.#tolerant, existenceOnly: true, occupiedIsMissing: true };
    const observation = await observe(run, task, ctx, options);
    if (!exists(observation) || node.options.absent)
      return { observation, fault: this.#whyNotFound(observation) };
    const { actual, expected, entry } = observation;
    const fields = new Set(needs.fields.get(node));
    let isUnread = false;
    if (needs.derived.has(node)) await loadDeclared(run.redactor, expected, ctx);
    // With no entry to say what is secret, a resource has to be produced to tell.
    else if (!entry) {
      const contents = expected.contents.filter(([name, { once }]) => once && fields.has(name));
      try {
        await loadDeclared(run.redactor, { ...expected, contents }, ctx);
      } catch {
        isUnread = true;
      }
    }
    const copies: Data = {};
    for (const name of fields)
      if (contains(actual.values[name], isContent))
        copies[name] = await inMemory(actual.values[name], ctx);
    return { observation, copies, isUnread };
  }

  #failure(node: Node, ctx: TaskContext, thrown: unknown): TrueupError | undefined {
    const denied = ctx.classify(thrown) === 'denied';
    const { error } = this.run.failures.add(subjectOf(node), thrown, denied);
    if (!error) return undefined;
    const { code, detail, hint, cause } = error;
    const own = new TrueupError(code, `${placeOf(node)}: ${asClause(detail)}`, { hint, cause });
    return this.#faultsBefore(node).find(isFailure) ?? own;
  }

  #faultsBefore(node: Node): TrueupError[] {
    const { otherOutputs } = this.run;
    const ofStacks = takenByTasks([node]).flatMap((one) => otherOutputs.errorOf(one) ?? []);
    return [
      ...(this.needs.sources.get(node) ?? []).flatMap((other) => this.faultOf(other) ?? []),
      ...ofStacks.map(
        ({ code, detail, hint }) => new TrueupError(code, asClause(detail), { hint }),
      ),
    ];
  }

  #whyNotFound({ node, unread, wait }: AnyObservation): TrueupError {
    const place = placeOf(node);
    const missing = (clause: string, hint: string): TrueupError =>
      new TrueupError('OUTPUT_MISSING', clause, { hint });
    if (node.options.absent)
      return missing(`${place} is declared absent`, 'Take the value from a task that exists.');
    if (unread === 'ignored')
      return missing(`${place} is not read: its lifecycle is Ignore`, 'Let the stack read it.');
    if (unread === 'denied')
      return new TrueupError('ACCESS_DENIED', `access to ${place} was denied`, {
        hint: 'Run with the right to read it.',
      });
    // An object that was looked for without a value that could not be read may well be there.
    const before = this.#faultsBefore(node);
    const cause = before.find(isFailure) ?? (unread && before[0]);
    const what = wait
      ? `${place} cannot be read yet: ${wait.reason}`
      : unread
        ? `what names ${place} is not known`
        : `${place} does not exist`;
    return cause ?? missing(what, `Apply the stack ${this.run.stack.name} first.`);
  }
}

const isFailure = ({ code }: TrueupError): boolean => code !== 'OUTPUT_MISSING';

const placeOf = ({ key, task }: Node): string => locationOf({ task: key, site: siteOfTask(task) });

/** A declared value counts only where the object cannot have another, or cannot tell. */
function liveValue(observation: Existing, { copies, isUnread }: LiveTask, name: string): unknown {
  const { schema, expected, actual, entry, givenId, maybeSecret } = observation;
  const { id, identity, setting, createOnly, writeOnly } = schema.table.byName.get(name) ?? {};
  const declared = isAbsent(expected.values[name]) ? undefined : expected.values[name];
  const found = copies?.[name] ?? actual.values[name];
  // Spelt as an apply reports it. An object that was found by its ID may have another identity.
  const isFoundBy = identity && givenId === undefined && !isNil(declared) && isKnown(declared);
  const standsIn = id || identity || setting || createOnly || writeOnly !== undefined;
  const value = isFoundBy ? declared : (found ?? (standsIn ? declared : undefined));
  if (isNil(value) || !isKnown(value)) return undefined;
  const isInDoubt =
    !entry && !id && !identity && !isNil(declared) && (isUnread || !isKnown(declared));
  const secrets = PathTree.of([...secretPathsIn(observation), ...maybeSecret]);
  return isInDoubt || touchesSecret(schema.table, secrets, [name]) ? secret(value) : value;
}

function noValue({ node }: Existing, field: string): TrueupError {
  const [why, hint] = isOnce(node, field)
    ? ['is known only in the run that makes it', 'Have that run put it where it can be read back.']
    : ['has no value', 'Declare it, and apply that stack.'];
  return new TrueupError('OUTPUT_MISSING', `The ${field} of ${placeOf(node)} ${why}.`, { hint });
}

async function inMemory(value: unknown, ctx: TaskContext): Promise<unknown> {
  if (isContent(value)) {
    if (!value.loadNow()) await loadContent(value, ctx);
    return new MemoryContent(value.bytesNow() ?? (await ctx.read(() => value.bytes())));
  }
  if (!Array.isArray(value) && !isPlainObject(value)) return value;
  const parts: [string, unknown][] = [];
  for (const [key, part] of Object.entries(value)) parts.push([key, await inMemory(part, ctx)]);
  return Array.isArray(value) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}
