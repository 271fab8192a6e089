import {
  apply,
  formatPlan,
  formatResult,
  loadPlan,
  plan,
  type RunEvent,
} from '../../../src/index.js';
import { MINUTE, Stage, type Outcome, type PlayOptions } from '../stage.js';
import type { Conditions, Fault, Story } from '../story/story.js';
import { tellEvent } from '../story/tell.js';
import { Clock } from '../world/clock.js';
import { Process, type Witness } from '../world/process.js';
import { sitesFor } from '../world/sites.js';
import { World, type Who, type Write } from '../world/world.js';
import { buildOtherStack, buildStack, flatten, type Surroundings } from './build-stack.js';
import { writeAsForeigner } from './foreigner.js';
import { checkCall, checkLoss } from './oracle/connections.js';
import { checkDeletion } from './oracle/deletions.js';
import { Ledger } from './oracle/ledger.js';
import { checkConverged, checkIdle, checkPruned } from './oracle/liveness.js';
import { checkAllowed } from './oracle/policies.js';
import { checkPossible, checkRefusals } from './oracle/refusals.js';
import { describe, Run, type Review } from './oracle/run.js';
import { checkInReach, checkSamePlan } from './oracle/scopes.js';
import { checkMadeOnce, Secrets } from './oracle/values.js';
import { COMPOSITION_SITUATIONS } from './situations.js';
import { scopesOf, select, Source, type Declared } from './source.js';
import { NAMES, type Event, type Selection } from './story.js';
import { answers, isStarting } from './task-types.js';

const KEY = 'hush-key-of-the-simulation';

/** Acts a story out against the engine, and has the oracle judge each write and each run. */
export async function playComposition(
  story: Story<Event>,
  options: PlayOptions = {},
): Promise<Outcome> {
  try {
    return await Clock.during(story.seed, (clock) =>
      new CompositionStage(options, clock).play(story),
    );
  } finally {
    delete process.env.TRUEUP_KEY;
  }
}

class CompositionStage extends Stage {
  readonly #world = new World((write) => this.#onWrite(write));
  readonly #sites = sitesFor('oneStore');
  readonly #source = new Source();
  readonly #ledger = new Ledger(this.#world);
  readonly #secrets = new Secrets(this.#world);
  #review: Review | undefined;
  #run: Run | undefined;
  /** What a plan that is not being applied has done behind the connection. */
  #planning: Pick<Run, 'reachedHost' | 'options' | 'meddled'> | undefined;
  #generated = 0;

