import {
  apply,
  forget,
  formatPlan,
  formatResult,
  loadPlan,
  plan,
  unlock,
  type RunEvent,
  type Stack,
} from '../../src/index.js';
import { checkBound, checkBoundWrite } from './oracle/bound.js';
import { Ledger } from './oracle/ledger.js';
import { checkConverged, checkIdle, checkPruned } from './oracle/liveness.js';
import { checkOurs, isStranger } from './oracle/ours.js';
import { checkPossible } from './oracle/possible.js';
import { checkRefusal } from './oracle/refusals.js';
import { checkReported } from './oracle/reported.js';
import { Run, type Review } from './oracle/run.js';
import { checkSecrets } from './oracle/secrets.js';
import { checkShown } from './oracle/shown.js';
import { SITUATIONS } from './situations.js';
import { MINUTE, Stage, type Outcome, type PlayOptions } from './stage.js';
import { buildStack, optionsFor } from './story/build-stack.js';
import { Source, type Declared } from './story/source.js';
import type { Conditions, Event, Fault, Scope, Story } from './story/story.js';
import { tellEvent } from './story/tell.js';
import { Clock } from './world/clock.js';
import { writeAsForeigner } from './world/foreigner.js';
import { keyOf } from './world/kinds.js';
import { Process } from './world/process.js';
import { LAYOUTS, sitesFor, type Site } from './world/sites.js';
import { describeItem, World, type Who, type Write } from './world/world.js';

/** Acts a story out against the engine, and has the oracle judge each write and each run. */
export const play = (story: Story, options: PlayOptions = {}): Promise<Outcome> =>
  Clock.during(story.seed, (clock) => new OwnershipStage(story, options, clock).play());

class OwnershipStage extends Stage {
  readonly #world = new World((write) => this.#onWrite(write));
  readonly #sites: Record<Who, Site>;
  readonly #ledger: Ledger;
  readonly #sources = { A: new Source(), B: new Source() };
  readonly #reviews: Partial<Record<Who, Review>> = {};
  /** Only its own inventory can tell a stack where it left a secret, so each inventory has its own. */
  readonly #planted = { A: 'planted-by-A-', B: 'planted-by-B-' };
  #run: Run | undefined;

  constructor(
    private readonly story: Story,
    options: PlayOptions,
    clock: Clock,
  ) {
    super(options, clock);
    this.#sites = sitesFor(story.layout);
    this.#ledger = new Ledger(this.#world, this.#sites);
  }

