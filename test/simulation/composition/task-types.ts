import { Connection, defineTask, field, t, Task, type Context } from '../../../src/index.js';
import type { Kind } from '../world/kinds.js';
import type { Process } from '../world/process.js';
import { Api } from '../world/task-types.js';
import { Refusal, type Item, type World } from '../world/world.js';
import { nameIn } from './source.js';
import { isHost, isMarked, typeOf, type Type } from './story.js';

/** How long a host takes to start, after any write to it. */
const STARTUP_MS = 300;

export const isStarting = ({ readyAt = 0 }: Item) => Date.now() < readyAt;
export const answers = (host: Item) => !!host.running && !isStarting(host);
export const kindFor = (name: string) => (isHost(name) ? 'host' : typeOf(name)) as Kind;

interface InsideOptions {
  readonly name: string;
  /** The host's ID or label. */
  readonly host: string;
  readonly password?: string;
  /** Functions, since a saved plan binds the other options. */
  readonly process: () => Process;
  readonly onCall: (host: Item) => void;
}

/** Reaches the rows of a host that runs, has started, and takes the password. */
export class Inside extends Connection {
  static override readonly kind = 'inside';

  constructor(readonly options: InsideOptions) {
    super({ name: options.name });
  }

  hostIn(world: World): Item {
    const { host: address, password, onCall } = this.options;
    const host = world.items.find(({ id, label }) => id === address || label === address);
    if (host) onCall(host);
    if (!host || !answers(host)) throw new Error('Connection refused');
    if (password !== undefined && password !== host.note)
      throw new Error(`${password} is the wrong password`);
    return host;
  }

  async target() {
    const { signal } = new AbortController();
    const { id } = await this.options.process().read({ signal }, (world) => this.hostIn(world));
    return { id, label: `host ${id}` };
  }

  override classify(error) {
    return Api.prototype.classify(error);
  }
}

const WRITABLE = ['value', 'zone', 'note', 'password', 'tags', 'running'];

function defineType(type: Type) {
  const name = `${type}1`;
  const [kind, marked] = [kindFor(name), isMarked(name)];
  const processOf = (ctx: Context) =>
    type === 'row' ? ctx.use(Inside).options.process() : ctx.use(Api).process;
  const parentIn = (ctx: Context, world: World) =>
    type === 'row' ? ctx.use(Inside).hostIn(world).id : undefined;

  class ComposedTask extends Task {
    declare id?: string;
    declare label?: string;

    #objects(ctx: Context, world: World, id = this.id): Item[] {
      const parent = parentIn(ctx, world);
      return world.items.filter((item) => {
        if (id) return item.id === id;
        if (marked) return item.marker?.task === ctx.task;
        return item.label === this.label && item.parent === parent;
      });
    }

    async find(ctx: Context) {
      const found = await processOf(ctx).read(ctx, (world) => this.#objects(ctx, world));
      const unread = { password: undefined, token: undefined, ...(!marked && { id: undefined }) };
      return found.map((item) => ({ ...item, ...unread }));
    }

    async apply(ctx: Context, changes) {
      const { actual, merged } = changes;
      const names = WRITABLE.filter((one) => merged[one] != null && (!actual || changes.has(one)));
      const values = Object.fromEntries(names.map((one) => [one, merged[one]]));
      if (marked) values.marker = { ...ctx.installation, task: ctx.task };
      const item = await processOf(ctx).write(ctx, values, (world, by) => {
        if (kind === 'host') values.readyAt = Date.now() + STARTUP_MS;
        if (actual) return world.update(by, this.#objects(ctx, world, actual.id)[0], values);
        const place = { label: nameIn(ctx.task), parent: parentIn(ctx, world) };
        const there = type === 'daemon' && this.#objects(ctx, world)[0];
        if (there) throw new Refusal('Exists', there);
        if (type === 'token') values.token = `hush-token-${Math.random().toString(36).slice(2)}`;
        return world.create(by, kind, { ...values, ...place });
      });
      return marked ? { id: item.id, ...(!actual && { token: values.token }) } : undefined;
    }

    override async delete(ctx: Context, actual: Item) {
      await processOf(ctx).write(ctx, {}, (world, by) => {
        for (const item of this.#objects(ctx, world, actual.id)) world.delete(by, item);
      });
    }
  }

  const hooks: Partial<Task> = ComposedTask.prototype;
  if (marked) {
    hooks.isMarked = (ctx, { marker }: Item) => marker?.stack === ctx.stack;
    hooks.checkChanges = async (ctx, changes: any) => {
      const actual = changes.actual?.marker?.task;
      if (actual && actual !== ctx.task)
        changes.add({ path: 'marker', actual, expected: ctx.task, reason: 'it was renamed' });
    };
  }
  if (kind === 'host') {
    hooks.isReady = (ctx, { id, label }: Item) =>
      processOf(ctx).read(ctx, (world) => {
        const host = world.items.find((one) => (id ? one.id === id : one.label === label));
        return (host && !isStarting(host)) || 'it is starting';
      });
  }

  return defineTask(ComposedTask, `sim.${type}`, {
    ...(marked
      ? { id: field(t.string, { id: true }) }
      : { label: field(t.string, { identity: true, required: true }) }),
    ...(type === 'token' && { token: field(t.string, { output: true, once: true, secret: true }) }),
    ...(kind === 'host' && { running: t.boolean }),
    value: t.string,
    zone: field(t.string, { immutable: true }),
    tags: t.map(t.string),
    note: t.string,
    password: field(t.string, { writeOnly: true, secret: true }),
  });
}

export const TYPES: Record<string, any> = Object.fromEntries(
  (['entry', 'token', 'machine', 'daemon', 'row'] as const).map((type) => [type, defineType(type)]),
);
