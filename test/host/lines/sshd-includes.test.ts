import { expect } from 'chai';
import { messages } from '../../support/expect.js';
import { fileWith, SSHD, text } from './support.js';

const [MAIN, DIR] = ['Include /etc/ssh/sshd_config.d/*.conf|UsePAM yes', `${SSHD}.d`];
const OFF = { line: 'PasswordAuthentication no' };
const ON = 'passwordauthentication=yes';

describe('a setting of sshd that another file has first', () => {
  async function notices(main: string, included: string, task: object = OFF, path = SSHD) {
    const { host, plan } = fileWith(path);
    host.put(SSHD, text(main));
    host.put(`${DIR}/50-cloud.conf`, text(included));
    for (const unread of ['.hidden.conf', '10-old.conf.bak']) host.put(`${DIR}/${unread}`, ON);
    host.put('/etc/ssh/more', ON);
    return messages(await plan(task));
  }

  // prettier-ignore
  const cases: [string, place: string | undefined, ...Parameters<typeof notices>][] = [
    ['in an included file', `line 2 of ${DIR}/50-cloud.conf`, MAIN, `# cloud|${ON}`],
    ['in a file that this includes', 'line 1 of /etc/ssh/more', MAIN, 'Include "more"'],
    ['in a block', 'line 1 of', MAIN, ON, { block: `X11Forwarding no\n${OFF.line}` }],
    ['under its old name', 'line 1 of',
      MAIN, 'ChallengeResponseAuthentication yes', { line: 'KbdInteractiveAuthentication no' }],
    ['for a later included file', '50-cloud.conf', MAIN, ON, OFF, `${DIR}/60-ours.conf`],
    ['for an earlier included file', undefined, MAIN, ON, OFF, `${DIR}/40-ours.conf`],
    ['for a file that is not included', undefined, MAIN, ON, OFF, `${DIR}/60-ours`],
    ['above the Include', undefined, MAIN, ON, { ...OFF, before: '^Include' }],
    ['where it replaces a line above the Include', undefined,
      `#PasswordAuthentication yes|${MAIN}`, ON, { ...OFF, match: '^#?Password' }],
    ['with the same value', undefined, MAIN, 'PasswordAuthentication  no # as ours'],
    ['that is only for some users', undefined, MAIN, `Match User x|${ON}`],
    ['where it is only for some users', undefined,
      `${MAIN}|Match User x`, ON, { ...OFF, section: 'Match User x' }],
    ['whose values add up', undefined, MAIN, 'Port 22', { line: 'Port 2222' }],
    ['in files that include each other', undefined, MAIN, `Include ${SSHD}.d/*.conf`],
  ];
  for (const [title, place, ...given] of cases) {
    it(`${place ? 'gets a' : 'gets no'} warning ${title}`, async () => {
      const said = await notices(...given);
      if (place) expect(said).to.include('has no effect').and.include(place);
      else expect(said).to.equal('');
    });
  }
});
