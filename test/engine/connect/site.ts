import { Connection, field, output, Stack, t, Task, task } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';

/** A server in a `Cloud`. Each one that is made holds a cloud of its own, which goes with it. */
@task('test.Server')
export class Server extends Thing {
  @field(t.boolean) running?: boolean;

  override async isReady(ctx, actual) {
    return !ctx.use(Cloud).starting?.(actual) || 'it is starting';
  }
}

@task('test.Row')
export class Row extends Task {
  @field(t.string) value?: string;
  @field(t.string, { immutable: true }) zone?: string;

  async find(ctx) {
    return ctx.use(Database).rows().get(this.name);
  }

  async apply(ctx, changes) {
    const database = ctx.use(Database);
    const rows = database.rows();
    await database.cloud.write(ctx, changes.actual ? 'update' : 'create', this.name, () =>
      rows.set(this.name, changes.merged),
    );
  }

  override async delete(ctx) {
    const database = ctx.use(Database);
    const rows = database.rows();
    await database.cloud.write(ctx, 'delete', this.name, () => rows.delete(this.name));
  }
}

/** Reaches the rows of the server with a label, if that is running and takes the password. */
export class Database extends Connection {
  static override readonly kind = 'database';
  readonly cloud: Site;

  constructor(readonly options: { name?: string; cloud: Site; host: string; password?: string }) {
    super(options);
    this.cloud = options.cloud;
    if (options.host === '') throw new Error('host is empty');
    this.cloud.made.push(options.host);
  }

  #server() {
    const { cloud, host, password } = this.options;
    const server = [...cloud.objects.values()].find((one) => [one.label, one.arn].includes(host));
    if (!server || server.running === false || cloud.starting?.(server)) throw new Error('refused');
    if (server.password !== password) throw new Error(`${password} is the wrong password`);
    return server;
  }

  rows() {
    return this.cloud.rowsOf(this.#server().id);
  }

  async target() {
    return { id: this.#server().id, label: `server ${this.#server().id}` };
  }

  override async close() {
    this.cloud.closed++;
  }
}

export class Site extends Cloud {
  starting?: (server: any) => boolean;
  /** The host of each `Database` that was made. */
  made: string[] = [];
  closed = 0;
  #rows = new Map<string, Map<string, any>>();

  rowsOf(id = this.named('server').id) {
    if (!this.#rows.has(id)) this.#rows.set(id, new Map());
    return this.#rows.get(id)!;
  }

  /** A stack with a server, a connection to it, and these rows as `[props, options]`. */
  withRows(rows: object, server: any = {}, serverOptions: any = {}, more: any = {}) {
    const stack: Stack = this.stack();
    const options = typeof serverOptions === 'function' ? serverOptions(stack) : serverOptions;
    const made = stack.add(Server, 'server', { running: true, ...server }, options);
    const password = server.password && { password: output(made, 'password') };
    const connection = stack.connect(
      Database,
      { name: 'db', cloud: this, host: 'server', ...password, ...more },
      { after: made },
    );
    for (const [name, [props = {}, own = {}]] of Object.entries(rows))
      stack.add(Row, name, props, { connection, ...own });
    return stack;
  }
}
