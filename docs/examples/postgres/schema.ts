import { field, FIND_BLOCKERS, t, Task, task } from 'trueup';
import type { Blocker, ChangeSet, Context, Default, Found } from 'trueup';
import { checkName, identifier, Postgres } from './connection.js';
import { Database } from './database.js';
import { Role } from './role.js';

/** A schema. Its tables are for the application's migrations to make. */
@task('postgres.Schema')
export class Schema extends Task {
  static override readonly sideEffects = false;

  /** A reference in the identity tells the engine that the schema is lost with its database. */
  @field(t.ref(() => Database), { identity: true, required: true }) database!: Database;
  /** The default is the task's name. Two databases may each have a schema of one name. */
  @field(t.string, { identity: 'name' }) schemaName!: Default<string>;
  @field(t.ref(() => Role)) owner?: Role;

  override locate(ctx: Context): Promise<string> {
    return ctx.use(Postgres).address(ctx, this.database.name, this.schemaName);
  }

  async find(ctx: Context): Promise<Found<Schema> | undefined> {
    const sql = 'SELECT pg_get_userbyid(nspowner) AS owner FROM pg_namespace WHERE nspname = $1';
    const [schema] = await ctx
      .use(Postgres)
      .read<Found<Schema>>(ctx, this.database.name, sql, checkName(this.schemaName));
    return schema;
  }

  async apply(ctx: Context, { actual, values: { owner } }: ChangeSet<Schema>): Promise<void> {
    const name = identifier(this.schemaName);
    await ctx
      .use(Postgres)
      .write(ctx, this.database.name, [
        ...(actual ? [] : [`CREATE SCHEMA ${name}`]),
        ...(owner ? [`ALTER SCHEMA ${name} OWNER TO ${identifier(owner.name)}`] : []),
      ]);
  }

  /** No task declares what is in it, so all of that refuses the plan. */
  override [FIND_BLOCKERS](ctx: Context): Promise<Blocker[]> {
    const sql = `SELECT pg_describe_object(classid, objid, 0) AS label
      FROM pg_depend JOIN pg_namespace n ON n.oid = refobjid
      WHERE refclassid = n.tableoid AND nspname = $1 ORDER BY label`;
    return ctx.use(Postgres).read<Blocker>(ctx, this.database.name, sql, this.schemaName);
  }

  override async delete(ctx: Context): Promise<void> {
    const sql = `DROP SCHEMA IF EXISTS ${identifier(this.schemaName)} RESTRICT`;
    await ctx.use(Postgres).write(ctx, this.database.name, [sql]);
  }
}
