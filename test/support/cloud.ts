import { apply, Connection, field, Stack, t, Task, task } from '../../src/index.js';
import { failure } from './expect.js';
import { MemoryStore } from './memory-store.js';

type Operation = 'find' | 'create' | 'update' | 'delete' | 'refresh';

/**
 * A system in memory, for what no real one can be made to do on cue: fail at a chosen call, lag
 * behind its writes, or turn into another account.
 */
export class Cloud extends Connection {
  static override readonly kind = 'cloud';
  override consistencyWindow = 0;
  account = 'production';
  objects = new Map<string, any>();
  /** The writes so far, as `create a`. */
  log: string[] = [];
  store = new MemoryStore();
  /** Called before and after each operation takes effect. They may throw or wait. */
  before: (operation: Operation, name: string, ctx?: any) => unknown = () => {};
  after: (operation: Operation, name: string) => unknown = () => {};
  /** What reads see. */
  visible = (): any[] => [...this.objects.values()];
  /** What the hooks of a `Located` task answer, by its label. */
  locate = (name: string) => `/${name}`;
  findNeeds: (name: string) => string[] = () => [];
  checkDelete: (name: string, doomed: ReadonlySet<string>, ctx: any) => unknown = () => {};
  #lastId = 0;

  async target() {
    return { id: this.account, label: this.account };
  }

  override classify(error) {
    return error.code === 'Throttled' ? 'retry' : error.code === 'Forbidden' ? 'denied' : undefined;
  }

  /** A stack on this cloud, with its inventory. */
  stack(...declarations: ((stack: Stack) => unknown)[]) {
    const stack = new Stack('test', { connections: [this], inventory: this.store });
    for (const declare of declarations) declare(stack);
    return stack;
  }

  /** Makes an object behind the engine's back. */
  plant(object) {
    const id = `id-${++this.#lastId}`;
    this.objects.set(id, { ...object, id });
    return id;
  }

  named(name: string) {
    return [...this.objects.values()].find((object) => object.label === name);
  }

  get names() {
    return [...this.objects.values()].map(({ label }) => label).sort();
  }

  /** Fails a call, given as `create a`, with this error or code. */
  failOn(call: string, error: Error | string, times = Infinity) {
    this.before = (operation, name) => {
      if (`${operation} ${name}` === call && times-- > 0)
        throw typeof error === 'string' ? cloudError(error) : error;
    };
  }

  /** Has the next reads show these objects, whatever is there. */
  showStale(objects: any[], reads = 1) {
    this.visible = () => (reads-- > 0 ? objects : [...this.objects.values()]);
  }

  /** Applies a stack, and leaves the inventory as a run that was killed just after this write would. */
  async applyAndDieAfter(write: string, stack: Stack) {
    let text;
    this.after = (operation, name) => {
      if (`${operation} ${name}` !== write) return;
      text = this.store.text;
      throw cloudError('Killed');
    };
    await failure(apply(stack), 'TASK_FAILED', 'Killed');
    this.after = () => {};
    this.store.text = text;
  }

  /** The writes since the last call. */
  takeLog() {
    return this.log.splice(0);
  }

  async write(ctx, operation: Operation, name: string, effect: () => any) {
    ctx.assertWritable(`${operation} ${name}`);
    await this.before(operation, name, ctx);
    const result = effect();
    this.log.push(`${operation} ${name}`);
    await this.after(operation, name);
    return result;
  }
}

export const cloudError = (code: string) =>
  Object.assign(new Error(`The cloud says ${code}`), { code });

abstract class CloudTask extends Task {
  @field(t.string) value?: string;
  @field(t.string, { immutable: true }) zone?: string;
  @field(t.map(t.string, { merge: true })) tags?: Record<string, string>;
  @field(t.string, { secret: true }) password?: string;
  @field(t.ref(() => Thing)) peer?: Thing;
  @field(t.ref(() => Thing), { immutable: true }) parent?: Thing;
  @field(t.string, { output: true }) arn?: string;

  override async delete(ctx, actual) {
    const cloud = ctx.use(Cloud);
    await cloud.write(ctx, 'delete', actual.label, () => {
      if ([...cloud.objects.values()].some(({ parent }) => parent === actual.id))
        throw cloudError('InUse');
      cloud.objects.delete(actual.id);
    });
  }

  override async onRefresh(ctx) {
    await ctx.use(Cloud).write(ctx, 'refresh', this.name, () => {});
  }

  protected save(ctx, changes, label: string, extra = {}) {
    const cloud = ctx.use(Cloud);
    return cloud.write(ctx, changes.actual ? 'update' : 'create', label, () => {
      const id = changes.actual?.id ?? cloud.plant({});
      if (!cloud.objects.has(id)) throw cloudError('NotFound');
      const kept = changes.actual ? {} : { ...extra, token: ctx.idempotencyToken };
      cloud.objects.set(id, { ...changes.merged, ...kept, label, id, arn: `arn:${id}` });
      return { id };
    });
  }
}

/** Has no unique name: it gets an ID, and is found by a marker. Creating it twice makes two. */
@task('test.Thing')
export class Thing extends CloudTask {
  @field(t.string, { id: true }) id?: string;

  async find(ctx) {
    const cloud = ctx.use(Cloud);
    await cloud.before('find', this.name, ctx);
    return cloud
      .visible()
      .filter((one) => (this.id ? one.id === this.id : one.marker === `${ctx.stack}/${ctx.task}`));
  }

  apply(ctx, changes) {
    return this.save(ctx, changes, this.name, { marker: `${ctx.stack}/${ctx.task}` });
  }

  override isMarked(ctx, actual) {
    return actual.marker?.startsWith(`${ctx.stack}/`) ?? false;
  }
}

/** Is found by its unique label, and has neither an ID field nor a marker. */
@task('test.Named')
export class Named extends CloudTask {
  @field(t.string, { identity: true, required: true }) label!: string;

  async find(ctx) {
    const cloud = ctx.use(Cloud);
    await cloud.before('find', this.label, ctx);
    return cloud.visible().filter((one) => one.label === this.label && !one.marker);
  }

  apply(ctx, changes) {
    return this.save(ctx, changes, this.label);
  }
}

/** A `Named` with an address, whose hooks about deletion ask the cloud. */
@task('test.Located')
export class Located extends Named {
  override async locate(ctx) {
    return ctx.use(Cloud).locate(this.label);
  }

  override async findNeeds(ctx) {
    return ctx.use(Cloud).findNeeds(this.label);
  }

  override async checkDelete(ctx, _actual, doomed) {
    await ctx.use(Cloud).checkDelete(this.label, doomed, ctx);
  }
}

/**
 * Makes declarations for `Cloud.stack`. A function among the props or options is called with the
 * stack, so `thing('b', { peer: thing('a') })` declares both. One declaration adds one task to a stack.
 */
export const declarations =
  (Class, defaults = (_name: string) => ({})) =>
  (name: string, props = {}, options = {}) => {
    const added = new WeakMap<Stack, any>();
    return (stack: Stack) => {
      const resolve = (values: object) =>
        Object.fromEntries(
          Object.entries(values).map(([key, one]) => [
            key,
            typeof one === 'function' ? one(stack) : one,
          ]),
        );
      if (!added.has(stack))
        added.set(
          stack,
          stack.add(Class, name, resolve({ ...defaults(name), ...props }), resolve(options)),
        );
      return added.get(stack);
    };
  };

export const thing = declarations(Thing);
export const named = declarations(Named, (label) => ({ label }));
export const located = declarations(Located, (label) => ({ label }));
