// A PostgreSQL server with two applications, from one plan on an empty folder.
//
//   trueup plan stack.ts --var root=/srv/demo --var bin=/usr/lib/postgresql/18/bin --out plan.json
//   trueup apply stack.ts --var root=/srv/demo --var bin=/usr/lib/postgresql/18/bin --plan plan.json
//
// `root` is the folder that gets the data and the passwords, and `bin` is that of initdb.
import { output, policy, randomPassword, Stack, textOf } from 'trueup';
import { Directory, File, Host } from 'trueup/host';
import { application } from './application.js';
import { Postgres } from './connection.js';
import { Role } from './role.js';
import { Server } from './server.js';

const noSuperusers = policy('no-superusers', (review) => {
  for (const role of review.all(Role))
    if (role.superuser === true) review.deny(role, 'A role of this stack may not be a superuser.');
});

/** The user nobody, where root runs this. A real host would have an account for the server alone. */
const account = process.getuid?.() === 0 ? { owner: 65534, group: 65534 } : {};

export default (vars: { root: string; bin: string; port?: string }) => {
  const { root, bin } = vars;
  const port = Number(vars.port ?? 5432);
  const stack = new Stack('postgres', {
    connections: [new Host({ root })],
    policies: [noSuperusers],
  });

  stack.add(Directory, '/secrets', { mode: '0700' });
  const file = stack.add(File, '/secrets/postgres.password', { contents: randomPassword() });
  const password = textOf(output(file, 'contents'));

  stack.add(Directory, '/postgres', { ...account, mode: '0700' });
  const server = stack.add(Server, '/postgres/data', { bin, port, password });
  const connection = stack.connect(Postgres, { name: 'db', port, password }, { after: server });

  application(stack.scope('blog'), { connection });
  application(stack.scope('shop'), { connection });
  return stack;
};
