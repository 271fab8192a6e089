import {
  Connection,
  defineTask,
  field,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  READ_MARKER,
  t,
  Task,
  WRITE_MARKER,
  type Context,
} from '../../../src/index.js';
import { KINDS, OWNERSHIP_KINDS, type Kind } from './kinds.js';
import type { Process } from './process.js';
import { addressOf, describeItem, type Item, type Marker, type World } from './world.js';

/** How tasks reach the world: through the process that runs them, with its faults. */
export class Api extends Connection {
  static override readonly kind = 'sim';

  constructor(readonly process: Process) {
    super();
  }

  async target() {
    return { id: 'world', label: 'world' };
  }

  override classify(error) {
    if (error.code === 'Throttled') return 'retry';
    return error.code === 'Forbidden' ? 'denied' : undefined;
  }
}

const processOf = (ctx: Context) => ctx.use(Api).process;

const isOurs = (ctx: Context, marker: Marker | undefined) =>
  marker?.stack === ctx.installation.stack && marker.place === ctx.installation.place;

const WRITABLE = ['label', 'parent', 'link', 'value', 'zone', 'port', 'note', 'password'];

/** The task type for a kind, written as the manual tells an author to. */
function defineKind(kind: Kind) {
  const traits = KINDS[kind];
  const markerFor = (ctx: Context): Marker => ({
    ...(traits.marker === 'stack' ? { stack: ctx.stack } : ctx.installation),
    task: ctx.task,
  });
  /** The object that a call reaches: by ID where the type has one, else whatever has that name. */
  const reach = (world: World, actual: Item) =>
    traits.id ? world.get(actual.id) : world.at(addressOf(actual));

  class SimulatedTask extends Task {
    static override readonly sideEffects = traits.ships !== undefined;
    declare id?: string;
    declare label?: string;
    declare parent?: Task;

    async find(ctx: Context) {
      const parent = traits.scoped ? `${this.parent?.compareWithId()}` : undefined;
      const address = addressOf({ kind, label: this.label, parent });
      const matches = (item: Item) => {
        if (this.id) return item.id === this.id;
        if (!traits.nameless) return addressOf(item) === address;
        return isOurs(ctx, item.marker) && item.marker?.task === ctx.task;
      };
      const found = await processOf(ctx).find(ctx, (item) => item.kind === kind && matches(item));
      return found.map((item) => ({ ...item, id: traits.id ? item.id : undefined }));
    }

    async apply(ctx: Context, changes) {
      const { actual, merged } = changes;
      const names = WRITABLE.filter(
        (name) => merged[name] != null && (!actual || name in changes.values),
      );
      const values = Object.fromEntries(names.map((name) => [name, merged[name]]));
      if (actual ? changes.has('marker') : traits.marker) values.marker = markerFor(ctx);
      const process = processOf(ctx);
      const item = await (actual
        ? process.write(ctx, values, (world, by) => world.update(by, reach(world, actual), values))
        : process.create(ctx, kind, values));
      return traits.id ? { id: item.id } : undefined;
    }

    override async delete(ctx: Context, actual: Item) {
      await processOf(ctx).write(ctx, {}, (world, by) => {
        const item = reach(world, actual);
        if (item) world.delete(by, item);
      });
    }
  }

  const hooks: Partial<Task> = SimulatedTask.prototype;
  if (traits.marker === 'stack')
    hooks.isMarked = (ctx, { marker }: Item) => marker?.stack === ctx.stack;
  if (traits.marker === 'installation') {
    hooks.isMarked = (ctx, { marker }: Item) => isOurs(ctx, marker);
    hooks[READ_MARKER] = (_ctx, { marker }: Item) =>
      marker && { stack: marker.stack, place: marker.place };
    hooks[WRITE_MARKER] = async (ctx, actual: Item) => {
      const values = { marker: markerFor(ctx) };
      await processOf(ctx).write(ctx, {}, (world, by) => world.update(by, actual, values, 'mark'));
    };
  }
  if (traits.nameless) {
    hooks.isReady = (ctx, { id }: Item) =>
      processOf(ctx).read(ctx, (world) => !world.stuck.has(id) || 'it is starting');
    hooks.checkChanges = async (ctx, changes: any) => {
      const actual = changes.actual?.marker?.task;
      if (actual && actual !== ctx.task)
        changes.add({ path: 'marker', actual, expected: ctx.task, reason: 'it was renamed' });
    };
  }
  if (traits.inUse === 'blocks') {
    hooks[FIND_BLOCKERS] = async (ctx, actual: Item) => {
      const users = await processOf(ctx).read(ctx, (world) => world.usersOf(actual));
      return users.map((one) => ({
        label: describeItem(one),
        type: `sim.${one.kind}`,
        id: one.id,
      }));
    };
  }
  if (traits.port) {
    hooks[FIND_HOLDINGS] = async (_ctx, { port }: Item) =>
      port ? [{ pool: 'ports', name: String(port) }] : [];
  }

  const { id, nameless, parent, scoped, link, port } = traits;
  const placed = scoped ? { identity: true, required: true } : { immutable: true };
  return defineTask(SimulatedTask, `sim.${kind}`, {
    ...(id && { id: field(t.string, { id: true }) }),
    ...(parent && {
      parent: field(
        t.ref(() => TYPES[parent]),
        placed,
      ),
    }),
    ...(!nameless && { label: field(t.string, { identity: true, required: true }) }),
    ...(link && { link: t.ref(() => TYPES[link]) }),
    ...(port && { port: t.integer }),
    value: t.string,
    zone: field(t.string, { immutable: true }),
    note: t.string,
    password: field(t.string, { secret: true }),
  });
}

export const TYPES: Record<string, any> = Object.fromEntries(
  OWNERSHIP_KINDS.map((kind) => [kind, defineKind(kind)]),
);
