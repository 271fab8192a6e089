// Makes the connections that wait on tasks, or finds out why they cannot be made yet.
import { codeOf, messageOf, TrueupError } from '../../../core/errors.js';
import type { Data } from '../../../core/objects.js';
import { siteOf } from '../../../core/site.js';
import { listSome } from '../../../core/text.js';
import type { ConnectionNode } from '../../../graph/node.js';
import { isKnown } from '../../../values/scan.js';
import type { Run } from '../../run/run.js';
import { subjectOf, type Subject, type TaskContext } from '../../run/task-context.js';
import type { Wait } from '../../run/waiting-connections.js';
import { exists, isExcused, isSkipped } from '../observation.js';
import { hasRunAndGone } from '../one-off.js';
import { loadValue } from '../resolve-value.js';
import type { OutputResolver, OutputSource } from '../task-resolver.js';
import { entriesOn, upstreamOf, replacedUpstream } from './upstream.js';

export type OpenServices = Pick<
  Run,
  'graph' | 'connections' | 'inventory' | 'planOptions' | 'redactor' | 'runner' | 'reporter'
>;

/** A plan and its apply each have a resolver, and each opens a connection once. */
const attempts = new WeakMap<OutputResolver, Map<ConnectionNode, Promise<Wait | undefined>>>();

/**
 * Makes the connection, or resolves to why a plan cannot. Call it once all that it needs is planned
 * or, with the phase `apply`, applied.
 */
export function openConnection(
  run: OpenServices,
  connection: ConnectionNode,
  resolver: OutputResolver,
  phase: TaskContext['phase'],
): Promise<Wait | undefined> {
  const known = attempts.get(resolver) ?? new Map<ConnectionNode, Promise<Wait | undefined>>();
  const opener = new Opener(run, connection, resolver);
  const attempt = known.get(connection) ?? (phase === 'plan' ? opener.toPlan() : opener.toApply());
  attempts.set(resolver, known.set(connection, attempt));
  return attempt;
}

/** The same for each connection that the inventory has objects on, which no task need ask for. */
export async function openRecordedConnections(
  run: OpenServices & Pick<Run, 'failures' | 'otherOutputs'>,
  resolver: OutputResolver,
  phase: TaskContext['phase'],
): Promise<void> {
  if (run.graph.connections.length === 0) return;
  const names = new Set(run.inventory.entries.map(({ connection }) => connection));
  const opening = run.graph.connections
    .filter(({ declared, needs }) => names.has(declared.name) && needs.every(resolver.sourceOf))
    .filter((one) => !run.otherOutputs.leftOut.has(one))
    .map((one) =>
      openConnection(run, one, resolver, phase).catch((error: unknown) =>
        run.failures.add({ key: one.declared.key, declared: undefined }, error),
      ),
    );
  await Promise.all(opening);
}

/** A task that is passive, excused or done may well have no object. */
const isMissing = ({ observation }: OutputSource): boolean =>
  !exists(observation) &&
  !observation.node.implied?.passive &&
  ![isSkipped, isExcused, hasRunAndGone].some((test) => test(observation));

const keysOf = (sources: readonly OutputSource[]): string[] =>
  sources.map(({ observation }) => observation.key).sort();

class Opener {
  constructor(
    private readonly run: OpenServices,
    private readonly connection: ConnectionNode,
    private readonly resolver: OutputResolver,
  ) {}

  async toPlan(): Promise<Wait | undefined> {
    const { run, connection, resolver } = this;
    const waitFor = (keys: readonly string[], lostWith?: readonly string[]): Wait =>
      run.connections.waiting.hold(
        connection.declared,
        `waits for ${listSome(keys, 3) || 'its options'}`,
        lostWith,
      );
    const replaced = replacedUpstream(run, connection, resolver).map(({ key }) => key);
    if (replaced.length > 0) return waitFor(replaced.sort(), replaced);
    const needs = connection.needs.flatMap((node) => resolver.sourceOf(node) ?? []);
    if (needs.length < connection.needs.length) return this.#waitOnFailed();

    // A destroy applies nothing, so waiting would not help it, and it tries all the same.
    const isLastChance = run.planOptions.destroy && entriesOn(run, connection).length > 0;
    const missing = needs.filter(isMissing);
    const blocking = missing.length > 0 ? missing : await this.#notReady();
    if (blocking.length > 0 && !isLastChance) return waitFor(keysOf(blocking));
    const options = await this.#resolveOptions();
    if (!options) return waitFor(keysOf(needs.filter(({ outputsPending }) => outputsPending)));
    this.#make(options);

    // A server that is about to be started or configured may not answer until then.
    const written = upstreamOf(connection, resolver).filter(({ action }) => action);
    const causes = keysOf([...blocking, ...written]);
    return causes.length === 0 || (await this.#answers()) ? undefined : waitFor(causes);
  }

  async toApply(): Promise<Wait | undefined> {
    const { run, connection, resolver } = this;
    const wait = run.connections.waiting.waitOf(connection.declared.name);
    // What is declared absent never comes, and then all that is behind it is absent too.
    if (wait && connection.needs.some(({ options }) => options.absent)) return wait;
    const options = await this.#resolveOptions();
    if (!options) throw this.#failure('its options are still not known');
    const isWritten = ({ action }: OutputSource): boolean => !!action && action !== 'delete';
    if (wait || upstreamOf(connection, resolver).some(isWritten))
      await run.connections.reset(connection.declared.key);
    this.#make(options);
    // The old system's entries have to go before its server does, even if no task asks.
    if (run.inventory.targetOf(connection.declared.key)?.mayMove)
      await this.#visit((ctx) => ctx.read(() => ctx.targetId(connection.declared.Class)));
    return undefined;
  }

  /** Only a status goes on past a task that could not be read. */
  #waitOnFailed(): Wait {
    const { declared, needs } = this.connection;
    const keys = needs.filter((node) => !this.resolver.sourceOf(node)).map(({ key }) => key);
    return this.run.connections.waiting.hold(declared, `waits for ${listSome(keys, 3)}`);
  }

