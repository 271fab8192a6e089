import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { example, project } from '../support/project.js';

describe('a composed stack file on the command line', () => {
  it('is planned, applied, read by another stack and destroyed', async () => {
    const app = project({
      'root/etc/hosts': '',
      'root/srv/.keep': '',
      'stack.yaml': `${example('sites.yaml').replace('default: /', 'default: root').replace('{ $join: [{ $var: root }, /srv/jail] }', "{ $text: './root${{ output host.File//jail.path.contents }}' }")}  - { type: host.File, name: /jail.path, fields: { contents: /srv/jail } }
policies: [./policy.js]
outputs: { password: { $textOf: { $output: host.File//srv/sites/shop.example.com.pw.contents } } }
`,
      'policy.js': `import { policy } from 'trueup';
export default policy('jail', (review) => {
  for (const step of review.steps) if (process.env.DENY) review.deny(step, 'not today');
});`,
      'taker/stack.yaml': `name: taker
connections: [{ type: host, options: { root: . } }]
tasks:
  - { type: host.File, name: /copy, fields: { contents: { $outputOf: ../stack.yaml, output: password } } }
`,
    });
    let said = '';
    const run = async (args: string, expected = 0, env = {}) => {
      const { code, stdout, stderr } = await app.trueup(args, env);
      expect(code, `${args}\n${stdout}${stderr}`).to.equal(expected);
      said += stdout + stderr;
      return stdout + stderr;
    };
    const has = (path: string) => existsSync(join(app.dir, 'root', path));

    expect(await run('apply stack.yaml --yes', 1, { DENY: '1' })).to.include('not today');
    expect(has('srv/sites')).to.equal(false);
    await run('apply stack.yaml --yes --scope blog');
    expect(app.read('root/etc/hosts')).to.equal('127.0.0.1 blog.example.com\n');
    expect(has('srv/jail')).to.equal(false);

    await run('plan stack.yaml --out plan.json');
    await run('apply stack.yaml --plan plan.json');
    const password = app.read('root/srv/sites/shop.example.com.pw');
    expect(password)
      .to.match(/^\w{24}$/)
      .and.not.equal(app.read('root/srv/sites/blog.example.com.pw'));
    expect(app.read('root/srv/jail/shop.env')).to.equal(`PASSWORD=${password}`);

    const [plan, url] = await Promise.all([
      run('plan stack.yaml'),
      run('output stack.yaml shop.url'),
      run('apply taker/stack.yaml --yes'),
    ]);
    expect(plan).to.include('No changes');
    expect(url).to.include('https://shop.example.com/');
    expect(app.read('taker/copy')).to.equal(password);
    expect(said + app.read('plan.json') + app.read('.trueup/taker.jsonl')).not.to.include(password);

    await run('destroy stack.yaml --yes');
    expect(['srv/jail', 'srv/sites', 'etc'].map(has)).to.eql([false, false, true]);
    expect(app.read('root/etc/hosts')).to.equal('');
  });
});
