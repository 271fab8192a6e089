// How the tasks of this example reach a PostgreSQL cluster. It needs `npm install pg`.
import pg from 'pg';
import { checkOptions, Connection, TrueupError } from 'trueup';
import type { Context, ErrorClass, Target } from 'trueup';

export interface PostgresOptions {
  readonly name?: string;
  /** On loopback, since there is no TLS here. */
  readonly port: number;
  /** That of the superuser `postgres`. */
  readonly password: string;
}

/** The server shortens a longer name without an error, and might so take it for another. */
export function checkName(name: string): string {
  if (name !== '' && Buffer.byteLength(name) <= 63 && !name.includes('\0')) return name;
  throw new TrueupError('INVALID_VALUE', 'A name in PostgreSQL has 1 to 63 bytes, and no NUL.');
}

// Only queries take parameters. All that goes into any other statement passes through one of these.
export const identifier = (name: string): string => pg.escapeIdentifier(checkName(name));
export const literal = (text: string): string => pg.escapeLiteral(text);

/** The server's log would otherwise show a statement that fails, or is slow, or any statement. */
const UNLOGGED = [
  'log_statement=none',
  'log_min_error_statement=panic',
  'log_min_duration_statement=-1',
  'log_min_duration_sample=-1',
  'log_transaction_sample_rate=0',
];

/** Too many sessions, a server that is starting, a deadlock, and a clash with another session's write. */
const TRANSIENT = ['53300', '57P03', '40P01', '23505'];

export class Postgres extends Connection {
  static override readonly kind = 'postgres';
  readonly #options: PostgresOptions;

  constructor(options: PostgresOptions) {
    super(options);
    checkOptions('Postgres', options, ['password'], ['name', 'port']);
    // Without either, the driver would take it from the environment.
    if (!options.port || !options.password)
      throw new TrueupError('INVALID_OPTION', 'Postgres needs a port and a password.');
    this.#options = options;
  }

  /** initdb makes the system identifier, so a new cluster on the same port is another target. */
  async target(signal: AbortSignal): Promise<Target> {
    const sql = 'SELECT system_identifier::text AS id FROM pg_control_system()';
    const [cluster] = await this.#query<{ id: string }>(signal, 'postgres', sql);
    return { id: cluster!.id, label: `PostgreSQL on port ${this.#options.port}` };
  }

  override classify(error: unknown): ErrorClass | undefined {
    if (!(error instanceof pg.DatabaseError)) return undefined;
    if (TRANSIENT.includes(error.code ?? '')) return 'retry';
    return error.code === '42501' ? 'denied' : undefined;
  }

  /** For `locate` and for blockers, which cannot know what the task of an object is called. */
  async address(ctx: Context, ...names: string[]): Promise<string> {
    return `postgres:${await ctx.targetId(Postgres)}/${names.map(encodeURIComponent).join('/')}`;
  }

  /** A database that does not exist has no rows: a plan reads its contents before it is created. */
  async read<Row>(
    ctx: Context,
    database: string,
    sql: string,
    ...values: string[]
  ): Promise<Row[]> {
    const settings = ['default_transaction_read_only=on'];
    return this.#query<Row>(ctx.signal, database, sql, values, settings).catch((error) => {
      if (error instanceof pg.DatabaseError && error.code === '3D000') return [];
      throw error;
    });
  }

  /** Several statements are one transaction. */
  async write(
    ctx: Context,
    database: string,
    statements: string[],
    { secret = false } = {},
  ): Promise<void> {
    ctx.assertWritable(`write to the database ${database}`);
    await this.#query(ctx.signal, database, statements.join(';\n'), [], secret ? UNLOGGED : []);
  }

  /** A session for each query, since one that stayed open would keep its database from being dropped. */
  async #query<Row>(
    signal: AbortSignal,
    database: string,
    sql: string,
    values: string[] = [],
    settings: string[] = [],
  ): Promise<Row[]> {
    signal.throwIfAborted();
    const { port, password } = this.#options;
    const client = new pg.Client({
      ...{ host: '127.0.0.1', port, user: 'postgres', password, application_name: 'trueup' },
      database: checkName(database),
      // The owner of a database must not choose which functions a superuser calls.
      options: ['search_path=pg_catalog', ...settings].map((one) => `-c ${one}`).join(' '),
    });
    const hangUp = (): void => void client.connection.stream.destroy();
    signal.addEventListener('abort', hangUp);
    // The query rejects with the same error.
    client.on('error', () => {});
    try {
      await client.connect();
      return (await client.query(sql, values)).rows as Row[];
    } catch (error) {
      if (error instanceof pg.DatabaseError && error.detail) error.message += `\n${error.detail}`;
      throw error;
    } finally {
      signal.removeEventListener('abort', hangUp);
      await client.end();
    }
  }
}