  /** Asks each task in `after` once. A hook that throws is left for that task's own turn to report. */
  async #notReady(): Promise<OutputSource[]> {
    const sources = this.connection.after.flatMap((node) => this.resolver.sourceOf(node) ?? []);
    const notReady: OutputSource[] = [];
    await this.run.runner.read({
      items: sources.filter(({ observation }) => 'isReady' in observation.node.task),
      subjectOf: ({ observation }) => subjectOf(observation.node, [...observation.connections]),
      work: async (source, ctx) => {
        const { instance, actual, node } = source.observation;
        if (!actual || node.options.absent || node.implied?.passive) return;
        const ask = async (): Promise<unknown> => instance.isReady?.(ctx, actual.values);
        if ((await ctx.read(() => ask().catch(() => false))) !== true) notReady.push(source);
      },
    });
    return notReady;
  }

  /** Undefined while one of them is unknown. */
  async #resolveOptions(): Promise<Data | undefined> {
    const [{ declared }, { redactor }] = [this.connection, this.run];
    try {
      const { resolved } = await this.#visit((ctx) =>
        ctx.read(() => loadValue('options', declared.deferredOptions(), this.resolver, ctx.signal)),
      );
      const { values, contents, secrets } = resolved;
      redactor.learnResolved(resolved);
      for (const one of secrets) redactor.learn(one, true);
      for (const [, content] of contents) if (content.secret) redactor.learn(content, true);
      return isKnown(values) ? { ...declared.options(), ...(values.options as Data) } : undefined;
    } catch (error) {
      throw this.#failure(messageOf(error), error);
    }
  }

  #make(options: Data): void {
    try {
      this.run.connections.waiting.open(this.connection.declared, options);
    } catch (error) {
      throw this.#failure(messageOf(error), error);
    }
  }

  /** Tries once. Another system than the recorded one is an error all the same. */
  async #answers(): Promise<boolean> {
    const attempt = (ctx: TaskContext): Promise<unknown> =>
      ctx.targetId(this.connection.declared.Class).then(
        () => undefined,
        (error: unknown) => error,
      );
    const error = await this.#visit((ctx) => ctx.read(() => attempt(ctx)));
    if (codeOf(error) === 'WRONG_TARGET') throw error;
    return error === undefined;
  }

  /** Gives `work` a context and a deadline of its own, since many tasks may be waiting for it. */
  #visit<T>(work: (ctx: TaskContext) => Promise<T>): Promise<T> {
    const { key, name } = this.connection.declared;
    const subject: Subject = {
      key,
      connection: name,
      declared: undefined,
      timeout: undefined,
      connections: [],
    };
    return new Promise((resolve, reject) => {
      void this.run.runner
        .read({
          items: [subject],
          subjectOf: (one) => one,
          work: (_, ctx) => work(ctx).then(resolve, reject),
        })
        // A run that is stopping starts no visit.
        .then(() => reject(this.run.reporter.draining.reason as Error));
    });
  }

  /** It names no task, so it is reported once however many meet it. */
  #failure(why: string, cause?: unknown): unknown {
    if (codeOf(cause) === 'CANCELLED') return cause;
    const { key, trace } = this.connection.declared;
    const { detail = why, hint } = cause instanceof TrueupError ? cause : {};
    const code = codeOf(cause) === 'OUTPUT_MISSING' ? 'OUTPUT_MISSING' : 'CONNECTION_FAILED';
    return new TrueupError(code, `The connection ${key} cannot be made: ${detail}`, {
      site: siteOf(trace),
      hint,
      cause,
    });
  }
}