  async play(): Promise<Outcome> {
    const { events, layout } = this.story;
    const { findings, transcript } = this.outcome;
    if (events.some((event) => 'who' in event && event.who === 'B') || layout !== 'oneStore')
      transcript.push(`A and B are ${LAYOUTS[layout]}.`);
    for (const event of events) {
      transcript.push(tellEvent(event));
      const reviews = Object.values(this.#reviews);
      await this.#perform(event);
      for (const review of reviews) review.fresh = false;
      if (findings.length > 0) break;
    }
    return this.outcome;
  }

  async #perform(event: Event): Promise<unknown> {
    if (event.type === 'foreign') return writeAsForeigner(this.#world, event.write);
    const { who } = event;
    switch (event.type) {
      case 'apply':
        return this.#apply(who, event, event);
      case 'savePlan':
        return this.#savePlan(who, event);
      case 'applySaved': {
        const review = this.#reviews[who];
        return review && this.#apply(who, review.scope, event, review, event.reworded);
      }
      case 'forget':
        return this.#forget(who, keyOf(event.name), event.faults);
      case 'loseInventory':
        this.#ledger.loseInventory(who);
        this.#planted[who] = this.#planted[who].replace('-by', '-again-by');
        return this.#sites[who].store.write(this.#sites[who].installation.stack, undefined);
      case 'settle': {
        this.#world.stuck.clear();
        const first = await this.#apply(who, { prune: true }, {});
        if (first.succeeded)
          this.report(checkIdle(first, await this.#apply(who, { prune: true }, {})));
        return;
      }
      default:
        return this.#sources[who].edit(event);
    }
  }

  async #savePlan(who: Who, scope: Scope): Promise<void> {
    const tasks = this.#sources[who].resolve(scope);
    const process = this.#start(who);
    const { value, error } = await this.finish(
      process,
      plan(this.#stack(who, tasks, process), optionsFor(scope, tasks)),
    );
    delete this.#reviews[who];
    if (!value) return this.#note(who, error);
    const text = value.serialize();
    this.#reviews[who] = { plan: value, text, scope, tasks, world: this.#world.items, fresh: true };
    this.#scan(who, 'savedPlan', text);
    if (this.options.verbose) this.say(formatPlan(value));
  }

  async #apply(
    who: Who,
    scope: Scope,
    conditions: Conditions,
    review?: Review,
    reworded = false,
  ): Promise<Run> {
    const { maxDeletes, serial, staleLock, faults } = conditions;
    const ledger = this.#ledger;
    const tasks = this.#sources[who].resolve(scope);
    this.#sources[who].commit();
    const process = this.#start(who, faults);
    const stack = this.#stack(who, tasks, process);
    if (staleLock === 'unlock') await unlock(this.#stack(who, [], this.#start(who)));
    if (!staleLock) this.clock.now += 2 * MINUTE;

    const run = (this.#run = new Run(
      who,
      { ...scope, maxDeletes, staleLock },
      tasks,
      process,
      this.#world.items,
      review,
    ));
    const onEvent = (event: RunEvent) => {
      this.#scan(who, 'event', JSON.stringify(event));
      if (event.type !== 'plan') return;
      run.plan = event.plan;
      if (this.options.verbose) this.say(formatPlan(event.plan));
      process.planned();
    };
    const options = {
      maxDeletes,
      onEvent,
      signal: process.signal,
      concurrency: serial ? 1 : 16,
      lockTimeout: staleLock === 'wait' ? 2 * MINUTE : 0,
    };
    const start = async () => {
      if (!review) return apply(stack, { ...options, ...optionsFor(scope, tasks) });
      const text = reworded
        ? review.text.replaceAll(/("reason": ?")/g, '$1In other words, ')
        : review.text;
      return apply(loadPlan(stack, text), options);
    };
    ledger.begin(run);
    const { value, error } = await this.finish(process, start());
    run.error = error;
    run.result = value ?? error?.result;
    this.#run = undefined;
    this.#note(who, error, process);
    if (run.result && this.#hasSecrets)
      this.#scan(who, 'result', formatResult(run.result) + JSON.stringify(run.result));

    this.report(
      checkPossible(ledger, run),
      checkBound(run),
      checkReported(run),
      checkRefusal(ledger, run),
    );
    this.report(checkConverged(ledger, run, this.#planted[who]), checkPruned(ledger, run));
    for (const name in SITUATIONS)
      if (SITUATIONS[name](run, ledger)) this.outcome.situations.push(name);
    ledger.end(run);
    return run;
  }

  async #forget(who: Who, key: string, faults?: readonly Fault[]): Promise<void> {
    this.clock.now += 2 * MINUTE;
    const process = this.#start(who, faults);
    const { value, error } = await this.finish(process, forget(this.#stack(who, [], process), key));
    if (value || process.struck.size > 0) this.#ledger.forget(who, key, !!value);
    this.#note(who, error, process);
  }

  #start(who: Who, faults: readonly Fault[] = []): Process {
    const world = this.#world;
    return new Process({
      world,
      clock: this.clock,
      site: this.#sites[who],
      faults,
      meddle: (write) => writeAsForeigner(world, write),
      witness: {
        found: (task, items) => {
          this.#run?.found(task, items);
          if (this.#run) this.#ledger.found(this.#run, task, items);
        },
        creating: (task, kind, values) => {
          this.#run?.creating(task, kind);
          this.#ledger.creating(kind, values);
        },
        refused: (refusal) => this.#run?.refusals.push(refusal),
        stored: (text) => this.#scan(who, 'inventory', text),
      },
    });
  }

  #stack(who: Who, tasks: readonly Declared[], process: Process): Stack {
    return buildStack(this.#sites[who].installation.stack, tasks, process, this.#planted[who]);
  }

  #onWrite(write: Write): void {
    const [run, ledger] = [this.#run, this.#ledger];
    const { by, op, item, along } = write;
    this.say(
      `${by === run?.who ? '' : `${by}: `}${op} ${describeItem(item)}${along ? ', along with its container' : ''}`,
    );
    run?.log.push(write);
    if (by === run?.who) {
      if (!isStranger(ledger, run, write))
        this.report(
          checkShown(run, write),
          checkOurs(ledger, run, write),
          checkBoundWrite(run, write),
        );
    } else if (by === 'A' || by === 'B')
      this.report([{ kind: 'shown/readOnly', text: 'a plan or a forget wrote' }]);
    ledger.wrote(write, run);
  }

  get #hasSecrets(): boolean {
    return this.#world.items.some(({ note, password }) => note ?? password);
  }

  #note(who: Who, error: any, process?: Process): void {
    this.#scan(who, 'error', this.tellEnding(error, process));
  }

  #scan(who: Who, where: string, text: string): void {
    this.report(checkSecrets(this.#planted[who], where, text));
  }
}
