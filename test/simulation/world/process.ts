import type { Context, InventoryStore } from '../../../src/index.js';
import type { Fault, ForeignWrite } from '../story/story.js';
import type { Clock } from './clock.js';
import type { Kind } from './kinds.js';
import type { Site } from './sites.js';
import { Refusal, type Item, type Values, type World, type Writer } from './world.js';

/** What a process lets the oracle see, besides the world's log. */
export interface Witness {
  found?(task: string, items: readonly Item[]): void;
  /** A create call is about to be sent. */
  creating?(task: string, kind: Kind, values: Values): void;
  refused?(refusal: Refusal): void;
  stored?(text: string): void;
}

/** A new one each time, since a shared one would keep every dead process in memory. */
const forever = () => new Promise<never>(() => {});

const apiError = (code: string, request: Values = {}) =>
  Object.assign(new Error(`${code}: ${request.note} ${btoa(request.password ?? '')}`), { code });

/** One command's access to the world and to its store. Each fault strikes at its nth chance. */
export class Process {
  /** From its death on, no call of the process has an effect or an answer. */
  dead = false;
  gotLock = false;
  /** Whether a write to the inventory has been completed. */
  recorded = false;
  /** The faults that have struck. */
  readonly struck = new Set<Fault['type']>();
  readonly #abort = new AbortController();
  readonly signal = this.#abort.signal;
  readonly #chances = new Map<Fault['type'], number>();

  constructor(
    private readonly setting: {
      readonly world: World;
      readonly clock: Clock;
      readonly site: Site;
      readonly faults: readonly Fault[];
      readonly witness: Witness;
      readonly meddle: (write: ForeignWrite) => void;
    },
  ) {}

  async read<T>(ctx: Pick<Context, 'signal'>, look: (world: World) => T): Promise<T> {
    await this.#travel();
    if (this.#strikes('readFails')) throw apiError('Broken');
    if (this.#strikes('readDenied')) throw apiError('Forbidden');
    ctx.signal.throwIfAborted();
    return look(this.setting.world);
  }

  find(ctx: Context, matches: (item: Item) => boolean): Promise<Item[]> {
    return this.read(ctx, (world) => {
      const items = world.items.filter(matches);
      this.setting.witness.found?.(ctx.task, items);
      return items;
    });
  }

  create(ctx: Context, kind: Kind, values: Values): Promise<Item> {
    this.setting.witness.creating?.(ctx.task, kind, values);
    return this.write(ctx, values, (world, by) => {
      const item = world.create(by, kind, values);
      if (kind === 'server' && this.#strikes('neverReady')) world.stuck.add(item.id);
      return item;
    });
  }

  /** The errors quote `request`, secrets included, as careless systems do. */
  async write<T>(ctx: Context, request: Values, effect: (world: World, by: Writer) => T) {
    const { world, site, witness } = this.setting;
    ctx.assertWritable('write');
    await this.#travel();
    await this.#mayCrash();
    if (this.#strikes('fails')) throw apiError('Broken', request);
    if (this.#strikes('throttled')) throw apiError('Throttled', request);
    if (this.#strikes('hangs')) await this.#hang(ctx);
    this.#meddle('foreignWriteBeforeOurs');
    let answer: T;
    try {
      answer = effect(world, { by: site.who, task: ctx.task });
    } catch (error) {
      if (error instanceof Refusal) witness.refused?.(error);
      throw error;
    }
    await this.#mayCrash();
    if (this.#strikes('failsAfterWriting')) throw apiError('Broken', request);
    if (this.#strikes('answerLost')) throw apiError('Throttled', request);
    if (this.#strikes('hangsAfterWriting')) await this.#hang(ctx);
    return answer;
  }

  /** The site's store, as this process reaches it. */
  get store(): InventoryStore {
    const { site, witness } = this.setting;
    const { store } = site;
    const save = async (text: string | undefined, steps: (() => Promise<void>)[]) => {
      witness.stored?.(text ?? '');
      await this.#mayCrash();
      if (this.#strikes('storeFails')) throw new Error('The disk is full');
      for (const step of steps) {
        await step();
        this.recorded ||= step === steps.at(-1);
        await this.#mayCrash();
      }
    };
    return {
      ...site.extras,
      describe: () => site.who,
      read: (stack) => store.read(stack),
      readLock: (stack) => (this.dead ? forever() : store.readLock(stack)),
      swapLock: async (stack, version, text) => {
        if (this.dead) await forever();
        const swapped = await store.swapLock(stack, version, text);
        this.gotLock ||= swapped !== undefined;
        return swapped;
      },
      write: (stack, text) => save(text, [() => store.write(stack, text)]),
      append: (stack, text) =>
        save(
          text,
          [text.slice(0, 9), text.slice(9)].map((part) => () => store.append(stack, part)),
        ),
    };
  }

  /** The moment between an apply's plan and its first write. */
  planned(): void {
    this.#meddle('foreignWriteAfterPlan');
  }

  /** A call takes a while, in which other tasks go on and things happen. */
  async #travel(): Promise<void> {
    const { clock, site } = this.setting;
    await clock.sleep(Math.random() * 10);
    if (this.dead) await forever();
    this.#meddle('foreignWrite');
    if (this.#strikes('cancelled')) this.#abort.abort();
    if (this.#strikes('lockBroken')) {
      const { stack } = site.installation;
      await site.store.swapLock(stack, (await site.store.readLock(stack)).version, undefined);
    }
  }

  #meddle(type: Fault['type']): void {
    const write = this.#strikes(type)?.write;
    if (write) this.setting.meddle(write);
  }

  #mayCrash(): Promise<never> | undefined {
    this.dead ||= this.#strikes('crash') !== undefined;
    return this.dead ? forever() : undefined;
  }

  #hang({ signal }: Context): Promise<never> {
    signal.throwIfAborted();
    return new Promise((_, reject) =>
      signal.addEventListener('abort', () => reject(signal.reason)),
    );
  }

  #strikes(type: Fault['type']): Fault | undefined {
    const chance = (this.#chances.get(type) ?? 0) + 1;
    this.#chances.set(type, chance);
    const fault = this.setting.faults.find((one) => one.type === type && one.at === chance);
    if (fault) this.struck.add(type);
    return fault;
  }
}
