import { output, randomPassword, textOf, type Scope, type AddOptions } from 'trueup';
import { File } from 'trueup/host';
import { Database } from './database.js';
import { Grant } from './grant.js';
import { Role } from './role.js';
import { Schema } from './schema.js';

/** A component: one application's database, the user that it logs in as, and that user's password. */
export function application(scope: Scope, { connection }: Pick<AddOptions, 'connection'>) {
  const { name } = scope;
  const file = scope.add(File, `/secrets/${name}.password`, { contents: randomPassword() });
  const password = textOf(output(file, 'contents'));

  const sql = scope.scope('sql', { connection });
  // Nobody can log in as the owner, so the application cannot drop its database or its schema.
  const owner = sql.add(Role, `${name}_owner`, { login: false });
  const user = sql.add(Role, name, { login: true, superuser: false, password });
  const database = sql.add(Database, name, { owner, encoding: 'UTF8', public: false });
  const schema = sql.add(Schema, scope.unique('app'), { database, schemaName: 'app', owner });
  sql.add(Grant, scope.unique('connect'), { role: user, database, privileges: ['CONNECT'] });
  sql.add(Grant, scope.unique('use'), { role: user, schema, privileges: ['USAGE', 'CREATE'] });
  return { user, database, schema };
}