  async play({ events }: Story<Event>): Promise<Outcome> {
    const { findings, transcript } = this.outcome;
    for (const event of events) {
      transcript.push(tellEvent(event as any));
      const review = this.#review;
      if (this.#source.settings.key) process.env.TRUEUP_KEY = KEY;
      else delete process.env.TRUEUP_KEY;
      const isNew = 'name' in event && !this.#source.props.has(event.name);
      await this.#perform(event);
      if (review && (isNew || !isOnlyMove(event, review.selection))) review.fresh = false;
      this.report(this.#secrets.check());
      if (findings.length > 0) break;
    }
    return this.outcome;
  }

  async #perform(event: Event): Promise<unknown> {
    switch (event.type) {
      case 'foreign':
        return writeAsForeigner(this.#world, event.write);
      case 'publish':
        return this.#publish(event.value);
      case 'apply':
        return this.#apply(event, event);
      case 'savePlan':
        return this.#savePlan(event);
      case 'applySaved':
        return this.#review && this.#apply(this.#review.selection, event, this.#review);
      case 'loseInventory':
        this.#ledger.loseInventory();
        this.#secrets.loseInventory();
        return this.#sites.A.store.write('A', undefined);
      case 'settle':
        return this.#settle();
      default:
        return this.#source.edit(event);
    }
  }

  async #publish(value: string | undefined): Promise<void> {
    const process = this.#start('B', [], {});
    const around = { ...this.#surroundings(), process, other: process, generate: this.#newSecret };
    this.tellEnding((await this.finish(process, apply(buildOtherStack(around, value)))).error);
  }

  /** What could not be read takes a second run, and nothing takes a third. */
  async #settle(): Promise<void> {
    let run = await this.#apply({ prune: true }, {});
    if (run.waited) run = await this.#apply({ prune: true }, {});
    if (!run.succeeded) return;
    const moved = { a: 'b', b: 'a/c' };
    for (const name of NAMES) {
      const props = this.#source.props.get(name);
      if (props)
        this.#source.edit({ type: 'declare', name, props: { scope: moved[props.scope!] ?? 'a' } });
    }
    this.report(checkIdle(await this.#apply({ prune: true }, {}, undefined, false)));
  }

  async #plan(tasks: readonly Declared[], selection: Selection) {
    const around = this.#surroundings();
    const { options } = select(tasks, selection);
    const planning = (this.#planning = { reachedHost: false, options, meddled: false });
    this.#secrets.declare(tasks);
    const stack = buildStack(tasks, this.#source.settings, around);
    const ending = await this.finish(around.process, plan(stack, options));
    this.#planning = undefined;
    return { ...ending, waited: !planning.reachedHost };
  }

  async #savePlan(selection: Selection): Promise<void> {
    this.clock.now += 2 * MINUTE;
    const tasks = this.#source.resolve();
    const fresh = !this.#world.items.some(isStarting);
    const { value, error, waited } = await this.#plan(tasks, selection);
    this.#secrets.note('error', this.tellEnding(error));
    this.#review = value && { plan: value, text: value.serialize(), selection, waited, fresh };
    if (!value) return;
    this.#secrets.note('savedPlan', this.#review!.text + formatPlan(value));
    if (this.options.verbose) this.say(formatPlan(value));
  }

  async #compareWithFlat(tasks: readonly Declared[], { prune, destroy }: Selection): Promise<void> {
    if (!tasks.some((task) => task.inherits || scopesOf(task).length > 0)) return;
    // Time passes between the two plans.
    if (this.#world.items.some(isStarting)) return;
    const flat = await this.#plan(flatten(tasks), { prune, destroy });
    this.report(checkSamePlan(flat, await this.#plan(tasks, { prune, destroy })));
  }

  async #apply(selection: Selection, conditions: Conditions, review?: Review, compares = true) {
    this.clock.now += 2 * MINUTE;
    const { settings } = this.#source;
    const tasks = this.#source.resolve();
    if (compares) await this.#compareWithFlat(tasks, selection);
    const around = this.#surroundings(conditions.faults);
    const { process } = around;
    const stack = buildStack(tasks, settings, around);
    const world = this.#world;
    const run = (this.#run = new Run(
      world,
      process,
      tasks,
      settings,
      selection,
      conditions,
      review,
    ));
    const onEvent = (event: RunEvent) => {
      this.#secrets.note('event', JSON.stringify(event));
      if (event.type !== 'plan') return;
      run.plan = event.plan;
      this.#secrets.note('plan', formatPlan(event.plan) + event.plan.serialize());
      if (this.options.verbose) this.say(formatPlan(event.plan));
      process.planned();
    };
    const { maxDeletes, serial } = conditions;
    const options = { maxDeletes, onEvent, signal: process.signal, concurrency: serial ? 1 : 16 };
    const start = async () =>
      review
        ? apply(loadPlan(stack, review.text), options)
        : apply(stack, { ...options, ...run.options });
    this.#secrets.declare(tasks);
    this.#ledger.begin(run);
    const { value, error } = await this.finish(process, start());
    this.#run = undefined;
    run.error = error;
    run.result = value ?? error?.result;
    this.#secrets.note('error', this.tellEnding(error, process));
    if (run.result)
      this.#secrets.note('result', formatResult(run.result) + JSON.stringify(run.result));

    const ledger = this.#ledger;
    this.report(checkRefusals(ledger, run), checkPossible(run));
    this.report(checkConverged(ledger, run), checkPruned(ledger, run));
    if (around.other.gotLock)
      this.report([{ kind: 'outputOf/lock', text: 'the other stack was locked' }]);
    for (const [name, test] of Object.entries(COMPOSITION_SITUATIONS))
      if (test(run, ledger)) this.outcome.situations.push(name);
    ledger.end(run);
    return run;
  }

  readonly #newSecret = () => `hush-generated-${++this.#generated}-`;

  #surroundings(faults: readonly Fault[] = []): Surroundings {
    const wroteOther = {
      kind: 'outputOf/inventory',
      text: 'the other inventory was written',
    } as const;
    return {
      process: this.#start('A', faults, {
        stored: (text) => this.#secrets.note('inventory', text),
      }),
      other: this.#start('B', [], { stored: () => this.report([wroteOther]) }),
      generate: (name) => {
        if (!this.#run?.plan || this.#run.generated.has(name))
          this.report([
            { kind: 'generated/called', text: `a value for ${name} was made in a plan, or twice` },
          ]);
        this.#run?.generated.add(name);
        return this.#newSecret();
      },
      onCall: (host) => {
        const caller = this.#run ?? this.#planning!;
        if (!this.#run?.plan && answers(host)) caller.reachedHost = true;
        this.report(checkCall(host, caller));
      },
    };
  }

  #start(who: Who, faults: readonly Fault[], witness: Witness): Process {
    const world = this.#world;
    const meddle = (write) => writeAsForeigner(world, write);
    return new Process({
      world,
      clock: this.clock,
      site: this.#sites[who],
      faults,
      meddle,
      witness,
    });
  }

  #onWrite(write: Write): void {
    const [run, ledger] = [this.#run, this.#ledger];
    const { by, op, item, along } = write;
    this.say(
      `${by === 'A' ? '' : `${by}: `}${op} ${describe(item)}${along ? ', along with its host' : ''}`,
    );
    run?.log.push(write);
    if (run && by === 'A') {
      this.report(checkInReach(run, write), checkAllowed(run, write), checkMadeOnce(run, write));
      if (op === 'delete') this.report((along ? checkLoss : checkDeletion)(ledger, run, write));
      this.#secrets.wrote(run, write);
    } else if (by === 'A') this.report([{ kind: 'shown/readOnly', text: 'a plan wrote' }]);
    ledger.wrote(write, run);
  }
}

/** Whether the event only moves a declaration, which a saved plan of the whole stack must not mind. */
const isOnlyMove = (event: Event, { scope }: Selection): boolean =>
  !scope &&
  ((event.type === 'configure' && Object.keys(event.props).join() === 'order') ||
    (event.type === 'declare' &&
      Object.keys(event.props).join() === 'scope,split,seenBy,inherits'));
