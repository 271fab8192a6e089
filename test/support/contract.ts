import {
  field,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  READ_MARKER,
  Stack,
  t,
  task,
  WRITE_MARKER,
} from '../../src/index.js';
import { Cloud, cloudError, declarations, Named, Thing } from './cloud.js';

/** A stack of another name, or with another inventory, on the same cloud. */
export function stackOn(cloud: Cloud, name: string, declared: any[], inventory: any = cloud.store) {
  const stack = new Stack(name, { connections: [cloud], inventory });
  for (const declare of declared) declare(stack);
  return stack;
}

/** A `Named` whose marker says which installation made it, and can be rewritten. */
@task('test.Marked')
export class Marked extends Named {
  override apply(ctx, changes) {
    return this.save(ctx, changes, this.label, { owner: ctx.installation });
  }

  override [READ_MARKER](_ctx, actual) {
    return actual.owner;
  }

  override async [WRITE_MARKER](ctx, { id }) {
    const cloud = ctx.use(Cloud);
    await cloud.write(ctx, 'mark', this.label, () =>
      cloud.objects.set(id, { ...cloud.objects.get(id), owner: ctx.installation }),
    );
  }
}

/** A `Named` that gets an ID too. */
@task('test.Numbered')
export class Numbered extends Named {
  @field(t.string, { id: true }) id?: string;

  override async find(ctx) {
    return this.id
      ? ctx
          .use(Cloud)
          .visible()
          .filter(({ id }) => id === this.id)
      : super.find(ctx);
  }
}

/** Keeps its name when it is replaced, and takes its schemas along when it is deleted. */
@task('test.Database')
export class Database extends Named {
  static override readonly sideEffects = false;

  override async delete(ctx, actual) {
    const cloud = ctx.use(Cloud);
    await cloud.write(ctx, 'delete', this.label, () => {
      for (const [id, { database }] of cloud.objects)
        if (id === actual.id || database === this.label) cloud.objects.delete(id);
    });
  }
}

@task('test.Schema')
export class Schema extends Named {
  @field(t.ref(() => Database), { identity: true }) database?: Database;
}

/** A `Schema` with an ID. */
@task('test.Table')
export class Table extends Numbered {
  @field(t.ref(() => Database), { identity: true }) database?: Database;
}

/** Lies in a database, which is no part of its name. */
@task('test.Inside')
export class Inside extends Named {
  @field(t.ref(() => Database), { immutable: true }) database?: Database;
}

/** The first object of the cloud is not ready with the value `v2`. */
@task('test.Slow')
export class Slow extends Numbered {
  override async isReady(_ctx, { id, value }) {
    return id === 'id-1' && value === 'v2' ? 'it is restarting' : true;
  }
}

/** Lies in a `Thing`, whose ID is part of its identity. */
@task('test.Part')
export class Part extends Named {
  @field(t.ref(() => Thing), { identity: true }) whole?: Thing;

  override async find(ctx) {
    return (await super.find(ctx)).filter(({ whole }) => whole === this.whole?.id);
  }
}

/** Holds a range that no other may overlap, and cannot be deleted while an object names it in `blocks`. */
@task('test.Range')
export class Range extends Thing {
  @field(t.string, { immutable: true }) span?: string;
  @field(t.string) port?: string;
  @field(t.string) blocks?: string;

  override async apply(ctx, changes) {
    const others = [...ctx.use(Cloud).objects.values()].filter(
      ({ id }) => id !== changes.actual?.id,
    );
    const [first, last] = boundsOf(this.span);
    const clashes = ({ span, port }) =>
      (port && port === this.port) || (boundsOf(span)[0] <= last && first <= boundsOf(span)[1]);
    if (others.some(clashes)) throw cloudError('Conflict');
    return super.apply(ctx, changes);
  }

  override async delete(ctx, actual) {
    if ((await this[FIND_BLOCKERS](ctx, actual)).length > 0) throw cloudError('InUse');
    return super.delete(ctx, actual);
  }

  override async [FIND_BLOCKERS](ctx, { label }) {
    return [...ctx.use(Cloud).objects.values()]
      .filter(({ blocks }) => blocks === label)
      .map((one) => ({ label: `the ${one.label}`, type: 'test.Range', id: one.id }));
  }

  override async [FIND_HOLDINGS](_ctx, { span, port }) {
    return [
      ...(span ? [{ pool: 'spans', name: `the span ${span}`, range: boundsOf(span) }] : []),
      ...(port ? [{ pool: 'ports', name: `the port ${port}` }] : []),
    ];
  }
}

const boundsOf = (span = 'x-x') => span.split('-').map(Number) as [number, number];

/** Ready unless its value is `stuck`. */
@task('test.Server')
export class Server extends Thing {
  override async isReady(_ctx, { value }) {
    return value === 'stuck' ? 'it has not started' : true;
  }
}

/** A `Server` that holds what a `Range` does. */
@task('test.Listener')
export class Listener extends Range {
  override isReady(ctx, actual) {
    return Server.prototype.isReady(ctx, actual);
  }
}

/** Brings objects along when it is created, as a package does. */
@task('test.Installer')
export class Installer extends Named {
  static override readonly sideEffects = true;
  @field(t.list(t.string), { setting: true }) ships?: string[];

  override async apply(ctx, changes) {
    for (const label of this.ships ?? []) ctx.use(Cloud).plant({ label, value: 'shipped' });
    return super.apply(ctx, changes);
  }
}

/** Does nothing but run its words when it is refreshed. */
@task('test.Script')
export class Script extends Named {
  static override readonly shownOnRefresh = ['argv'];
  @field(t.list(t.string), { setting: true }) argv?: string[];
}

const labelled = (Class) => declarations(Class, (label) => ({ label }));
export const [marked, numbered, database, schema, table, inside, slow, part, installer, script] = [
  Marked,
  Numbered,
  Database,
  Schema,
  Table,
  Inside,
  Slow,
  Part,
  Installer,
  Script,
].map(labelled);
export const [range, server, listener] = [Range, Server, Listener].map((Class) =>
  declarations(Class),
);
