import { execFileSync, spawnSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import pg from 'pg';
import { apply, destroy, plan, Stack, waitFor } from 'trueup';
import { checkTask, MemoryInventory } from 'trueup/testing';
import { Postgres } from '../../docs/examples/postgres/connection.js';
import { Database } from '../../docs/examples/postgres/database.js';
import { Grant } from '../../docs/examples/postgres/grant.js';
import { Role } from '../../docs/examples/postgres/role.js';
import { Schema } from '../../docs/examples/postgres/schema.js';
import { failure } from '../support/expect.js';
import { needs } from '../support/host.js';
import { example, project, REPO } from '../support/project.js';
import { scratch } from '../support/scratch.js';
import { condaPrograms, freePort } from '../support/servers.js';

/** Root runs the server as nobody, who may not reach root's cache. The programs know their own path. */
function withinReach(bin: string): string {
  const asNobody = { uid: 65534, gid: 65534, cwd: '/' };
  if (process.getuid!() !== 0 || spawnSync(`${bin}/initdb`, ['-V'], asNobody).status === 0)
    return bin;
  const copy = join(scratch(), 'programs');
  chmodSync(dirname(copy), 0o755);
  execFileSync('micromamba', ['create', '-yq', '--offline', '-p', copy, '--clone', dirname(bin)]);
  return join(copy, 'bin');
}

/** The processes that work in this folder, as all of a server's do. */
const processesIn = (dir: string) =>
  readdirSync('/proc').flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`).startsWith(`${dir}/`)
        ? Number(pid)
        : [];
    } catch {
      return [];
    }
  });

/** The example in a project of its own, with an empty root. */
async function install(bin: string) {
  const names = readdirSync(join(REPO, 'docs/examples/postgres'));
  const app = project(Object.fromEntries(names.map((name) => [name, example(`postgres/${name}`)])));
  const [root, port] = [join(app.dir, 'root'), await freePort()];
  symlinkSync(join(REPO, 'node_modules/pg'), join(app.dir, 'node_modules/pg'));
  mkdirSync(root);
  chmodSync(app.dir, 0o755);
  const line = (command: string) =>
    `${command} stack.ts --var root=root --var bin=${bin} --var port=${port}`;
  const password = (user: string) => app.read(`root/secrets/${user}.password`);
  /** All that the CLI has printed. */
  const printed: string[] = [];
  return {
    ...app,
    root,
    port,
    password,
    printed,
    launch: (command: string) => app.launch(line(command)),
    async run(command: string, flags = '', status = 0) {
      const { code, stdout, stderr } = await app.trueup(`${line(command)} ${flags}`.trim());
      printed.push(stdout, stderr);
      expect(code, stdout + stderr).to.equal(status);
      return stdout + stderr;
    },
    /** Puts the component as the example has it, but for these replacements. */
    edit(...edits: [string, string][]) {
      let text = example('postgres/application.ts');
      for (const [from, to] of edits) {
        expect(text).to.include(from);
        text = text.replace(from, to);
      }
      app.write('application.ts', text);
    },
    async sql(user: string, database: string, text: string, secret = password(user)) {
      const client = new pg.Client({ host: '127.0.0.1', port, user, database, password: secret });
      await client.connect();
      const results = await client.query(text).finally(() => client.end());
      return [results].flat().at(-1)!.rows;
    },
  };
}

describe('the PostgreSQL example', () => {
  let bin: string;
  let app: Awaited<ReturnType<typeof install>>;
  /** The edits that later tests start from. */
  let kept: [string, string][] = [];
  const installed: (typeof app)[] = [];
  const admin = (text: string, database = 'postgres') => app.sql('postgres', database, text);

  before(async function () {
    needs(this, ['flock', 'setpriv']);
    bin = withinReach(condaPrograms(this, 'postgresql'));
    installed.push((app = await install(bin)));
  });
  afterEach(() => app?.edit(...kept));
  after(() => {
    // What a failed test has left. The first line of the file is the server's process ID.
    for (const { root, read } of installed) {
      if (!existsSync(join(root, 'postgres/data/postmaster.pid'))) continue;
      const pid = parseInt(read('root/postgres/data/postmaster.pid'));
      if (processesIn(root).includes(pid)) process.kill(pid, 'SIGQUIT');
    }
  });

  it('sets up the server and two applications from one saved plan, and then has nothing to do', async () => {
    await app.run('plan', '--out plan.json');
    expect(readdirSync(app.root)).to.eql([]);
    await app.run('apply', '--plan plan.json');
    expect(await app.run('plan')).to.include('No changes, 18 unchanged');
    // The tests below drop many databases, and each of those waits for a checkpoint.
    await admin('ALTER SYSTEM SET fsync = off');
    await admin('SELECT pg_reload_conf()');
  });

  it('lets each user into its own data, and not into the other', async () => {
    for (const [user, other] of [
      ['blog', 'shop'],
      ['shop', 'blog'],
    ] as const) {
      const work = `CREATE TABLE app.notes AS SELECT current_user::text AS who; TABLE app.notes`;
      expect(await app.sql(user, user, work)).to.eql([{ who: user }]);
      await failure(app.sql(user, other, 'SELECT'), '42501');
      await failure(app.sql(user, user, 'SELECT', app.password(other)), '28P01');
      await failure(app.sql(user, user, 'DROP SCHEMA app CASCADE'), '42501');
    }
    expect(
      await admin(`SELECT current_setting('listen_addresses') AS on, system_user AS by`),
    ).to.eql([{ on: '127.0.0.1', by: 'scram-sha-256:postgres' }]);
  });

  it('stops a superuser by its policy', async () => {
    app.edit(['superuser: false', 'superuser: true']);
    expect(await app.run('apply', '--yes', 1)).to.match(/POLICY_DENIED[^]*Role\/blog@db/);
    expect(await admin('SELECT rolname FROM pg_roles WHERE rolsuper')).to.eql([
      { rolname: 'postgres' },
    ]);
  });

  const reencode: [string, string] = [
    "encoding: 'UTF8', public: false }",
    "encoding: name === 'blog' ? 'LATIN1' : 'UTF8', public: false }, { replace: 'deleteFirst' }",
  ];

  const protect = (value: boolean): [string, string] => [
    "'app', owner }",
    `'app', owner }, { protect: ${value} }`,
  ];

  it('refuses to replace a database while a table is in it, or its schema is protected', async () => {
    app.edit(reencode);
    expect(await app.run('apply', '--yes', 1)).to.match(/DELETE_REFUSED[^]*table app\.notes/);
    await app.sql('blog', 'blog', 'DROP TABLE app.notes');
    app.edit(reencode, protect(true));
    expect(await app.run('apply', '--yes', 1)).to.match(/PROTECTED[^]*Schema\/blog-app@db/);
    expect(await admin('SHOW server_encoding', 'blog')).to.eql([{ server_encoding: 'UTF8' }]);
  });

  it('shows what is lost with a database that is replaced, and makes that again', async () => {
    app.edit(reencode, protect(false));
    const text = await app.run('plan', '--out replace.json');
    expect(text).to.match(/Schema +blog-app.*(\n.*)?lost with .*Database\/blog/);
    expect(text).to.include('4 to replace');
    await app.run('apply', '--plan replace.json');
    const work = 'CREATE TABLE app.again (); DROP TABLE app.again; SHOW server_encoding';
    expect(await app.sql('blog', 'blog', work)).to.eql([{ server_encoding: 'LATIN1' }]);
    expect(await app.sql('shop', 'shop', 'TABLE app.notes')).to.have.length(1);
    kept = [reencode];
  });

  it("makes new passwords that work when their files are deleted, the superuser's too", async () => {
    await admin("ALTER SYSTEM SET log_statement = 'all'");
    await admin('SELECT pg_reload_conf()');
    const users = ['blog', 'postgres'];
    const before = Object.fromEntries([...users, 'shop'].map((user) => [user, app.password(user)]));
    for (const user of users) rmSync(join(app.root, `secrets/${user}.password`));
    await app.run('plan', '--out passwords.json');
    await app.run('apply', '--plan passwords.json');
    for (const user of users) {
      await app.sql(user, user, 'SELECT');
      await failure(app.sql(user, user, 'SELECT', before[user]), '28P01');
    }
    await app.sql('shop', 'shop', 'SELECT', before.shop);

    const stored = readdirSync(join(app.dir, '.trueup')).filter((name) => name.includes('.json'));
    const files = [
      'plan.json',
      'passwords.json',
      'root/postgres/data/server.log',
      ...stored.map((name) => `.trueup/${name}`),
    ];
    const seen = [...app.printed, ...files.map(app.read)].join();
    for (const secret of [...Object.values(before), ...users.map(app.password), 'SCRAM-SHA-256$'])
      expect(seen.includes(secret), 'a secret is shown or stored').to.equal(false);
  });

  describe('its types, on a plain connection', () => {
    const options = () => ({
      connections: [new Postgres({ port: app.port, password: app.password('postgres') })],
    });
    // Each name needs quoting.
    const [one, other] = [Role.of('O"ne; --'), Role.of("o'ther\\")];
    const database = Database.of('Da"ta/base%41');
    const schema = Schema.of('s', { database, schemaName: 'Sche"ma' });

    it('Role passes checkTask', () =>
      checkTask(
        Role,
        {
          name: 'Ro"le',
          props: {
            login: true,
            superuser: false,
            connectionLimit: 5,
            password: "it's \\ long enough",
          },
          changes: { login: false, superuser: true, connectionLimit: -1 },
          drift: () => admin('ALTER ROLE "Ro""le" NOLOGIN'),
        },
        options(),
      ));

    it('Database passes checkTask', () =>
      checkTask(
        Database,
        {
          name: 'D"b',
          props: { owner: one, encoding: 'UTF8', public: false },
          changes: { owner: other, encoding: 'LATIN1', public: true },
          drift: () => admin('GRANT CONNECT ON DATABASE "D""b" TO PUBLIC'),
        },
        options(),
      ));

    it('Schema passes checkTask', () =>
      checkTask(
        Schema,
        {
          name: 'task',
          props: { database, schemaName: 'S"c', owner: one },
          changes: { owner: other },
          drift: () => admin('ALTER SCHEMA "S""c" OWNER TO postgres', database.name),
        },
        options(),
      ));

    it('Grant passes checkTask', () =>
      checkTask(
        Grant,
        [
          {
            name: 'database',
            props: { role: one, database, privileges: ['CONNECT'] },
            changes: { privileges: ['CREATE', 'TEMPORARY'] },
          },
          {
            name: 'schema',
            props: { role: one, schema, privileges: ['USAGE'] },
            drift: () => admin('GRANT CREATE ON SCHEMA "Sche""ma" TO "O""ne; --"', database.name),
          },
        ],
        options(),
      ));

    it('keep a database for what others have put in it, and refuse a name that would be cut', async () => {
      const stack = new Stack('plain', { ...options(), inventory: new MemoryInventory() });
      stack.add(Database, 'kept');
      await apply(stack);
      const contents = [
        ['schema theirs', 'CREATE SCHEMA theirs', 'DROP SCHEMA theirs'],
        ['table public.mine', 'CREATE TABLE public.mine ()', 'DROP TABLE public.mine'],
        ['large object 7', 'SELECT lo_create(7)', 'SELECT lo_unlink(7)'],
      ] as const;
      for (const [label, make, remove] of contents) {
        await admin(make, 'kept');
        expect((await destroy(stack)).undeclared[0]?.reason).to.include(label);
        await admin(remove, 'kept');
      }
      stack.add(Role, 'é'.repeat(32));
      await failure(plan(stack), 'INVALID_VALUE', '63 bytes');
    });
  });

  describe('in the end', () => {
    it('is destroyed in order, but never with data that it does not own', async () => {
      expect(await app.run('destroy', '--yes')).to.include('table app.notes blocks its deletion');
      await admin('DROP TABLE app.notes', 'shop');
      expect(await app.run('destroy', '--yes')).to.include('still has databases');
      await admin('DROP DATABASE kept');
      await app.run('destroy', '--yes');
      expect([processesIn(app.root), readdirSync(app.root)]).to.eql([[], []]);
    });

    it('is finished by another apply after kill -9, and owns all that it made', async () => {
      installed.push((app = await install(bin)));
      const hasDatabase = () => readdirSync(join(app.root, 'postgres/data/base')).length > 3;
      const moments = [
        () => existsSync(join(app.root, 'postgres/data.trueup-draft/PG_VERSION')),
        () => existsSync(join(app.root, 'postgres/data/base')) && hasDatabase(),
      ];
      for (const hasCome of moments) {
        const { child, done } = app.launch('apply --yes');
        await waitFor('the moment', async () => child.exitCode !== null || hasCome(), {
          interval: 5,
        });
        child.kill('SIGKILL');
        const { signal, stderr } = await done;
        expect(signal, stderr).to.equal('SIGKILL');
      }
      await app.run('apply', '--yes');
      for (const user of ['blog', 'shop'])
        await app.sql(user, user, 'CREATE TABLE app.a (); DROP TABLE app.a');
      await app.run('destroy', '--yes');
      expect([processesIn(app.root), readdirSync(app.root)]).to.eql([[], []]);
    });
  });
});
