import { field, FIND_BLOCKERS, t, Task, task } from 'trueup';
import type { Blocker, ChangeSet, Context, Found } from 'trueup';
import { checkName, identifier, Postgres } from './connection.js';
import { passwordClause, passwordType } from './password.js';

/** A role with the task's name. */
@task('postgres.Role')
export class Role extends Task {
  static override readonly sideEffects = false;

  @field(t.boolean) login?: boolean;
  @field(t.boolean) superuser?: boolean;
  /** -1 is no limit. */
  @field(t.integer) connectionLimit?: number;
  /** Sent at creation, and again whenever the task that it comes from is written. */
  @field(passwordType, { secret: true, writeOnly: true }) password?: string;

  async find(ctx: Context): Promise<Found<Role> | undefined> {
    const sql = `SELECT rolcanlogin AS login, rolsuper AS superuser, rolconnlimit AS "connectionLimit"
      FROM pg_roles WHERE rolname = $1`;
    const [role] = await ctx
      .use(Postgres)
      .read<Found<Role>>(ctx, 'postgres', sql, checkName(this.name));
    return role;
  }

  async apply(ctx: Context, { actual, values }: ChangeSet<Role>): Promise<void> {
    const { login, superuser, connectionLimit, password } = values;
    const words = [actual ? 'ALTER ROLE' : 'CREATE ROLE', identifier(this.name)];
    if (login !== undefined) words.push(login ? 'LOGIN' : 'NOLOGIN');
    if (superuser !== undefined) words.push(superuser ? 'SUPERUSER' : 'NOSUPERUSER');
    if (connectionLimit !== undefined) words.push(`CONNECTION LIMIT ${connectionLimit}`);
    if (password !== undefined) words.push(passwordClause(ctx, password));
    await ctx
      .use(Postgres)
      .write(ctx, 'postgres', [words.join(' ')], { secret: password !== undefined });
  }

  /**
   * DROP ROLE would end its memberships unasked, and fail on its tables. The engine knows of the
   * databases and schemas that it owns from their references.
   */
  override async [FIND_BLOCKERS](ctx: Context): Promise<Blocker[]> {
    const sql = `SELECT 'its member ' || pg_get_userbyid(member) AS label
      FROM pg_auth_members WHERE pg_get_userbyid(roleid) = $1
      UNION SELECT 'what it owns in the database ' || datname
      FROM pg_shdepend JOIN pg_database ON oid = dbid
      WHERE deptype = 'o' AND classid <> 'pg_namespace'::regclass AND pg_get_userbyid(refobjid) = $1`;
    return ctx.use(Postgres).read<Blocker>(ctx, 'postgres', sql, this.name);
  }

  override async delete(ctx: Context): Promise<void> {
    await ctx
      .use(Postgres)
      .write(ctx, 'postgres', [`DROP ROLE IF EXISTS ${identifier(this.name)}`]);
  }
}
