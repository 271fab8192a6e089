import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { project, REPO } from '../support/project.js';

const pages = readdirSync(join(REPO, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const read = (page: string) => readFileSync(join(REPO, page), 'utf8');
const matches = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map(([, one]) => one!);

const anchorsOf = (page: string) =>
  matches(read(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe('the manual', () => {
  it('has each page in the README', () => {
    expect(matches(read('README.md'), /^\| \[.*?\]\((.*?)\)/gm)).to.have.members(pages);
  });

  it('has no broken link', () => {
    const broken = ['README.md', ...pages].flatMap((page) =>
      matches(read(page).replace(/`[^`\n]*`/g, ''), /\]\((?!https:)([^)\s]+)\)/g).filter((link) => {
        const [file, anchor] = link.split('#');
        const target = file ? join(dirname(page), file) : page;
        return !existsSync(join(REPO, target)) || (anchor && !anchorsOf(target).includes(anchor));
      }),
    );
    expect(broken).to.eql([]);
  });

  it('names every command and flag of the CLI', async () => {
    const { trueup } = project({});
    const commands = matches((await trueup('--help')).stdout, /^ {2}(?!help)([a-z]+) /gm);
    expect(commands).to.include.members(['plan', 'watch']);
    for (const command of commands) expect(read('docs/cli.md')).to.include(`trueup ${command}`);
    const helps = await Promise.all(commands.map((command) => trueup(`${command} --help`)));
    const flags = helps.flatMap(({ stdout }) =>
      matches(stdout, /^ {2}(?:-\w, )?(--(?!help)[\w-]+)/gm),
    );
    const named = matches(pages.map(read).join(), /(--[\w-]+)/g);
    expect(flags).to.include('--prune');
    expect([...new Set(flags)].filter((flag) => !named.includes(flag))).to.eql([]);
  });
});
