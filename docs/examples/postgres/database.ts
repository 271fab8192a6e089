import { createHash } from 'node:crypto';
import { field, FIND_BLOCKERS, t, Task, task } from 'trueup';
import type { Blocker, ChangeSet, Context, Found } from 'trueup';
import { checkName, identifier, literal, Postgres } from './connection.js';
import { Role } from './role.js';

/** What initdb makes has OIDs below 16384. A schema stands for all that is in it, but for `public`. */
const CONTENTS = `
  SELECT pg_describe_object(tableoid, oid, 0) AS label, schema FROM (
    SELECT tableoid, oid, nspname::text FROM pg_namespace WHERE nspname !~ '^(pg_|public$)'
    UNION SELECT classid, objid, NULL FROM pg_depend JOIN pg_namespace n ON n.oid = refobjid
      WHERE refclassid = n.tableoid AND nspname = 'public'
    UNION SELECT tableoid, oid, NULL FROM pg_extension
    UNION SELECT tableoid, oid, NULL FROM pg_publication
    UNION SELECT 'pg_largeobject'::regclass, oid, NULL FROM pg_largeobject_metadata
  ) AS contents (tableoid, oid, schema) WHERE oid >= 16384 OR tableoid = 'pg_largeobject'::regclass
  UNION SELECT 'a session of ' || usename, NULL FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND application_name <> 'trueup'
  ORDER BY label`;

/** A database with the task's name. */
@task('postgres.Database')
export class Database extends Task {
  static override readonly sideEffects = false;

  @field(t.ref(() => Role)) owner?: Role;
  @field(t.enum(['UTF8', 'LATIN1', 'SQL_ASCII']), { immutable: true }) encoding?: string;
  /** Whether every role may connect. PostgreSQL's default is true. */
  @field(t.boolean) public?: boolean;

  async find(ctx: Context): Promise<Found<Database> | undefined> {
    const sql = `SELECT pg_get_userbyid(datdba) AS owner, pg_encoding_to_char(encoding) AS encoding,
      has_database_privilege('public', oid, 'CONNECT') AS public FROM pg_database WHERE datname = $1`;
    const [database] = await ctx
      .use(Postgres)
      .read<Found<Database>>(ctx, 'postgres', sql, checkName(this.name));
    return database;
  }

  async apply(ctx: Context, { actual, values }: ChangeSet<Database>): Promise<void> {
    const write = (...statements: string[]) => ctx.use(Postgres).write(ctx, 'postgres', statements);
    const name = identifier(this.name);
    const statements: string[] = [];
    if (!actual) {
      // CREATE DATABASE cannot be in a transaction. So it makes a draft that nobody can enter, and
      // a crash never leaves the real name open to all, or unlike its declaration.
      const hash = createHash('sha256').update(this.name).digest('hex').slice(0, 32);
      const draft = identifier(`trueup draft ${hash}`);
      const encoding = values.encoding ? `ENCODING ${literal(values.encoding)}` : '';
      await write(`DROP DATABASE IF EXISTS ${draft}`);
      await write(
        `CREATE DATABASE ${draft} TEMPLATE template0 ALLOW_CONNECTIONS false ${encoding}`,
      );
      statements.push(
        `ALTER DATABASE ${draft} RENAME TO ${name}`,
        `ALTER DATABASE ${name} ALLOW_CONNECTIONS true`,
      );
    }
    if (values.owner)
      statements.push(`ALTER DATABASE ${name} OWNER TO ${identifier(values.owner.name)}`);
    if (values.public === true)
      statements.push(`GRANT CONNECT, TEMPORARY ON DATABASE ${name} TO PUBLIC`);
    if (values.public === false) statements.push(`REVOKE ALL ON DATABASE ${name} FROM PUBLIC`);
    await write(...statements);
  }

  /** DROP DATABASE takes all along. The engine knows the stack's own schemas by their addresses. */
  override async [FIND_BLOCKERS](ctx: Context): Promise<Blocker[]> {
    const postgres = ctx.use(Postgres);
    const rows = await postgres.read<{ label: string; schema: string | null }>(
      ctx,
      this.name,
      CONTENTS,
    );
    return Promise.all(
      rows.map(async ({ label, schema }) => ({
        label,
        address: schema ? await postgres.address(ctx, this.name, schema) : undefined,
      })),
    );
  }

  override async delete(ctx: Context): Promise<void> {
    await ctx
      .use(Postgres)
      .write(ctx, 'postgres', [`DROP DATABASE IF EXISTS ${identifier(this.name)}`]);
  }
}
