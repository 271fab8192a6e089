import { field, isKnown, t, Task, task, TrueupError } from 'trueup';
import type { Context, Found } from 'trueup';
import { identifier, Postgres } from './connection.js';
import { Database } from './database.js';
import { Role } from './role.js';
import { Schema } from './schema.js';

const PRIVILEGES = {
  DATABASE: ['CONNECT', 'CREATE', 'TEMPORARY'],
  SCHEMA: ['CREATE', 'USAGE'],
};

/** The owner of an object, and its access list. What a superuser grants counts as the owner's. */
const ACCESS = {
  DATABASE: 'SELECT datdba, datacl FROM pg_database WHERE datname = $1',
  SCHEMA: 'SELECT nspowner, nspacl FROM pg_namespace WHERE nspname = $1',
};

/** All that one role is granted on one database or schema. The task's name is only a label. */
@task('postgres.Grant')
export class Grant extends Task {
  static override readonly sideEffects = false;

  @field(t.ref(() => Role), { identity: true, required: true }) role!: Role;
  @field(t.ref(() => Database), { identity: true }) database?: Database;
  @field(t.ref(() => Schema), { identity: true }) schema?: Schema;
  @field(t.set(t.enum(['CONNECT', 'CREATE', 'TEMPORARY', 'USAGE'])), { required: true })
  privileges!: string[];

  /** The object, and the database whose catalog has it. */
  get #on(): { kind: 'DATABASE' | 'SCHEMA'; name: string; database: string } {
    const { database, schema } = this;
    if (database && !schema) return { kind: 'DATABASE', name: database.name, database: 'postgres' };
    if (schema && !database)
      return { kind: 'SCHEMA', name: schema.schemaName, database: schema.database.name };
    throw new TrueupError('INVALID_VALUE', 'A grant takes either a database or a schema.');
  }

  async find(ctx: Context): Promise<Found<Grant> | undefined> {
    const { kind, name, database } = this.#on;
    const sql = `SELECT array_agg(privilege_type) AS privileges
      FROM (${ACCESS[kind]}) AS object (owner, acl), aclexplode(acl) JOIN pg_roles ON oid = grantee
      WHERE grantor = owner AND rolname = $2 HAVING count(*) > 0`;
    const [grant] = await ctx
      .use(Postgres)
      .read<Found<Grant>>(ctx, database, sql, name, this.role.name);
    return grant;
  }

  /** The server would refuse these only in the middle of an apply. */
  override async checkChanges(): Promise<void> {
    const { privileges } = this;
    const allowed = PRIVILEGES[this.#on.kind];
    if (!isKnown(privileges)) return;
    if (privileges.length > 0 && privileges.every((one) => allowed.includes(one))) return;
    throw new TrueupError(
      'INVALID_VALUE',
      `privileges takes one or more of ${allowed.join(', ')}.`,
    );
  }

  /** In one transaction, so that a privilege which stays is never missing. */
  apply(ctx: Context): Promise<void> {
    return this.#set(ctx, this.privileges);
  }

  override delete(ctx: Context): Promise<void> {
    return this.#set(ctx, []);
  }

  #set(ctx: Context, privileges: string[]): Promise<void> {
    const { kind, name, database } = this.#on;
    const [on, role] = [`ON ${kind} ${identifier(name)}`, identifier(this.role.name)];
    const statements = [`REVOKE ALL ${on} FROM ${role} RESTRICT`];
    if (privileges.length > 0) statements.push(`GRANT ${privileges.join(', ')} ${on} TO ${role}`);
    // The grants on an object are one row of the catalog, and of two writers at once, one fails.
    return ctx.exclusive(`${database} ${on}`, () =>
      ctx.use(Postgres).write(ctx, database, statements),
    );
  }
}
